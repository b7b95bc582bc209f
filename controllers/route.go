package controllers

import (
	"strings"

	"leather/api"
	"leather/internal/work"
	"leather/reconciler"
)

type routeController struct{ nothingToStop }

// Reconcile reports where the route leads. Intake reads routes from the
// catalog, and goes on queueing for a curing that is not ready.
func (routeController) Reconcile(p *reconciler.Pass, r *api.Route) error {
	r.Status.Queue = api.RouteQueue(p, r)
	if r.Spec.Curing == "" {
		return nil
	}
	curing := api.Lookup[*api.Curing](p, api.KindCuring, r.Spec.Curing)
	if curing == nil {
		return p.Need(api.Ref{Kind: api.KindCuring, Name: r.Spec.Curing})
	}
	takes := work.CuringSelector(curing)
	if takes.Queue != r.Status.Queue && (takes.Prefix == "" || !strings.HasPrefix(r.Status.Queue, takes.Prefix+"/")) {
		p.Degrade("QueueMismatch", "%s does not consume %s; whichever curing does will get the work", curing.Ref(), r.Status.Queue)
	}
	return nil
}
