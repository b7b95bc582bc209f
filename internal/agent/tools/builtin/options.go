package builtin

import (
	"context"
	"regexp"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/base/secret"
)

// Options say what a [Provider] works with. Each but Stored is required.
type Options struct {
	// Settings returns the settings in force. It is asked at each call.
	Settings func() Settings
	Loader   Loader
	// Catalog names leather's own secrets, and the files that it loads and runs.
	Catalog api.Catalog
	// Stored returns the resources of a server that shares the store, whose files are guarded as well.
	Stored func(context.Context) ([]api.Object, error)
	// Registry keeps the rate limits of hosts.
	Registry *tools.Registry
	Secrets  *secret.Resolver
}

// Loader says which files declare resources, so that writing one needs approval.
type Loader struct {
	// MayDeclare reports whether a file with that name could declare any.
	MayDeclare func(path string) bool
	// Declares reports whether it does with that content.
	Declares func(path string, data []byte) bool
	// Includes returns the other files that are loaded with a file.
	Includes func(path, baseDir string) []string
}

// Settings are those of the process that the tools go by.
type Settings struct {
	// StateDir holds the sandbox's scratch space. No tool can read it.
	StateDir string
	Guarded  Guarded
	Search   Search
	// FetchAllowHosts are the hosts and networks that fetch_page may reach although they are not public.
	FetchAllowHosts []string
	// ConfirmDangerous makes a dangerous command need approval.
	ConfirmDangerous bool
	// DangerousPatterns, if any, replace the built-in ones, for which the pattern "default" stands.
	DangerousPatterns []*regexp.Regexp
}

// Guarded is what the tools keep an agent away from. Empty entries are ignored.
type Guarded struct {
	// SecretPaths are files and directories that cannot be read.
	SecretPaths []string
	// SecretVariables are given to no program.
	SecretVariables []string
	// LoadedPaths returns the files and directories that leather loads for an agent's work directory.
	// Changing them needs approval. It may be nil.
	LoadedPaths func(workDir string) []string
	// Addresses are leather's own listeners, and Database is the URL of its PostgreSQL. No program can connect to their ports.
	Addresses []string
	Database  string
}

// Search says where web_search goes: to SearXNG if that is set, else to Brave if there is a key, else to DuckDuckGo.
type Search struct {
	SearXNGURL, BraveURL, DuckDuckGoURL string
	BraveAPIKey                         api.Secret
	// BaseDir is where the key's file is looked for, if its path is relative.
	BaseDir string
}
