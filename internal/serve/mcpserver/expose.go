// Package mcpserver is leather as an MCP server: the Agents and Curings that say
// expose: true are its tools, beside a few that only read status.
//
// offers.go decides what is on offer, agent.go has an Agent run in this process,
// and curing.go and status.go work through the HTTP API, as commands do.
package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/base/version"
	"leather/internal/serve/client"
	"leather/internal/serve/server"
	"leather/internal/spec/config"
	"leather/internal/work"
	"leather/store"
)

const (
	// DefaultWait is below the minute after which many clients give up on a call.
	DefaultWait = 45 * time.Second

	relistInterval = time.Second
	// maxMessage bounds a request. It leaves room for a text of maxText that is all escapes.
	maxMessage = 8 * maxText

	instructions = "Each tool hands work to a leather agent or curing, except those named leather_*, which only read. " +
		"If a curing's tool answers before the work is done, do not call it again: ask leather_run about the id."
)

// Options say what a [Service] offers. Exactly one of Store and Remote is set.
type Options struct {
	// Store records the runs of agents, and holds the resources that have been applied.
	Store *store.Store
	// Remote is a server elsewhere. Its agents cannot run here, so only its Curings are offered.
	Remote *client.Client
	// Live is the catalog of a server in this process. If set, it is offered in place of what is stored.
	Live api.Catalog
	// Files, if set, returns what files declare now, which wins over what is stored.
	Files func() api.Set
	// OnlyFiles offers nothing that Files does not declare.
	OnlyFiles bool
	// RunAgent carries out a run whose definition was resolved from catalog. It is needed with Store.
	RunAgent func(ctx context.Context, catalog api.Set, once work.Once) (work.Report, error)
	// Wait is how long a Curing's tool waits for the artifact.
	Wait time.Duration

	// Settings returns those in force.
	Settings func() *config.Settings
	Secrets  *secret.Resolver
	Log      *slog.Logger
}

// Service is the MCP server. Close it.
type Service struct {
	opts   Options
	server *mcp.Server
	// open ends at Close, and busy counts what Close waits for.
	open context.Context
	stop context.CancelFunc
	busy sync.WaitGroup

	mu sync.Mutex
	// listed holds the JSON of each resource's tool, by the tool's name.
	listed map[string]string
}

// New returns a service that follows edits for as long as it has clients.
func New(ctx context.Context, opts Options) *Service {
	s := &Service{opts: opts, listed: map[string]string{}}
	s.open, s.stop = context.WithCancel(context.WithoutCancel(ctx))
	s.server = mcp.NewServer(&mcp.Implementation{Name: "leather", Version: version.Version()}, &mcp.ServerOptions{
		Instructions: instructions, Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}},
		// No cache may hand the list to someone without the token.
		SetCacheable: func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.CacheScope = "private" },
	})
	s.addStatusTools()
	s.server.AddReceivingMiddleware(s.receive, s.limitToScope)
	s.busy.Go(func() { s.follow(s.open) })
	return s
}

// receive brings the tools up to date before a request uses them, and ties the request to the service's life.
func (s *Service) receive(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if method != "tools/list" && method != "tools/call" {
			return next(ctx, method, req)
		}
		if entered := s.enter(); !entered {
			return nil, errors.New("leather is stopping")
		}
		defer s.busy.Done()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.open, cancel)()
		// A call goes ahead, to meet the same fault and report it as a tool's.
		if err := s.relist(ctx); err != nil && method == "tools/list" {
			return nil, errors.New(s.opts.Secrets.Scrub(err.Error()))
		}
		return next(ctx, method, req)
	}
}

func (s *Service) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open.Err() != nil {
		return false
	}
	s.busy.Add(1)
	return true
}

func (s *Service) follow(ctx context.Context) {
	tick := time.NewTicker(relistInterval)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		if len(slices.Collect(s.server.Sessions())) == 0 {
			continue
		}
		if err := s.relist(ctx); err != nil {
			s.opts.Log.Debug("the MCP tools stay as they were", "error", err)
		}
	}
}

// relist touches only the tools that differ, as clients are told of each change.
func (s *Service) relist(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	offers, err := s.offers(ctx)
	if err != nil {
		return err
	}
	now := map[string]string{}
	for ref, o := range offers {
		tool := o.tool()
		data, err := json.Marshal(tool)
		if err != nil {
			return err
		}
		now[tool.Name] = string(data)
		if s.listed[tool.Name] != now[tool.Name] {
			s.server.AddTool(tool, s.handler(ref))
		}
	}
	for name := range s.listed {
		if now[name] == "" {
			s.server.RemoveTools(name)
		}
	}
	s.listed = now
	return nil
}

// connect returns a client for one call, as the state directory's server may come and go between two.
func (s *Service) connect(ctx context.Context) (c *client.Client, done func(), err error) {
	if s.opts.Remote != nil {
		return s.opts.Remote, func() {}, nil
	}
	c, err = client.Local(ctx, client.Options{
		StateDir: s.opts.Store.Dir(), Store: s.opts.Store.Location().URL, Handler: server.InProcess(s.opts.Secrets),
	})
	return c, func() { _ = c.Close() }, err // what it wrote is committed by then
}

// Store returns that of the options, which is nil for a server elsewhere.
func (s *Service) Store() *store.Store { return s.opts.Store }

// Close cancels the calls in flight, and returns once their runs are recorded.
func (s *Service) Close() error {
	s.stop()
	s.mu.Lock() // whoever entered before the stop is counted by now
	s.listed = nil
	s.mu.Unlock()
	s.busy.Wait()
	return nil
}
