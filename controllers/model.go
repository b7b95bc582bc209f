package controllers

import (
	"leather/api"
	"leather/reconciler"
)

type models struct{ *System }

// Reconcile keeps the model in the pool, and reports what its breaker knows.
func (c models) Reconcile(p *reconciler.Pass, m *api.Model) error {
	if err := c.models.Set(m); err != nil {
		c.models.Remove(m.Name)
		p.Again(secretRecheck)
		return reconciler.Waiting("InvalidModel", "%v", err)
	}
	if name := m.Spec.Fallback; name != "" && p.Get(api.Ref{Kind: api.KindModel, Name: name}) == nil {
		p.Degrade("FallbackNotFound", "its fallback, model/%s, does not exist", name)
	}
	if down := c.models.Down(m.Name); down != nil {
		return reconciler.Waiting(down.Reason, "%v", down)
	}
	return c.withinBudget(p, "", m.Name)
}

// Stop lets the calls in flight end. The settings stand in for a default that has gone.
func (c models) Stop(name string) {
	c.models.Remove(name)
	if name == api.DefaultModel {
		c.reassertSettings()
	}
}
