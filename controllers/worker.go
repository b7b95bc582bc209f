package controllers

import (
	"errors"
	"io/fs"
	"os"

	"leather/api"
	"leather/internal/base/secret"
	"leather/reconciler"
	"leather/store"
)

type workers struct{ *System }

// Reconcile keeps the worker polling, and reports how its last poll went.
func (c workers) Reconcile(p *reconciler.Pass, w *api.Worker) error {
	if c.opts.CuringsOnly {
		return errCuringsOnly
	}
	guard, err := c.turn(p, w)
	if err != nil {
		c.Stop(w.Name)
		return err
	}
	health := c.engine.Poll(w, guard)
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

// turn says why this node does not poll. Every node that has a drop folder watches it, as the folders may differ.
func (c workers) turn(p *reconciler.Pass, w *api.Worker) (guard store.Fence, err error) {
	if w.Spec.Path == "" && !c.opts.Node.Leader() {
		return nil, standby("the leader polls it")
	} else if w.Spec.Path == "" {
		return c.opts.Node.Leads, nil
	}
	dir := secret.Path(w.Origin.BaseDir, w.Spec.Path)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		p.Again(pathRecheck)
		return nil, c.standAside(reasonNotHere, dir)
	}
	return func(store.Reader) error { return nil }, nil
}

// Stop ends the polling.
func (c workers) Stop(name string) { c.engine.Unpoll(name) }
