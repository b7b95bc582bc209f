// Package intake brings work in: it matches input against the routes, and
// stores one hide and its items in a single transaction.
//
// It reads routes and webhooks straight from the catalog, which changes a whole
// commit at a time, so no request meets half an edit.
package intake

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"leather/api"
)

var (
	// ErrFull means that a queue is at its maxDepth. Nothing was stored.
	ErrFull = errors.New("is full")
	// ErrInvalid means that the request can never be stored as it is.
	ErrInvalid = errors.New("cannot take it")
)

// Target is one queue that input goes to.
type Target struct {
	Curing string `json:"curing"`
	Queue  string `json:"queue"`
	// HeldBy names the route, if that holds the input for now.
	HeldBy string `json:"held_by,omitempty"`
	// vars is the template of those that the input gets.
	vars api.JSONTemplate
}

// targetOf returns where a route leads. Its queue may be a pattern, and is empty if the route cannot tell yet.
func targetOf(cat api.Catalog, r *api.Route) Target {
	t := Target{Curing: r.Spec.Curing, Queue: api.RouteQueue(cat, r), vars: r.Spec.Vars}
	if t.Queue == "" || api.IsSuspended(r) {
		t.HeldBy = r.Name
	}
	return t
}

// Expand fills in the placeholders of a queue's name.
func Expand(pattern, hide, correlation string) string {
	if !strings.Contains(pattern, "{{") {
		return pattern
	}
	return strings.NewReplacer("{{hide_id}}", hide, "{{correlation_id}}", correlation).Replace(pattern)
}

func inactive(obj api.Object) bool {
	return api.IsInactive(obj) && obj.Head().Origin.Transient
}

// conditionError is a route's condition that could not be evaluated on a body.
type conditionError struct {
	route api.Ref
	cause error
}

func (e conditionError) Error() string { return fmt.Sprintf("%s: match.when: %v", e.route, e.cause) }

// match is what the routes make of some input.
type match struct {
	// routes take it, in order. Those that are suspended will hold it.
	routes []*api.Route
	// failed are the conditions that cannot be evaluated on it, and so do not match.
	failed []conditionError
}

// matchRoutes finds the routes for some input. With namedOnly, a route must name the event type.
func matchRoutes(cat api.Catalog, a *arrival, namedOnly bool) (found match) {
	source, eventType := a.hide.Source, a.hide.Details["event_type"]
	for _, obj := range cat.List(api.KindRoute) {
		r := obj.(*api.Route)
		m := r.Spec.Match
		takesType := m.EventType == eventType || m.EventType == "" && !namedOnly
		if m.Source != source || !takesType || inactive(r) {
			continue
		}
		if m.When != "" {
			matches, err := a.scope().Match(m.When)
			if err != nil && !api.IsSuspended(r) {
				found.failed = append(found.failed, conditionError{r.Ref(), err})
			}
			if !matches {
				continue
			}
		}
		found.routes = append(found.routes, r)
	}
	slices.SortStableFunc(found.routes, func(a, b *api.Route) int { return cmp.Compare(a.Spec.Order, b.Spec.Order) })
	return found
}
