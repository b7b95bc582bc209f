package controllers

import (
	"cmp"

	"leather/api"
	"leather/internal/work"
	"leather/internal/work/cluster"
	"leather/reconciler"
)

type curingController struct {
	consumers consumers
	resolver  *agentResolver
	node      *cluster.Node
	mirrors   *mirrors
	active    *activeSources
}

func newCuringController(m *Manager) *curingController {
	return &curingController{
		consumers: newConsumers(m),
		resolver:  m.resolver, node: m.deps.Node, mirrors: m.mirrors, active: m.active,
	}
}

// Reconcile keeps one consumer on the curing's queue.
func (c *curingController) Reconcile(p *reconciler.Pass, curing *api.Curing) error {
	if err := c.admit(p, curing); err != nil {
		c.Stop(curing.Name)
		return err
	}
	job, resolved, err := c.job(p, curing)
	if err != nil {
		return c.consumers.pause(curing.Ref(), err)
	}
	return c.consumers.ensure(p, job, resolved)
}

// Stop lets the runs in flight end.
func (c *curingController) Stop(name string) {
	ref := api.Ref{Kind: api.KindCuring, Name: name}
	c.consumers.running.Drain(ref)
	c.consumers.running.StopAdmitting(ref)
}

// admit keeps the curing's flow control at work. That needs no agent, so it goes on while the model is down.
func (c *curingController) admit(p *reconciler.Pass, curing *api.Curing) error {
	if err := curing.Spec.CheckAlone(curing.Ref(), c.active.filter(p)); err != nil {
		return reconciler.Waiting("QueueShared", "%v", err)
	}
	c.consumers.running.Admit(curing)
	return nil
}

// job returns what the curing's consumer runs, once all that it needs is ready.
func (c *curingController) job(p *reconciler.Pass, curing *api.Curing) (job *work.Job, resolved resolvedWork, err error) {
	if err := checkSelected(c.node, curing.Spec.NodeSelector); err != nil {
		return nil, resolved, err
	}
	if err := c.mirrors.checkFiles(p, curing); err != nil {
		return nil, resolved, err
	}
	lifecycle, err := c.lifecycle(p, curing)
	if err != nil {
		return nil, resolved, err
	}
	resolved, err = c.resolver.resolveWork(p, curing, lifecycle)
	if err != nil {
		return nil, resolved, err
	}
	queue, err := queueLimits(p, c.active, cmp.Or(curing.Spec.Queue, curing.Spec.QueuePrefix))
	if err != nil {
		return nil, resolved, err
	}
	job, err = work.CuringJob(curing, resolved.def, lifecycle, queue)
	if err != nil {
		return nil, resolved, reconciler.Waiting("InvalidSpec", "%v", err)
	}
	curing.Status.Revision = resolved.def.Revision
	return job, resolved, checkNotifiers(p, job)
}

// lifecycle returns the Lifecycle whose overrides the curing takes, or nil if it names none.
func (c *curingController) lifecycle(p *reconciler.Pass, curing *api.Curing) (*api.Lifecycle, error) {
	ref := api.Ref{Kind: api.KindLifecycle, Name: curing.Spec.Lifecycle}
	if ref.Name == "" {
		return nil, nil
	}
	lifecycle := api.Lookup[*api.Lifecycle](c.active.filter(p), ref.Kind, ref.Name)
	if lifecycle == nil {
		return nil, whyUnusable(p, ref)
	}
	if lifecycle.Spec.Agent != curing.Spec.Agent {
		return nil, reconciler.Waiting("LifecycleMismatch", "%s runs agent/%s, not agent/%s; correct one of them",
			ref, lifecycle.Spec.Agent, curing.Spec.Agent)
	}
	return lifecycle, nil
}
