// Package routes answers the HTTP routes of classic leather, in its shapes:
// from a running server, or from a recording of one. Package server decides who
// may call them.
package routes

import (
	"encoding/json"
	"net/http"
	"time"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/legacy/history"
	"leather/internal/serve/server"
	"leather/internal/spec/config"
	"leather/internal/work/telemetry/feed"
	"leather/store"
)

// Mux takes routes, with patterns as [http.ServeMux] reads them.
type Mux interface {
	Handle(pattern string, scope api.Scope, h http.Handler)
}

// Live is a running server.
type Live struct {
	Store     *store.Store
	Catalog   api.Catalog
	Settings  func() *config.Settings
	Feed      *feed.Feed
	History   *history.Recorder
	ToolStats func() tools.Stats
	// Scrub removes secrets from errors and prompts.
	Scrub func(string) string
	// Prometheus, if set, answers scrapers.
	Prometheus http.Handler
}

// Mount adds the classic routes that the server does not have itself.
func (l *Live) Mount(mux Mux) {
	started := time.Now()
	o := overview{source: l, settings: l.Settings, started: started}
	o.routes().mount(metricsMux{mux, l.Prometheus}, l.Scrub)
	routes{
		"/queues":           l.queues,
		"/queues/{name...}": l.queue,
		"/workers":          l.workers,
		"/cache/stats":      l.cacheStats,

		"/hides":                  only(http.MethodGet, l.hides),
		"/hides/{id}":             l.hide,
		"/hides/{id}/cuts/{page}": l.cut,
		"/artifacts":              only(http.MethodGet, l.artifacts),
		"/artifacts/{id}":         only(http.MethodGet, l.artifact),
		"/curings":                only(http.MethodGet, l.curings),
	}.mount(mux, l.Scrub)
	dev := &devtools{feed: l.Feed, catalog: l.Catalog, store: l.Store, scrub: l.Scrub, started: started}
	dev.mount(mux)
}

// route returns the body of a 200 reply, or nil for 204.
type route func(*http.Request) (any, error)

type routes map[string]route

// mount gives them the scope read, which leaves DELETE and POST to an admin.
func (rs routes) mount(mux Mux, scrub func(string) string) {
	for pattern, answer := range rs {
		mux.Handle(pattern, api.ScopeRead, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var body any
			var err error
			if r.Method != http.MethodOptions {
				body, err = answer(r)
			}
			switch {
			case err != nil:
				reply(w, server.StatusCode(err), map[string]string{"error": scrub(err.Error())})
			case body == nil:
				w.WriteHeader(http.StatusNoContent)
			default:
				reply(w, http.StatusOK, body)
			}
		}))
	}
}

func only(method string, answer route) route {
	return func(r *http.Request) (any, error) {
		if r.Method != method {
			return nil, server.Refuse(http.StatusMethodNotAllowed, "%s takes only %s", r.URL.Path, method)
		}
		return answer(r)
	}
}

func reply(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // the caller may have gone
}

// unix is 0 for the zero time.
func unix(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.Unix()
}

// all returns the resources of one kind, by name.
func all[T api.Object](c api.Catalog, kind string) (found []T) {
	for _, obj := range c.List(kind) {
		found = append(found, obj.(T))
	}
	return found
}

// convert maps a list. The result is never nil, as scripts expect [].
func convert[From, To any](list []From, one func(From) To) []To {
	converted := make([]To, len(list))
	for i, v := range list {
		converted[i] = one(v)
	}
	return converted
}
