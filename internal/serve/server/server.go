// Package server is leather's one HTTP handler, and the listeners that offer it.
//
// Resources and records are read in the Kubernetes REST dialect, and changed by
// posting to a verb; routes.go lists the routes and their scopes, and package wire their bodies.
//
// A server offers the handler on a Unix socket and, behind [Server.TCP], on the
// network. With no server, commands call it in their own process.
package server

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/work/intake"
	"leather/internal/work/telemetry/feed"
	"leather/store"
)

// Options are what a [Server] works with. Only Store is required.
type Options struct {
	Store *store.Store
	// Secrets scrubs error messages.
	Secrets *secret.Resolver
	Log     *slog.Logger
	// Endpoint says why no model endpoint is set, for /healthz. It must not call the model.
	Endpoint func() error
	// Live is nil unless controllers run in this process.
	Live *Live
}

// Live is what a running server adds.
type Live struct {
	// Catalog holds the resources that intake is routed by.
	Catalog  api.Catalog
	Webhooks *intake.Webhooks
	// Feed, if set, is told of what intake takes.
	Feed *feed.Feed
	// IntakeHold is how long what is posted to /intake waits before it is worked.
	IntakeHold time.Duration
	// Settle returns once the stored changes have been reconciled.
	Settle func(context.Context) error
	// Ready says why /readyz fails. Anyone may read its error.
	Ready func(context.Context) error
	// Nodes lists this server, for a store that keeps no list.
	Nodes func(store.Reader) ([]*store.Node, error)
	// AcquireModel waits for a slot of a Model.
	AcquireModel func(ctx context.Context, model string) (giveBack func())
}

// Server is the handler. It trusts its callers; see [Server.TCP].
type Server struct {
	opts    Options
	mux     *http.ServeMux
	objects *lister
	// scopes holds that of each route, by its pattern.
	scopes map[string]api.Scope
	// tokens is nil if only the server's own token is taken.
	tokens *store.Store
}

// New returns the handler for a store.
func New(opts Options) *Server {
	if opts.Secrets == nil {
		opts.Secrets = new(secret.Resolver)
	}
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	s := newServer(opts)
	s.objects = newLister(opts.Store, opts.Live)
	for scope, routes := range s.routes() {
		s.handleAll(scope, routes)
	}
	return s
}

// InProcess returns the function that makes the handler for a command which opens the store itself.
// served says that a server on another machine works the store, whose status can then be trusted and watched.
func InProcess(secrets *secret.Resolver) func(st *store.Store, served bool) http.Handler {
	return func(st *store.Store, served bool) http.Handler {
		opts := Options{Store: st, Secrets: secrets}
		if served {
			opts.Live = &Live{Feed: new(feed.Feed)}
		}
		return New(opts)
	}
}

// Bare returns a handler with no store. Behind [Server.TCP] it has the probes, the page and the routes that are added to it.
func Bare(secrets *secret.Resolver, log *slog.Logger) *Server {
	s := newServer(Options{Secrets: secrets, Log: log})
	s.handleAll(Open, s.probes())
	s.Handle("POST "+markdownPath, AnyToken, s.handler(markdown))
	return s
}

func newServer(opts Options) *Server {
	return &Server{opts: opts, mux: http.NewServeMux(), scopes: map[string]api.Scope{}, tokens: opts.Store}
}

// AcceptTokens makes a handler from [Bare] take the tokens that a store holds.
func (s *Server) AcceptTokens(st *store.Store) { s.tokens = st }

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if hook := s.webhook(r); hook != nil {
		hook.ServeHTTP(w, r)
		return
	}
	s.mux.ServeHTTP(w, r)
}

// webhook returns the handler of the Webhook that r is for, or nil.
func (s *Server) webhook(r *http.Request) http.Handler {
	if s.opts.Live == nil || s.opts.Live.Webhooks == nil || under(r, "/apis") {
		return nil
	}
	return s.opts.Live.Webhooks.Handler(r.URL.Path)
}

// under leaves the path uncleaned: an escaped ".." is part of a name, and leads nowhere else.
func under(r *http.Request, dir string) bool { return strings.HasPrefix(r.URL.Path+"/", dir+"/") }

const settleTimeout = 2 * time.Second

// settle lets the controllers catch up, so that the caller's next read is
// current. If they take longer, that read says Pending.
func (s *Server) settle(ctx context.Context) {
	if s.opts.Live == nil || s.opts.Live.Settle == nil {
		return
	}
	ctx, stop := context.WithTimeout(ctx, settleTimeout)
	defer stop()
	if err := s.opts.Live.Settle(ctx); err != nil {
		s.opts.Log.Debug("answering before the controllers have settled", "error", err)
	}
}

func noServer(st *store.Store) string {
	return "no server is running on " + st.Location().String() + "; start one with leather serve"
}
