package controllers

import (
	"leather/api"
	"leather/internal/work"
	"leather/internal/work/cluster"
	"leather/internal/work/schedule"
	"leather/reconciler"
)

var errCuringsOnly = reconciler.Waiting("CuringsOnly", "this process runs only curings; start leather serve")

type lifecycleController struct {
	schedules   *schedule.Scheduler
	consumers   consumers
	resolver    *agentResolver
	node        *cluster.Node
	active      *activeSources
	curingsOnly bool
}

func newLifecycleController(m *Manager) *lifecycleController {
	return &lifecycleController{
		schedules: m.deps.Engine.Schedules, consumers: newConsumers(m),
		resolver: m.resolver, node: m.deps.Node, active: m.active, curingsOnly: m.opts.CuringsOnly,
	}
}

// Reconcile keeps the lifecycle's timer and its consumer running. The timer
// runs even while the agent cannot, so that one firing waits for it.
func (c *lifecycleController) Reconcile(p *reconciler.Pass, l *api.Lifecycle) error {
	if c.curingsOnly {
		return errCuringsOnly
	}
	next, err := c.schedules.Ensure(p.Context(), l)
	l.Status.NextRun = next
	if err != nil {
		return c.consumers.pause(l.Ref(), err)
	}
	job, resolved, err := c.job(p, l)
	if err != nil {
		return c.consumers.pause(l.Ref(), err)
	}
	return c.consumers.ensure(p, job, resolved)
}

// Stop lets a run in flight end.
func (c *lifecycleController) Stop(name string) {
	c.schedules.Stop(name)
	c.consumers.running.Drain(api.Ref{Kind: api.KindLifecycle, Name: name})
}

// job returns what the lifecycle's consumer runs, once all that it needs is ready.
func (c *lifecycleController) job(p *reconciler.Pass, l *api.Lifecycle) (job *work.Job, resolved resolvedWork, err error) {
	if err := checkSelected(c.node, l.Spec.NodeSelector); err != nil {
		return nil, resolved, err
	}
	resolved, err = c.resolver.resolveWork(p, l, l)
	if err != nil {
		return nil, resolved, err
	}
	var queue *api.Queue
	if l.Spec.QueueInput != "" {
		queue, err = queueLimits(p, c.active, l.Spec.QueueInput)
		if err != nil {
			return nil, resolved, err
		}
	}
	job, err = work.LifecycleJob(l, resolved.def, queue)
	if err != nil {
		return nil, resolved, err
	}
	return job, resolved, checkNotifiers(p, job)
}
