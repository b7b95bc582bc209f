package cli

import (
	"log/slog"

	"leather/internal/legacy"
	"leather/internal/legacy/history"
	"leather/internal/spec/config"
)

// newHistory returns the recorder that the history settings ask for.
func (e *env) newHistory(log *slog.Logger) *history.Recorder {
	return history.FromSettings(e.settings, e.secrets.Scrub, log)
}

func usesClassic(s *config.Settings, hasPaths bool) bool { return legacy.InUse(s, hasPaths) }

func (e *env) artifactDir() (string, error) { return legacy.ArtifactDir(e.settings) }
