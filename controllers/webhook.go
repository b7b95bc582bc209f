package controllers

import (
	"leather/api"
	"leather/internal/work/intake"
	"leather/internal/work/intake/webhook"
	"leather/reconciler"
)

type webhooks struct {
	*System
	passive
}

// Reconcile says whether the webhook can take requests. Intake reads webhooks from the catalog.
func (c webhooks) Reconcile(p *reconciler.Pass, w *api.Webhook) error {
	w.Status.Accepted, w.Status.Rejected, w.Status.Unrouted = c.webhooks.Counts(w.Name)
	path := api.WebhookPath(w)
	if first := intake.Listener(usable{p, c.sources}, path); first != nil && first.Name != w.Name {
		return reconciler.Waiting("PathTaken", "%s already listens at %s; give one of them another path", first.Ref(), path)
	}
	key, err := c.webhooks.Secret(p.Context(), w)
	if err == nil {
		err = webhook.CheckSecret(w.Spec.Scheme, key)
	}
	if err != nil {
		p.Again(secretRecheck)
		return reconciler.Waiting("SecretMissing", "its secret cannot be used: %v", err)
	}
	for _, name := range w.Spec.Sync {
		if s := p.Get(api.Ref{Kind: api.KindSource, Name: name}); s == nil {
			p.Degrade("SourceNotFound", "cannot sync source/%s, which does not exist; apply it, or correct the name", name)
		} else if api.IsSuspended(s) {
			p.Degrade("SourceSuspended", "does not sync %s while that is suspended", s.Ref())
		}
	}
	if set := c.Settings(); !set.API && set.WebhookAddr == "" && !c.opts.CuringsOnly {
		p.Degrade("NotListening", "this server opens no port; start it with --api or --webhook-addr")
	}
	return nil
}
