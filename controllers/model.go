package controllers

import (
	"cmp"
	"fmt"

	"leather/api"
	"leather/reconciler"
)

type modelController struct{ *System }

// Reconcile keeps the model in the pool, and reports what the pool has learnt of it.
func (c modelController) Reconcile(p *reconciler.Pass, m *api.Model) error {
	if err := cmp.Or(c.models.Set(m), c.needKey(p, m)); err != nil {
		c.models.Remove(m.Name)
		p.Again(secretRecheck)
		return reconciler.Waiting("InvalidModel", "%v", err)
	}
	if from := m.Spec.Endpoint.Secret; from.File != "" || from.At != "" {
		p.Again(secretRecheck) // the file may be given another address
	}
	c.describe(m)
	if name := m.Spec.Fallback; name != "" && p.Get(api.Ref{Kind: api.KindModel, Name: name}) == nil {
		p.Degrade("FallbackNotFound", "its fallback, model/%s, does not exist", name)
	}
	if down := c.models.Down(m.Name); down != nil {
		return reconciler.Waiting(down.Reason, "%v", down)
	}
	return c.withinBudget(p, "", m.Name)
}

// describe puts what is known of the model in its status.
func (c modelController) describe(m *api.Model) {
	known := c.models.Known(m.Name)
	m.Status.Server, m.Status.Slots = known.Server, known.Slots
	m.Status.Tools, m.Status.Images = known.Tools, known.Images
	m.Status.ContextWindow = known.WindowInUse(m.Spec.ContextWindow)
}

// needKey keeps a node that lacks the key from taking work that another can do. pass is too slow to ask on each pass.
func (c modelController) needKey(p *reconciler.Pass, m *api.Model) error {
	key := m.Spec.APIKey
	if !c.cluster.shared || key.IsZero() || key.Pass != "" {
		return nil
	}
	if _, err := c.opts.Secrets.Resolve(p.Context(), key, m.Origin.BaseDir); err != nil {
		return fmt.Errorf("its apiKey cannot be read: %w", err)
	}
	return nil
}

// Stop lets the calls in flight end. The settings stand in for a default that has gone.
func (c modelController) Stop(name string) {
	c.models.Remove(name)
	if name == api.DefaultModel {
		c.reassertSettings()
	}
}
