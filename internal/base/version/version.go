// Package version says which build of leather this is.
package version

import (
	"cmp"
	"runtime/debug"
)

// Set with -ldflags "-X leather/internal/base/version.version=… -X leather/internal/base/version.commit=…".
var version, commit string

// Version returns the release, or else the module version that Go recorded, or else "dev".
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return cmp.Or(version, info.Main.Version, "dev")
	}
	return cmp.Or(version, "dev")
}

// Commit returns the revision that was built, or "unknown".
func Commit() string {
	if info, ok := debug.ReadBuildInfo(); ok && commit == "" {
		for _, s := range info.Settings {
			if s.Key == "vcs.revision" {
				return s.Value[:min(len(s.Value), 12)]
			}
		}
	}
	return cmp.Or(commit, "unknown")
}
