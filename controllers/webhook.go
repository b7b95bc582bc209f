package controllers

import (
	"context"

	"leather/api"
	"leather/internal/work/intake"
	"leather/internal/work/intake/webhook"
	"leather/reconciler"
)

type webhookController struct {
	webhooks *intake.Webhooks
	active   *activeSources
	// listening reports whether the server has a port on which webhooks arrive.
	listening func() bool
}

func newWebhookController(m *Manager) *webhookController {
	settings, curingsOnly := m.deps.Settings, m.opts.CuringsOnly
	listening := func() bool {
		s := settings.Load()
		return s.API || s.WebhookAddr != "" || curingsOnly
	}
	return &webhookController{webhooks: m.deps.Webhooks, active: m.active, listening: listening}
}

// Reconcile says whether the webhook can take requests. Intake reads webhooks from the catalog.
func (c *webhookController) Reconcile(p *reconciler.Pass, w *api.Webhook) error {
	c.webhooks.StoreCounts(p.Context())
	if err := c.checkPath(p, w); err != nil {
		return err
	}
	if err := c.checkSecret(p, w); err != nil {
		p.RequeueAfter(secretRecheck)
		return reconciler.Waiting("SecretMissing", "its secret cannot be used: %v", err)
	}
	checkSyncedSources(p, w)
	if !c.listening() {
		p.Degrade("NotListening", "this server opens no port; start it with --api or --webhook-addr")
	}
	return nil
}

// Stop stores the counts, as a suspended webhook goes on refusing requests.
func (c *webhookController) Stop(string) { c.webhooks.StoreCounts(context.Background()) }

func (c *webhookController) checkPath(p *reconciler.Pass, w *api.Webhook) error {
	path := api.WebhookPath(w)
	first := intake.Listener(c.active.filter(p), path)
	if first != nil && first.Name != w.Name {
		return reconciler.Waiting("PathTaken", "%s already listens at %s; give one of them another path", first.Ref(), path)
	}
	return nil
}

func (c *webhookController) checkSecret(p *reconciler.Pass, w *api.Webhook) error {
	key, err := c.webhooks.Secret(p.Context(), w)
	if err != nil {
		return err
	}
	return webhook.CheckSecret(w.Spec.Scheme, key)
}

func checkSyncedSources(p *reconciler.Pass, w *api.Webhook) {
	for _, name := range w.Spec.Sync {
		s := p.Get(api.Ref{Kind: api.KindSource, Name: name})
		if s == nil {
			p.Degrade("SourceNotFound", "cannot sync source/%s, which does not exist; apply it, or correct the name", name)
		} else if api.IsSuspended(s) {
			p.Degrade("SourceSuspended", "does not sync %s while that is suspended", s.Ref())
		}
	}
}
