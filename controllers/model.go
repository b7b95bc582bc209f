package controllers

import (
	"fmt"

	"leather/api"
	"leather/internal/agent/models"
	"leather/internal/base/secret"
	"leather/reconciler"
	"leather/store"
)

type modelController struct {
	models  *models.Pool
	store   *store.Store
	secrets *secret.Resolver
	// shared says that other nodes may share the store.
	shared bool
	// restoreDefault has the settings store their Model/default again.
	restoreDefault func()
}

func newModelController(m *Manager) *modelController {
	d := m.deps
	return &modelController{
		models: d.Models, store: d.Store, secrets: d.Secrets, shared: d.Node.Shared(), restoreDefault: m.settings.requeue,
	}
}

// Reconcile keeps the model in the pool, and reports what the pool has learnt of it.
func (c *modelController) Reconcile(p *reconciler.Pass, m *api.Model) error {
	if err := c.addToPool(p, m); err != nil {
		c.models.Remove(m.Name)
		p.RequeueAfter(secretRecheck)
		return reconciler.Waiting("InvalidModel", "%v", err)
	}
	c.setStatus(m)
	checkFallback(p, m)
	if down := c.models.Down(m.Name); down != nil {
		return reconciler.Waiting(down.Reason, "%v", down)
	}
	return checkBudget(p, c.store, "", m.Name)
}

// Stop lets the calls in flight end. The settings stand in for a default that has gone.
func (c *modelController) Stop(name string) {
	c.models.Remove(name)
	if name == api.DefaultModel {
		c.restoreDefault()
	}
}

func (c *modelController) addToPool(p *reconciler.Pass, m *api.Model) error {
	if err := c.models.Set(m); err != nil {
		return err
	}
	if from := m.Spec.Endpoint.Secret; from.File != "" || from.At != "" {
		p.RequeueAfter(secretRecheck) // the file may be given another address
	}
	return c.checkKey(p, m)
}

// checkKey keeps a node that lacks the key from taking work that another can do.
// A key in the password store is left alone, as it is too slow to read at each pass.
func (c *modelController) checkKey(p *reconciler.Pass, m *api.Model) error {
	key := m.Spec.APIKey
	if !c.shared || key.IsZero() || key.Pass != "" {
		return nil
	}
	if _, err := c.secrets.Resolve(p.Context(), key, m.Origin.BaseDir); err != nil {
		return fmt.Errorf("its apiKey cannot be read: %w", err)
	}
	return nil
}

func (c *modelController) setStatus(m *api.Model) {
	known := c.models.Known(m.Name)
	m.Status.Server, m.Status.Slots = known.Server, known.Slots
	m.Status.Tools, m.Status.Images = known.Tools, known.Images
	m.Status.ContextWindow = known.WindowInUse(m.Spec.ContextWindow)
}

func checkFallback(p *reconciler.Pass, m *api.Model) {
	fallback := api.Ref{Kind: api.KindModel, Name: m.Spec.Fallback}
	if fallback.Name != "" && p.Get(fallback) == nil {
		p.Degrade("FallbackNotFound", "its fallback, %s, does not exist", fallback)
	}
}
