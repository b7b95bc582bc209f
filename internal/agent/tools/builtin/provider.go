// Package builtin is the file, web and program tools that leather carries out
// itself, and the guards around them. Where a call may work is the
// [tools.Workspace] of its context.
package builtin

import (
	"context"
	"net"
	"slices"
	"strings"
	"sync"

	"leather/internal/agent/tools"
	"leather/internal/base/proc/sandbox"
	"leather/internal/base/secret"
	"leather/internal/base/textx"
)

// Provider carries out the tools. It is safe for concurrent use.
type Provider struct {
	guard    *guard
	files    *fileTools
	web      *webTools
	programs *programTools
}

// New returns a provider, which holds nothing that needs closing.
func New(o Options) *Provider {
	g := &guard{settings: o.Settings, loader: o.Loader, catalog: o.Catalog, stored: o.Stored, scrubber: o.Secrets}
	writing := new(sync.Mutex)
	return &Provider{
		guard: g,
		files: &fileTools{guard: g, scrubber: o.Secrets, writing: writing},
		web: &webTools{
			settings: o.Settings, registry: o.Registry, scrubber: o.Secrets,
			lookup: net.DefaultResolver.LookupNetIP, dial: new(net.Dialer).DialContext,
		},
		programs: &programTools{
			settings: o.Settings, guard: g, scrubber: o.Secrets, writing: writing,
			checkSandbox: sandbox.Check, withTimeout: context.WithTimeout,
		},
	}
}

// Tools returns the tools, for [tools.Registry.Register].
func (p *Provider) Tools() []tools.Builtin {
	return slices.Concat(p.files.list(), p.web.list(), p.programs.list())
}

// UsesFiles reports whether a tool is one of those that need the work directory.
func (p *Provider) UsesFiles(name string) bool {
	all := slices.Concat(p.files.list(), p.programs.list())
	return slices.ContainsFunc(all, func(t tools.Builtin) bool { return t.Name == name })
}

// CheckRead returns why the run that makes a call may not read a file of a skill, or nil. The path is absolute.
func (p *Provider) CheckRead(ctx context.Context, path string) error {
	return p.guard.checkRead(ctx, path, path) // Skills are often installed among the home directory's settings.
}

// Execute runs a program in the sandbox, and returns its exit code and output.
// An exit code other than 0 is no error. A tool that calls it passes on [Provider.Risk].
func (p *Provider) Execute(ctx context.Context, program Program) (string, error) {
	return p.programs.execute(ctx, program)
}

// Risk returns why a program needs approval, or "".
func (p *Provider) Risk(ctx context.Context, program Program) string {
	return p.programs.risk(ctx, program)
}

// truncate scrubs text before it shortens it, so that no half of a secret is left.
func truncate(scrubber *secret.Resolver, text string, limit int) (_ string, shortened bool) {
	text = strings.ToValidUTF8(scrubber.Scrub(text), "\uFFFD")
	return textx.Head(text, limit), len(text) > limit
}
