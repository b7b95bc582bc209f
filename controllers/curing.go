package controllers

import (
	"cmp"
	"errors"

	"leather/api"
	"leather/internal/work"
	"leather/reconciler"
)

type curings struct{ *System }

// Reconcile keeps one consumer on the curing's queue.
func (c curings) Reconcile(p *reconciler.Pass, curing *api.Curing) error {
	job, model, err := c.job(p, curing)
	if err != nil {
		return c.hold(curing.Ref(), err)
	}
	c.engine.Consume(job)
	if err := checkHooks(p, c.engine, job); err != nil {
		return err
	}
	return c.withinBudget(p, curing.Spec.Agent, model)
}

// Stop lets the runs in flight end.
func (c curings) Stop(name string) { c.engine.Drain(api.Ref{Kind: api.KindCuring, Name: name}) }

func (c curings) job(p *reconciler.Pass, curing *api.Curing) (job *work.Job, model string, err error) {
	if err := cmp.Or(c.selected(curing.Spec.NodeSelector), c.mirrors.need(p, curing)); err != nil {
		return nil, "", err
	}
	var lifecycle *api.Lifecycle
	if name := curing.Spec.Lifecycle; name != "" {
		if lifecycle = api.Lookup[*api.Lifecycle](usable{p, c.sources}, api.KindLifecycle, name); lifecycle == nil {
			return nil, "", cmp.Or(p.Need(api.Ref{Kind: api.KindLifecycle, Name: name}), reconciler.ErrUnsettled)
		}
		if lifecycle.Spec.Agent != curing.Spec.Agent {
			return nil, "", reconciler.Waiting("LifecycleMismatch", "lifecycle/%s runs agent/%s, not agent/%s; correct one of them",
				name, lifecycle.Spec.Agent, curing.Spec.Agent)
		}
	}
	def, err := c.runnable(p, curing.Spec.Agent, lifecycle)
	if err != nil {
		return nil, "", err
	}
	queue, err := c.limits(p, cmp.Or(curing.Spec.Queue, curing.Spec.QueuePrefix))
	if err != nil {
		return nil, "", err
	}
	if job, err = work.CuringJob(curing, def, lifecycle, queue); err != nil {
		return nil, "", reconciler.Waiting("InvalidSpec", "%v", err)
	}
	curing.Status.Revision = def.Revision
	return job, c.servingModel(def), checkNotifiers(p, job)
}

// hold stops a consumer that cannot go on. One whose dependency has just been edited carries on until that is settled.
func (s *System) hold(owner api.Ref, why error) error {
	if !reconciler.Undecided(why) {
		s.engine.Drain(owner)
	}
	return why
}

// limits returns the Queue that governs a queue, or nil, and waits while it is suspended.
func (s *System) limits(p *reconciler.Pass, queue string) (*api.Queue, error) {
	q := api.QueueLimits(usable{p, s.sources}, queue)
	if q != nil && api.IsSuspended(q) {
		return nil, cmp.Or(p.Need(q.Ref()), reconciler.ErrUnsettled)
	}
	return q, nil
}

// checkHooks marks a job Degraded while a hook's latest run has failed. That stops no run.
func checkHooks(p *reconciler.Pass, engine *work.Engine, job *work.Job) error {
	failing, err := engine.FailingHooks(p.Context(), job)
	if failing != "" {
		p.Degrade(api.AlertHookFailed, "%s", failing)
	}
	return err
}

// checkNotifiers marks a job Degraded for each Notifier that cannot send. That stops no run.
func checkNotifiers(p *reconciler.Pass, job *work.Job) error {
	for _, name := range job.Notifiers() {
		err := p.Need(api.Ref{Kind: api.KindNotifier, Name: name})
		if why, ok := errors.AsType[*reconciler.NotReady](err); ok {
			p.Degrade(why.Reason, "notifying %s", why.Message)
		} else if err != nil {
			return err
		}
	}
	return nil
}
