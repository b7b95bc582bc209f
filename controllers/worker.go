package controllers

import (
	"leather/api"
	"leather/reconciler"
)

type workers struct{ *System }

// Reconcile keeps the worker polling, and reports how its last poll went.
func (c workers) Reconcile(p *reconciler.Pass, w *api.Worker) error {
	if c.opts.CuringsOnly {
		return errCuringsOnly
	}
	health := c.engine.Poll(w)
	if health.At.IsZero() {
		return &reconciler.NotReady{Reason: "Polling", Message: "its first poll has not ended", Starting: true}
	}
	w.Status.LastPoll = health.At
	if health.Note != "" {
		p.Degrade("ItemsLeftOut", "%s", health.Note)
	}
	if health.Err != nil {
		return reconciler.Waiting("PollFailed", "%v", health.Err)
	}
	return nil
}

// Stop ends the polling.
func (c workers) Stop(name string) { c.engine.Unpoll(name) }
