package legacy

import (
	"context"
	"log/slog"

	"leather/internal/legacy/importer"
	"leather/internal/spec/config"
	"leather/internal/spec/load"
	"leather/store"
)

// StateDirs returns where classic leather keeps its state. State is set even with an error.
func StateDirs(s *config.Settings) (importer.Dirs, error) {
	dirs := importer.Dirs{State: s.StateDir}
	if s.Tannery == "" {
		return dirs, nil
	}
	tannery, err := load.Tannery(s.Tannery)
	dirs.Hides, dirs.Artifacts = tannery.HideDir, tannery.ArtifactDir
	return dirs, err
}

// CreateDirs makes the directories of the tannery, if there is one. A failure
// deserves only a warning, as the store holds all that would go there.
func CreateDirs(s *config.Settings) error {
	if s.Tannery == "" {
		return nil
	}
	dirs, _ := StateDirs(s) // whatever needs the tannery reports its faults
	return dirs.Create()
}

// TakeOver imports what classic leather left. A server calls it before anything runs.
func TakeOver(ctx context.Context, st *store.Store, s *config.Settings, log *slog.Logger) error {
	tannery, err := load.Tannery(s.Tannery)
	if err != nil {
		return err
	}
	places := []string{s.AgentDir, s.ToolDir, s.WorkerDir, s.MCPServersFile, s.Tannery, tannery.CuringDir}
	if err := importer.SetAside(ctx, st, places); err != nil {
		return err
	}
	dirs, err := StateDirs(s)
	if err != nil {
		return err
	}
	if err := CreateDirs(s); err != nil {
		log.Warn("cannot create the tannery's directories", "error", err)
	}
	if !dirs.HoldAny() {
		return nil
	}
	done, err := importer.Import(ctx, st, dirs, false)
	for _, skipped := range done.Skipped {
		log.Warn("not imported", "error", skipped)
	}
	if err != nil {
		return err
	}
	if done.Items+done.Hides+done.Artifacts > 0 {
		log.Info("imported classic state", "items", done.Items, "hides", done.Hides, "artifacts", done.Artifacts)
	}
	return importer.SeedWorkers(ctx, st)
}

// Import is [TakeOver] for a command that comes before any server, so that it sees the classic state and
// queues nothing ahead of it. It opens the store only if there may be something to import, and returns a
// warning for each file or line that it skips. With again, it rereads directories that were imported before.
func Import(ctx context.Context, s *config.Settings, again bool) (warnings []string, err error) {
	dirs, _ := StateDirs(s) // whatever needs the tannery reports its faults
	if !dirs.HoldAny() {
		return nil, nil
	}
	st, err := s.Location().Open(ctx)
	if err != nil {
		return nil, err
	}
	done, err := importer.Import(ctx, st, dirs, again)
	closeErr := st.Close()
	for _, skipped := range done.Skipped {
		warnings = append(warnings, "not imported: "+skipped)
	}
	if err != nil {
		return warnings, err
	}
	return warnings, closeErr
}
