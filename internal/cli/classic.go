package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"

	"leather/internal/legacy/history"
	"leather/internal/legacy/importer"
	"leather/internal/legacy/routes"
	"leather/internal/spec/config"
	"leather/internal/spec/load"
)

// newHistory returns the recorder that the history settings ask for.
func (e *env) newHistory(log *slog.Logger) *history.Recorder {
	s := e.settings
	opts := history.Options{MaxBytes: s.RunMaxBytes, Scrub: e.secrets.Scrub, Log: log}
	if s.PersistRuns {
		opts.Dir = s.RunHistoryDir
	}
	if s.PersistRunsDetail == "tools" {
		opts.ToolCap = s.PersistRunsToolCap
	}
	return history.New(opts)
}

// classicDirs returns where classic leather keeps its state. State is set even with an error.
func (e *env) classicDirs() (importer.Dirs, error) {
	dirs := importer.Dirs{State: e.settings.StateDir}
	if e.settings.Tannery == "" {
		return dirs, nil
	}
	tannery, err := load.Tannery(e.settings.Tannery)
	dirs.Hides, dirs.Artifacts = tannery.HideDir, tannery.ArtifactDir
	return dirs, err
}

// createDirs only warns, as the store holds all that would go there.
func (e *env) createDirs(dirs importer.Dirs) {
	if err := dirs.Create(); err != nil {
		e.warn(err.Error())
	}
}

func (h *host) setAsideStrays(ctx context.Context) error {
	s := h.settings
	tannery, err := load.Tannery(s.Tannery)
	if err != nil {
		return err
	}
	return importer.SetAside(ctx, h.store, []string{s.AgentDir, s.ToolDir, s.WorkerDir, s.MCPServersFile, s.Tannery, tannery.CuringDir})
}

// importClassic takes over what classic leather left, before anything runs.
func (h *host) importClassic(ctx context.Context) error {
	if err := h.setAsideStrays(ctx); err != nil {
		return err
	}
	dirs, err := h.classicDirs()
	if err == nil && h.settings.Tannery != "" {
		h.createDirs(dirs)
	}
	if err != nil || !dirs.HoldAny() {
		return err
	}
	done, err := importer.Import(ctx, h.store, dirs, false)
	for _, skipped := range done.Skipped {
		h.log.Warn("not imported", "error", skipped)
	}
	if err != nil {
		return err
	}
	if done.Items+done.Hides+done.Artifacts > 0 {
		h.log.Info("imported classic state", "items", done.Items, "hides", done.Hides, "artifacts", done.Artifacts)
	}
	return importer.SeedWorkers(ctx, h.store)
}

// adoptClassic is importClassic for a command that comes before any server, so
// that it sees the classic state and queues nothing ahead of it.
func (e *env) adoptClassic(ctx context.Context, need access, again bool) error {
	dirs, _ := e.classicDirs() // the commands that need the tannery report its faults
	if need == creating && e.settings.Tannery != "" {
		e.createDirs(dirs)
	}
	if !dirs.HoldAny() {
		return nil
	}
	st, err := e.settings.Location().Open(ctx)
	if err != nil {
		return err
	}
	done, err := importer.Import(ctx, st, dirs, again)
	for _, skipped := range done.Skipped {
		e.warn("not imported: " + skipped)
	}
	return errors.Join(err, st.Close())
}

// addClassicRoutes adds the routes of classic leather to the host's handler. runs is nil if no history is kept.
func (h *host) addClassicRoutes(runs *history.Recorder) {
	if runs == nil {
		runs = h.newHistory(h.log)
	}
	live := &routes.Live{Store: h.store, Catalog: h.system.Catalog(), Settings: h.system.Settings, Feed: h.feed,
		History: runs, ToolStats: h.system.ToolStats, Scrub: h.secrets.Scrub, Prometheus: h.system.Metrics().Handler(h.system.Ready)}
	live.Mount(h.handler)
	live.KeepJobsFile(h.log)
}

// usesClassic reports whether the classic directory settings are a source: when
// one is given or, with no -f, when a default place exists.
func usesClassic(s *config.Settings, hasPaths bool) bool {
	if slices.ContainsFunc([]string{"agent_dir", "tool_dir", "worker_dir", "mcp_servers_file", "tannery"}, s.IsSet) {
		return true
	}
	return !hasPaths && slices.ContainsFunc([]string{s.AgentDir, s.MCPServersFile}, func(path string) bool {
		_, err := os.Stat(path)
		return !errors.Is(err, fs.ErrNotExist)
	})
}

// artifactDir returns the tannery's, or "". A tannery that exists must be readable.
func (e *env) artifactDir() (string, error) {
	if e.settings.Tannery == "" {
		return "", nil
	}
	dirs, err := load.Tannery(e.settings.Tannery)
	if err != nil {
		return "", fmt.Errorf("read the tannery: %w", err)
	}
	return dirs.ArtifactDir, nil
}
