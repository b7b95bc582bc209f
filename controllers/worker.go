package controllers

import (
	"errors"
	"io/fs"
	"os"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/work/cluster"
	"leather/internal/work/intake"
	"leather/reconciler"
	"leather/store"
)

type workerController struct {
	pollers     *intake.Pollers
	node        *cluster.Node
	curingsOnly bool
}

func newWorkerController(m *Manager) *workerController {
	return &workerController{pollers: m.deps.Engine.Pollers, node: m.deps.Node, curingsOnly: m.opts.CuringsOnly}
}

// Reconcile keeps the worker polling, and reports how its last poll went.
func (c *workerController) Reconcile(p *reconciler.Pass, w *api.Worker) error {
	if c.curingsOnly {
		return errCuringsOnly
	}
	fence, err := c.checkPlacement(p, w)
	if err != nil {
		c.Stop(w.Name)
		return err
	}
	health := c.pollers.Ensure(w, fence)
	return reportPoll(p, w, health)
}

// Stop ends the polling.
func (c *workerController) Stop(name string) { c.pollers.Stop(name) }

// checkPlacement returns the fence of the worker's writes, or says why this node does not poll.
// The leader polls a URL or a mailbox. Every node that has a drop folder watches it, as the folders may differ.
func (c *workerController) checkPlacement(p *reconciler.Pass, w *api.Worker) (store.Fence, error) {
	if w.Spec.Path == "" {
		if !c.node.Leader() {
			return nil, standby("the leader polls it")
		}
		return c.node.CheckLeader, nil
	}
	dir := secret.Path(w.Origin.BaseDir, w.Spec.Path)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		p.RequeueAfter(pathRecheck)
		return nil, nodeLacks(c.node, reasonPathNotFound, dir)
	}
	return func(store.Reader) error { return nil }, nil
}

func reportPoll(p *reconciler.Pass, w *api.Worker, health intake.PollHealth) error {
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
