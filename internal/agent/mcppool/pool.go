// Package mcppool holds the MCP servers that a process runs, one for each name.
// It starts a server once the one that it replaces is gone, and keeps leather's own secrets from it.
package mcppool

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/base/secret"
	"leather/mcp"
)

// Options configure a [Pool].
type Options struct {
	Secrets *secret.Resolver
	// SecretVariables returns the variables that settings are read from, which no server inherits.
	SecretVariables func() []string
	// Env is added to the environment of each server, as KEY=value.
	Env []string
	// OnChange, if set, is told of each MCPServer whose state has changed. It must not block.
	OnChange func(api.Ref)
}

// Pool holds the servers. It is safe for concurrent use.
type Pool struct {
	opts Options

	mu      sync.Mutex
	running map[string]*server
	// stopping holds the servers that have been stopped and are not gone yet.
	stopping map[*server]bool
}

type server struct {
	*mcp.Server
	name, version string
	// withheld names the variables that its process does not inherit.
	withheld []string
	// These are set when it is stopped. abort ends its calls in flight, and gone is closed once its process is.
	abort context.CancelFunc
	gone  chan struct{}
}

// New returns an empty pool. Call [Pool.StopAll] when done with it.
func New(o Options) *Pool {
	return &Pool{opts: o, running: map[string]*server{}, stopping: map[*server]bool{}}
}

// Get returns the server of a name, or nil.
func (p *Pool) Get(name string) *mcp.Server {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.running[name]; s != nil {
		return s.Server
	}
	return nil
}

// IsCurrent reports whether the server runs at this version, and has inherited nothing that is a secret in cat.
func (p *Pool) IsCurrent(cat api.Catalog, spec *api.MCPServer, version string) bool {
	withheld := p.withheld(cat, spec)
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.running[spec.Name].isCurrent(version, withheld)
}

// Ensure returns the server of a spec. Unless that [Pool.IsCurrent], it is a new one, which connects in the background.
func (p *Pool) Ensure(cat api.Catalog, spec *api.MCPServer, version string) *mcp.Server {
	withheld := p.withheld(cat, spec)
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.running[spec.Name].isCurrent(version, withheld) {
		p.stop(spec.Name)
		p.start(spec.Copy().(*api.MCPServer), version, withheld)
	}
	return p.running[spec.Name].Server
}

// Stop closes a server once its calls have ended, and does not wait for that.
func (p *Pool) Stop(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stop(name)
}

// StopAll returns once every server is gone. Their calls in flight may go on until ctx ends.
func (p *Pool) StopAll(ctx context.Context) {
	p.mu.Lock()
	for name := range p.running {
		p.stop(name)
	}
	stopping := slices.Collect(maps.Keys(p.stopping))
	p.mu.Unlock()
	cancelAbort := context.AfterFunc(ctx, func() {
		for _, s := range stopping {
			s.abort()
		}
	})
	defer cancelAbort()
	for _, s := range stopping {
		<-s.gone
	}
}

// withheld returns the variables with leather's own secrets that a server's process would inherit.
func (p *Pool) withheld(cat api.Catalog, spec *api.MCPServer) []string {
	if spec.Spec.Command == "" {
		return nil
	}
	names := append(tools.Withheld(cat), p.opts.SecretVariables()...)
	return slices.DeleteFunc(names, func(name string) bool {
		_, named := spec.Spec.Env[name]
		return named || os.Getenv(name) == ""
	})
}

// isCurrent takes a nil server.
func (s *server) isCurrent(version string, withheld []string) bool {
	inherited := func(name string) bool { return !slices.Contains(s.withheld, name) }
	return s != nil && s.version == version && !slices.ContainsFunc(withheld, inherited)
}

// start is called with the lock held. The server waits for its predecessors, as they may want the same port or file.
func (p *Pool) start(spec *api.MCPServer, version string, withheld []string) {
	var predecessors []*server
	for old := range p.stopping {
		if old.name == spec.Name {
			predecessors = append(predecessors, old)
		}
	}
	config := func(ctx context.Context) (mcp.Config, error) {
		for _, old := range predecessors {
			select {
			case <-old.gone:
			case <-ctx.Done():
				return mcp.Config{}, fmt.Errorf("the process that it replaces is still answering a call: %w", context.Cause(ctx))
			}
		}
		predecessors = nil // so that they can be collected
		return tools.DialConfig(ctx, spec, p.opts.Secrets, withheld, p.opts.Env)
	}
	onChange := func() {
		if p.opts.OnChange != nil {
			p.opts.OnChange(spec.Ref())
		}
	}
	p.running[spec.Name] = &server{Server: mcp.Keep(config, onChange), name: spec.Name, version: version, withheld: withheld}
}

// stop is called with the lock held. The wait for calls is bounded by their own timeouts, and by [Pool.StopAll].
func (p *Pool) stop(name string) {
	s := p.running[name]
	if s == nil {
		return
	}
	delete(p.running, name)
	p.stopping[s] = true
	ctx, abort := context.WithCancel(context.Background())
	s.abort, s.gone = abort, make(chan struct{})
	go func() {
		defer abort()
		s.Close(ctx)
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.stopping, s)
		close(s.gone)
	}()
}
