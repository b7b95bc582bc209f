package controllers

import (
	"log/slog"
	"sync"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/work/alert"
	"leather/internal/work/outbox"
	"leather/internal/work/outbox/notify"
	"leather/reconciler"
	"leather/store"
)

type notifierController struct {
	alerts  *alert.Subscriptions
	store   *store.Store
	secrets *secret.Resolver
	log     *slog.Logger
	// muted says that this process sends nothing, so a fault deserves no warning.
	muted bool
	// warned holds each notifier's fault that is in the log already.
	warned sync.Map
}

func newNotifierController(m *Manager) *notifierController {
	d := m.deps
	return &notifierController{alerts: d.Engine.Alerts, store: d.Store, secrets: d.Secrets, log: d.Log, muted: m.opts.CuringsOnly}
}

// Reconcile checks that the notifier has all it needs to send, and keeps its alerts running.
func (c *notifierController) Reconcile(p *reconciler.Pass, n *api.Notifier) error {
	c.alerts.Ensure(n)
	if err := notify.Check(p.Context(), n, c.secrets); err != nil {
		c.warnOnce(n.Name, err)
		p.RequeueAfter(secretRecheck)
		return reconciler.Waiting("Incomplete", "%v", err)
	}
	fault, err := outbox.Fault(c.store.Read(p.Context()), n.Name)
	p.Announce(fault) // Its Channel shows that too.
	if fault != "" {
		p.Degrade("DeliveryFailing", "%s", fault)
	}
	return err
}

// Stop ends its alerts. Its messages wait in the outbox.
func (c *notifierController) Stop(name string) { c.alerts.Stop(name) }

func (c *notifierController) warnOnce(name string, fault error) {
	before, _ := c.warned.Swap(name, fault.Error())
	if before != fault.Error() && !c.muted {
		c.log.Warn("notify backend init failed", "backend", name, "error", fault)
	}
}
