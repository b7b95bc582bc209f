package config

import (
	"path/filepath"

	"leather/internal/agent/tools/builtin"
)

// Builtin returns what the built-in tools need of the settings.
func (s *Settings) Builtin() builtin.Settings {
	return builtin.Settings{
		StateDir: s.StateDir,
		Guarded: builtin.Guarded{
			SecretPaths:     append(s.SecretFiles(), s.CacheDir, s.RunHistoryDir),
			SecretVariables: s.SecretVariables(),
			LoadedPaths:     s.loadedPaths,
			Addresses:       []string{s.APIAddr, s.WebhookAddr, s.TLSAddr},
			Database:        s.Store,
		},
		Search: builtin.Search{
			SearXNGURL: s.SearXNGURL, BraveURL: s.BraveURL, DuckDuckGoURL: s.DuckDuckGoURL,
			BraveAPIKey: s.BraveAPIKey, BaseDir: s.WorkDir,
		},
		FetchAllowHosts:   s.FetchAllowHosts,
		ConfirmDangerous:  s.DangerousCommandConfirm,
		DangerousPatterns: s.DangerousCommandPatterns,
	}
}

// loadedPaths returns the files and directories that the settings have leather load, for an agent that works in workDir.
func (s *Settings) loadedPaths(workDir string) []string {
	paths := []string{
		s.ConfigFile, s.MCPServersFile, s.Tannery, s.TLSCert, s.ServerCA,
		// A leather that starts in one of these directories takes the file for its settings.
		filepath.Join(s.WorkDir, "config.yaml"), filepath.Join(workDir, "config.yaml"),
	}
	return append(paths, s.SkillDirs(workDir)...)
}
