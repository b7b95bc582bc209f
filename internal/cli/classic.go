package cli

import (
	"context"
	"log/slog"

	"leather/internal/legacy"
	"leather/internal/legacy/history"
	"leather/internal/legacy/routes"
	"leather/internal/spec/config"
)

// newHistory returns the recorder that the history settings ask for.
func (e *env) newHistory(log *slog.Logger) *history.Recorder {
	return history.FromSettings(e.settings, e.secrets.Scrub, log)
}

func (h *host) importClassic(ctx context.Context) error {
	return legacy.TakeOver(ctx, h.store, h.settings, h.log)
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

func usesClassic(s *config.Settings, hasPaths bool) bool { return legacy.InUse(s, hasPaths) }

func (e *env) artifactDir() (string, error) { return legacy.ArtifactDir(e.settings) }
