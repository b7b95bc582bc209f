package controllers

import (
	"leather/api"
	"leather/internal/work"
	"leather/reconciler"
)

type lifecycles struct{ *System }

var errCuringsOnly = reconciler.Waiting("CuringsOnly", "this process runs only curings; start leather serve")

// Reconcile keeps the lifecycle's timer and its consumer running. The timer
// runs even while the agent cannot, so that one firing waits for it.
func (c lifecycles) Reconcile(p *reconciler.Pass, l *api.Lifecycle) (err error) {
	if c.opts.CuringsOnly {
		return errCuringsOnly
	}
	if l.Status.NextRun, err = c.engine.Schedule(p.Context(), l); err != nil {
		return c.hold(l.Ref(), err)
	}
	job, model, err := c.job(p, l)
	if err != nil {
		return c.hold(l.Ref(), err)
	}
	c.engine.Consume(job)
	if err := checkHooks(p, c.engine, job); err != nil {
		return err
	}
	return c.withinBudget(p, l.Spec.Agent, model)
}

// Stop lets a run in flight end.
func (c lifecycles) Stop(name string) {
	c.engine.Unschedule(name)
	c.engine.Drain(api.Ref{Kind: api.KindLifecycle, Name: name})
}

func (c lifecycles) job(p *reconciler.Pass, l *api.Lifecycle) (job *work.Job, model string, err error) {
	if err := c.selected(l.Spec.NodeSelector); err != nil {
		return nil, "", err
	}
	def, err := c.runnable(p, l.Spec.Agent, l)
	if err != nil {
		return nil, "", err
	}
	var queue *api.Queue
	if l.Spec.QueueInput != "" {
		if queue, err = c.limits(p, l.Spec.QueueInput); err != nil {
			return nil, "", err
		}
	}
	if job, err = work.LifecycleJob(l, def, queue); err != nil {
		return nil, "", err
	}
	return job, c.servingModel(def), checkNotifiers(p, job)
}
