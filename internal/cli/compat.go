package cli

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"leather/internal/compat"
	"leather/internal/handover"
	"leather/internal/history"
	"leather/internal/load"
	"leather/internal/server"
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
func (e *env) classicDirs() (handover.Dirs, error) {
	dirs := handover.Dirs{State: e.settings.StateDir}
	if e.settings.Tannery == "" {
		return dirs, nil
	}
	tannery, err := load.Tannery(e.settings.Tannery)
	dirs.Hides, dirs.Artifacts = tannery.HideDir, tannery.ArtifactDir
	return dirs, err
}

// createDirs only warns, as the store holds all that would go there.
func (e *env) createDirs(dirs handover.Dirs) {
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
	return handover.SetAside(ctx, h.store, []string{s.AgentDir, s.ToolDir, s.WorkerDir, s.MCPServersFile, s.Tannery, tannery.CuringDir})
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
	done, err := handover.Import(ctx, h.store, dirs, false)
	for _, skipped := range done.Skipped {
		h.log.Warn("not imported", "error", skipped)
	}
	if err != nil {
		return err
	}
	if done.Items+done.Hides+done.Artifacts > 0 {
		h.log.Info("imported classic state", "items", done.Items, "hides", done.Hides, "artifacts", done.Artifacts)
	}
	return handover.SeedWorkers(ctx, h.store)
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
	done, err := handover.Import(ctx, st, dirs, again)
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
	live := &compat.Live{Store: h.store, Catalog: h.system.Catalog(), Settings: h.system.Settings, Feed: h.feed,
		History: runs, ToolStats: h.system.ToolStats, Scrub: h.secrets.Scrub, Prometheus: h.system.Metrics().Handler(h.system.Ready)}
	live.Mount(h.handler)
	live.KeepJobsFile(h.log)
}

// serveReplay serves a recording until it is told to stop. It leaves the store alone, so a server may run beside it.
func (e *env) serveReplay(ctx context.Context) error {
	s := e.settings
	switch {
	case !s.API:
		return errors.New("a replay is only served over HTTP; add --api")
	case s.Replay != "" && s.ReplayLive != "":
		return errors.New("replay and replay_live cannot both be set")
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	log, logFile, err := s.Logger(e.stderr, false, e.secrets.Scrub)
	if err != nil {
		return err
	}
	e.closers = append(e.closers, logFile)
	replay, err := compat.OpenReplay(s, log)
	if err != nil {
		return err
	}
	token := func() (string, error) { return server.Token(ctx, s.StateDir, s.APIToken, e.secrets) }
	if err := os.MkdirAll(s.StateDir, 0o700); err != nil {
		return err
	}
	if _, err := token(); err != nil {
		return err
	}
	l := listeners{failed: make(chan struct{})}
	if l.api, err = listenTCP("--api-addr", s.APIAddr); err != nil {
		return err
	}
	handler := server.Bare(e.secrets, log)
	replay.Mount(handler)
	l.serveOn(l.api, compat.MarkReplay(handler.TCP(token, l.api.Addr())), log)
	log.Info("api listening", "addr", l.api.Addr().String())
	e.pointAtPage(ctx, l.api, "it asks for the API token")
	log.Info("serving", "replay", s.Replay+s.ReplayLive)
	var timeUp <-chan time.Time
	if s.RunDuration > 0 {
		timeUp = time.After(s.RunDuration)
	}
	select {
	case <-ctx.Done():
	case <-timeUp:
	case <-l.failed:
	}
	l.close()
	return l.err()
}
