// Package server is leather's one HTTP handler, and the listeners that offer it.
//
// Resources and records are read in the Kubernetes REST dialect, and changed by
// posting to a verb; server.go lists the routes, and package wire their bodies.
//
// A server offers the handler on a Unix socket and, behind [Server.TCP], on the
// network. With no server, commands call it in their own process.
package server

import (
	"context"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/serve/wire"
	"leather/internal/work/intake"
	"leather/internal/work/outbox"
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
	// Buttons answers the signed links of a Channel on ntfy, which need no token. It may be nil.
	Buttons http.Handler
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
}

// New returns the handler for a store.
func New(opts Options) *Server {
	if opts.Secrets == nil {
		opts.Secrets = new(secret.Resolver)
	}
	if opts.Log == nil {
		opts.Log = slog.New(slog.DiscardHandler)
	}
	s := &Server{opts: opts, mux: http.NewServeMux()}
	s.objects = newLister(opts.Store, opts.Live)
	for pattern, handle := range s.routes() {
		s.mux.Handle(pattern, s.handler(handle))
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

// Patterns lists the routes that [New] and the Offer methods add, in no order.
func Patterns() []string {
	return append(slices.Collect(maps.Keys(new(Server).routes())), accessPattern, linkPattern)
}

// route answers one request. It returns an error only before it has written.
type route func(http.ResponseWriter, *http.Request) error

func (s *Server) routes() map[string]route {
	return map[string]route{
		"/healthz":           s.healthz,
		"/readyz":            s.readyz,
		"/intake":            s.intake,
		"/apis/":             noRoute,
		"GET /api":           coreVersions,
		"GET /apis":          groups,
		"GET /apis/leather":  group,
		"GET " + wire.Prefix: kinds,

		"GET /version":       serverVersion,
		"GET /openapi/v2":    emptyOpenAPI,
		"GET /openapi/v3":    openAPIIndex,
		"GET " + openAPIPath: openAPI,
		"GET /api/v1/events": s.coreEvents,
		"/api/v1/":           noRoute,

		"GET " + wire.Prefix + "/{kind}":                  s.list,
		"GET " + wire.Prefix + "/{kind}/{name...}":        s.get,
		"GET " + wire.Prefix + "/runs/{name}/journal":     s.journal,
		"GET " + wire.Prefix + "/runs/{name}/input":       s.given,
		"GET " + wire.Prefix + "/hides/{name}/content":    s.content,
		"GET " + wire.Prefix + "/hides/{name}/document":   s.document,
		"GET " + wire.Prefix + "/agents/{name}/revisions": s.rollout,
		"GET " + wire.Prefix + "/deadletters":             s.deadLetters,
		"GET " + wire.Prefix + "/items":                   s.items,
		"GET " + wire.Prefix + "/top":                     s.top,
		"GET " + wire.Prefix + "/series":                  s.series,
		"GET " + wire.Prefix + "/resources":               s.resources,
		"GET " + wire.Prefix + "/flow":                    s.flow,
		"GET " + wire.Prefix + "/changes":                 s.changes,
		"GET " + wire.Prefix + "/lineage/{kind}/{name}":   s.lineage,
		"GET " + wire.Prefix + "/agents/{name}/diff":      s.revisionDiff,

		"POST " + wire.Prefix + "/apply":   s.apply,
		"POST " + wire.Prefix + "/ingest":  s.ingest,
		"POST " + wire.Prefix + "/slot":    s.slot,
		"POST " + wire.Prefix + "/requeue": s.requeue,
		"POST " + wire.Prefix + "/delete":  s.resourceAction(remove),
		"POST " + wire.Prefix + "/suspend": s.resourceAction(suspend(true)),
		"POST " + wire.Prefix + "/resume":  s.resourceAction(suspend(false)),
		"POST " + wire.Prefix + "/trigger": s.resourceAction(trigger),
		"POST " + wire.Prefix + "/reset":   s.resourceAction(reset),
		"POST " + wire.Prefix + "/cancel":  s.cancel,
		"POST " + wire.Prefix + "/approve": s.decide(api.ApprovalApproved),
		"POST " + wire.Prefix + "/deny":    s.decide(api.ApprovalDenied),

		"POST " + wire.Prefix + "/items/remove": s.removeItems,
		"POST " + wire.Prefix + "/items/move":   s.moveItems,

		"POST " + wire.Prefix + "/rollout/undo":    s.undo,
		"POST " + wire.Prefix + "/rollout/promote": s.resourceAction(s.promote),
	}
}

// Bare returns a handler with no store. Behind [Server.TCP] it has the probes, the page and the routes that are added to it.
func Bare(secrets *secret.Resolver, log *slog.Logger) *Server {
	return &Server{opts: Options{Secrets: secrets, Log: log}, mux: http.NewServeMux()}
}

// Handle adds a route, with a pattern as [http.ServeMux] takes it.
func (s *Server) Handle(pattern string, h http.Handler) { s.mux.Handle(pattern, h) }

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if hook := s.webhook(r); hook != nil {
		hook.ServeHTTP(w, r)
		return
	}
	s.mux.ServeHTTP(w, r)
}

// webhook returns the handler of the Webhook or the button that r is for, or nil.
func (s *Server) webhook(r *http.Request) http.Handler {
	if s.opts.Live == nil || s.opts.Live.Webhooks == nil || under(r, "/apis") {
		return nil
	}
	hook := s.opts.Live.Webhooks.Handler(r.URL.Path)
	if hook == nil && strings.HasPrefix(r.URL.Path, outbox.LinkPath) {
		return s.opts.Live.Buttons
	}
	return hook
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
