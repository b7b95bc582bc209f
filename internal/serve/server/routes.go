package server

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	"leather/api"
	"leather/internal/serve/wire"
)

// What a route may declare in the place of a token's scope.
const (
	// Open routes need no token, and are served on every listener.
	Open api.Scope = "none"
	// AnyToken routes show each caller what its own scope allows.
	AnyToken api.Scope = "any"
)

// route answers one request. It returns an error only before it has written.
type route func(http.ResponseWriter, *http.Request) error

// routes is the routing table, by the scope that each route needs. A route of the scope read
// that takes other methods than GET needs an admin for those.
func (s *Server) routes() map[api.Scope]map[string]route {
	return map[api.Scope]map[string]route{
		Open: s.probes(),
		AnyToken: {
			"GET " + wire.Prefix + "/self":            s.self,
			"GET " + wire.Prefix + "/outcomes/{name}": s.outcome,
			"GET " + wire.IntakePath + "/{name}":      s.outcome,
			"POST " + markdownPath:                    markdown,
		},
		api.ScopeRead: {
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

			"GET " + wire.Prefix + "/{kind}":                   s.list,
			"GET " + wire.Prefix + "/{kind}/{name...}":         s.get,
			"GET " + wire.Prefix + "/runs/{name}/journal":      s.journal,
			"GET " + wire.Prefix + "/runs/{name}/input":        s.given,
			"GET " + wire.Prefix + "/runs/{name}/steps":        s.steps,
			"GET " + wire.Prefix + "/runs/{name}/steps/{id}":   s.step,
			"GET " + wire.Prefix + "/runs/{name}/ratings":      s.ratings,
			"GET " + wire.Prefix + "/curings/{name}/state":     s.state(api.KindCuring),
			"GET " + wire.Prefix + "/lifecycles/{name}/state":  s.state(api.KindLifecycle),
			"GET " + wire.Prefix + "/hides/{name}/content":     s.hideContent,
			"GET " + wire.Prefix + "/artifacts/{name}/content": s.artifactContent,
			"GET " + wire.Prefix + "/hides/{name}/document":    s.document,
			"GET " + wire.Prefix + "/agents/{name}/revisions":  s.rollout,
			"GET " + wire.Prefix + "/deadletters":              s.deadLetters,
			"GET " + wire.Prefix + "/items":                    s.items,
			"GET " + wire.Prefix + "/top":                      s.top,
			"GET " + wire.Prefix + "/series":                   s.series,
			"GET " + wire.Prefix + "/resources":                s.resources,
			"GET " + wire.Prefix + "/flow":                     s.flow,
			"GET " + wire.Prefix + "/changes":                  s.changes,
			"GET " + wire.Prefix + "/lineage/{kind}/{name}":    s.lineage,
			"GET " + wire.Prefix + "/agents/{name}/diff":       s.revisionDiff,
			"GET " + wire.Prefix + "/search":                   s.search,
			"GET " + wire.Prefix + "/facets/{kind}":            s.facets,
			"GET " + wire.Prefix + "/ratings":                  s.allRatings,
		},
		api.ScopeAsk: {
			wire.IntakePath:                                   s.intake,
			"POST " + wire.Prefix + "/ingest":                 s.ingest,
			"POST " + wire.Prefix + "/ask":                    s.ask,
			"POST " + wire.Prefix + "/outcomes/{name}/cancel": s.withdraw,
			"POST " + wire.Prefix + "/runs/{name}/rate":       s.rate,
			"POST " + wire.Prefix + "/runs/{name}/unrate":     s.unrate,
		},
		api.ScopeApprove: {
			"POST " + wire.Prefix + "/approve": s.decide(api.ApprovalApproved),
			"POST " + wire.Prefix + "/deny":    s.decide(api.ApprovalDenied),
		},
		api.ScopeAdmin: {
			"POST " + wire.Prefix + "/apply":   s.apply,
			"POST " + wire.Prefix + "/slot":    s.slot,
			"POST " + wire.Prefix + "/requeue": s.requeue,
			"POST " + wire.Prefix + "/delete":  s.resourceAction(remove),
			"POST " + wire.Prefix + "/suspend": s.resourceAction(suspend(true)),
			"POST " + wire.Prefix + "/resume":  s.resourceAction(suspend(false)),
			"POST " + wire.Prefix + "/trigger": s.resourceAction(trigger),
			"POST " + wire.Prefix + "/reset":   s.resourceAction(reset),
			"POST " + wire.Prefix + "/cancel":  s.cancel,

			"POST " + wire.Prefix + "/items/remove": s.removeItems,
			"POST " + wire.Prefix + "/items/move":   s.moveItems,

			"POST " + wire.Prefix + "/rollout/undo":    s.undo,
			"POST " + wire.Prefix + "/rollout/promote": s.promote,

			"GET " + wire.Prefix + "/tokens":                s.listTokens,
			"POST " + wire.Prefix + "/tokens":               s.createToken,
			"POST " + wire.Prefix + "/tokens/{name}/revoke": s.revokeToken,
		},
	}
}

func (s *Server) probes() map[string]route {
	return map[string]route{"/healthz": s.healthz, "/readyz": s.readyz}
}

func (s *Server) handleAll(scope api.Scope, routes map[string]route) {
	for pattern, handle := range routes {
		s.Handle(pattern, scope, s.handler(handle))
	}
}

// Handle adds a route, with a pattern as [http.ServeMux] takes it. Like that, it panics at a mistake: here, a scope that is none.
func (s *Server) Handle(pattern string, scope api.Scope, h http.Handler) {
	if !slices.Contains(append(api.Scopes(), Open, AnyToken), scope) {
		panic(fmt.Sprintf("the route %q declares no scope", pattern))
	}
	s.scopes[pattern] = scope
	s.mux.Handle(pattern, s.handler(func(w http.ResponseWriter, r *http.Request) error {
		if err := permit(r, scope); err != nil {
			return err
		}
		h.ServeHTTP(w, r)
		return nil
	}))
}

// Scopes returns the scope of each route, by its pattern.
func (s *Server) Scopes() map[string]api.Scope { return maps.Clone(s.scopes) }

// permit refuses a request whose token lacks the scope of its route.
func permit(r *http.Request, needed api.Scope) error {
	if needed == api.ScopeRead && !slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions}, r.Method) {
		needed = api.ScopeAdmin
	}
	caller := Caller(r.Context())
	if needed == Open || needed == AnyToken || caller.Scope.Includes(needed) {
		return nil
	}
	return Refuse(http.StatusForbidden, "%s %s needs the scope %s, and the token %q has the scope %s",
		r.Method, r.URL.Path, needed, caller.Name, caller.Scope)
}
