package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/legacy/routes"
	"leather/internal/serve/mcpserver"
	"leather/internal/serve/openai"
	"leather/internal/serve/server"
	"leather/internal/serve/ui"
	"leather/internal/work/outbox"
)

// patternSet is a [routes.Mux] that only takes note of each route's scope.
type patternSet map[string]api.Scope

func (s patternSet) Handle(pattern string, scope api.Scope, _ http.Handler) { s[pattern] = scope }

// served returns the pattern of each route that a server or a replay answers.
func served() patternSet {
	own := server.New(server.Options{})
	own.OfferAccess(nil)
	own.OfferLink(nil)
	new(openai.Endpoint).Mount(own)
	own.Handle(mcpserver.Path, server.AnyToken, nil)
	own.Handle(outbox.LinkPath+"{link}", server.Open, nil)
	all := patternSet(own.Scopes())
	all["GET "+ui.Path], all["POST /webhooks/{name}"] = server.Open, server.Open
	(&routes.Live{Prometheus: http.NotFoundHandler()}).Mount(all)
	new(routes.Replay).Mount(all)
	// These only refuse what nothing else takes, and the last is a replay's stand-in.
	for _, pattern := range []string{"/apis/", "/api/v1/", "/v1/", "/api/devtools/", "GET /queues/{name...}"} {
		delete(all, pattern)
	}
	return all
}

var wildcard = regexp.MustCompile(`\{(\w+)(\.\.\.)?\}`)

// routesPage fails unless the routes that are described are just those that are served.
func routesPage() (string, error) {
	p, left := newPage("HTTP routes", "the route tables and internal/dev/manual/routedocs.go"), served()
	p.paragraph("For who may call what, see [HTTP and access](../http.md). " +
		"Each route needs a [token](../http.md#tokens) of its scope. On a route of the scope `read`, other methods than `GET` need `admin`.")
	var faults []error
	for _, group := range routeGroups {
		p.paragraph("## %s\n\n%s", group.title, group.intro)
		var rows [][]string
		for _, r := range group.routes {
			pattern := strings.Replace(r.pattern, "/", group.prefix+"/", 1)
			scope := left[pattern]
			if scope != "" {
				delete(left, pattern)
			} else {
				faults = append(faults, fmt.Errorf("%q is not served: take it out of internal/dev/manual/routedocs.go", pattern))
			}
			shown := wildcard.ReplaceAllStringFunc(r.pattern, func(w string) string { return strings.ToUpper(strings.Trim(w, "{.}")) })
			rows = append(rows, []string{code(shown), string(scope), r.doc})
		}
		p.table([]string{"Route", "Scope", cmp.Or(group.column, "Reply")}, rows)
		if notes, ok := routeNotes[group.title]; ok {
			p.paragraph("%s", notes)
		}
	}
	for _, pattern := range slices.Sorted(maps.Keys(left)) {
		faults = append(faults, fmt.Errorf("%q is served: describe it in internal/dev/manual/routedocs.go, and run make docs", pattern))
	}
	return p.String(), errors.Join(faults...)
}
