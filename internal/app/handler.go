package app

import (
	"context"
	"errors"
	"time"

	"leather/api"
	"leather/internal/legacy/routes"
	"leather/internal/serve/mcpserver"
	"leather/internal/serve/openai"
	"leather/internal/serve/server"
	"leather/internal/work"
	"leather/internal/work/ask"
	"leather/internal/work/intake/channel"
	"leather/internal/work/outbox"
)

// fixtureHold lets a run that posts work take its own next reply first. Fixtures
// are written in that order, as classic leather looks at a queue once a second.
const fixtureHold = time.Second

// newHandler returns the server's API, with classic leather's routes, /v1 and /mcp.
func (s *Server) newHandler(ctx context.Context) *server.Server {
	o, r := s.opts, s.runtime
	live := &server.Live{
		Catalog: s.Catalog(), Webhooks: s.webhooks, Feed: r.server.feed,
		Settle: s.manager.Settle, Ready: s.checkReady, Nodes: s.node.Live, AcquireModel: r.models.Acquire,
	}
	if o.Workflow && o.Settings.LLMProvider == api.ProviderFixture {
		live.IntakeHold = fixtureHold
	}
	handler := server.New(server.Options{Store: s.store, Secrets: o.Secrets, Log: o.Log, Endpoint: s.checkEndpoint, Live: live})
	// The signature of a link on ntfy stands in for a token.
	handler.Handle(outbox.LinkPath+"{link}", server.Open, &channel.Links{Store: s.store, Catalog: s.Catalog(), Log: o.Log})

	classic := &routes.Live{
		Store: s.store, Catalog: s.Catalog(), Settings: r.settings.Load, Feed: r.server.feed, History: s.history,
		ToolStats: r.tools.Stats, Scrub: o.Secrets.Scrub, Prometheus: r.server.metrics.Handler(s.checkReady),
	}
	classic.Mount(handler)
	classic.KeepJobsFile(o.Log)

	if !o.Workflow {
		asker := server.Asker{Tracker: ask.Tracker{Store: s.store, Catalog: s.Catalog()}}
		endpoint := &openai.Endpoint{Asker: asker, Secrets: o.Secrets, Log: o.Log}
		endpoint.Mount(handler)
		s.mcp = s.newMCPService(ctx)
		handler.Handle(mcpserver.Path, server.AnyToken, s.mcp.Handler())
	}
	return handler
}

// newMCPService offers the server's exposed resources. Its agents run in the server's own runtime.
func (s *Server) newMCPService(ctx context.Context) *mcpserver.Service {
	return mcpserver.New(ctx, mcpserver.Options{
		Store: s.store, Live: s.Catalog(), Wait: mcpserver.DefaultWait,
		Settings: s.runtime.settings.Load, Secrets: s.opts.Secrets, Log: s.opts.Log,
		RunAgent: func(ctx context.Context, _ api.Set, once work.Once) (work.Report, error) {
			return s.runtime.prepareAndRun(ctx, once)
		},
	})
}

// checkReady says why the server should be sent no work, in words that anyone may read. An unready resource is no reason.
func (s *Server) checkReady(ctx context.Context) error {
	if s.stopping.Load() {
		return errors.New("the server is stopping")
	}
	if fault := s.store.Fault(); fault != nil {
		return fault
	}
	if err := s.store.Read(ctx).Ping(); err != nil {
		s.opts.Log.Warn("the store does not answer", "error", err)
		return errors.New("the store does not answer")
	}
	return nil
}

// checkEndpoint fails if the default Model gives calls nowhere to go.
func (s *Server) checkEndpoint() error {
	m := api.Lookup[*api.Model](s.Catalog(), api.KindModel, api.DefaultModel)
	if m == nil || m.Spec.Provider == api.ProviderOpenAI && m.Spec.Endpoint.IsZero() {
		return errors.New("no model endpoint is set")
	}
	return nil
}
