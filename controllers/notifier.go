package controllers

import (
	"sync"

	"leather/api"
	"leather/internal/work"
	"leather/internal/work/outbox/notify"
	"leather/reconciler"
)

type notifiers struct {
	*System
	// warned holds each notifier's fault that is in the log already.
	warned *sync.Map
}

// Reconcile checks that the notifier has all it needs to send, and keeps its alerts running.
func (c notifiers) Reconcile(p *reconciler.Pass, n *api.Notifier) error {
	c.engine.Alert(n)
	if err := notify.Check(p.Context(), n, c.opts.Secrets); err != nil {
		if before, _ := c.warned.Swap(n.Name, err.Error()); before != err.Error() && !c.opts.CuringsOnly {
			c.opts.Log.Warn("notify backend init failed", "backend", n.Name, "error", err)
		}
		p.Again(secretRecheck)
		return reconciler.Waiting("Incomplete", "%v", err)
	}
	fault, err := work.DeliveryFault(c.opts.Store.Read(p.Context()), n.Name)
	if fault != "" {
		p.Degrade("DeliveryFailing", "%s", fault)
	}
	return err
}

// Stop ends its alerts. Its messages wait in the outbox.
func (c notifiers) Stop(name string) { c.engine.Unalert(name) }
