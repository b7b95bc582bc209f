package controllers

import (
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/spec/rollout"
	"leather/internal/work"
	"leather/internal/work/cluster"
	"leather/reconciler"
	"leather/store"
)

type agentController struct {
	store    *store.Store
	node     *cluster.Node
	resolver *agentResolver
	askable  *work.Askable
	stages   stageTasks
}

func newAgentController(m *Manager) *agentController {
	return &agentController{
		store: m.deps.Store, node: m.deps.Node, resolver: m.resolver, askable: m.deps.Engine.Askable,
		stages: stageTasks{deps: m.deps, tasks: m.tasks, resolver: m.resolver},
	}
}

// Reconcile decides which revision of the agent serves, checks that all it needs is there, and lets it be asked.
func (c *agentController) Reconcile(p *reconciler.Pass, a *api.Agent) error {
	progress, err := c.rollOut(p, a)
	if err != nil {
		return err
	}
	resolved, err := c.resolver.resolve(p, a, nil)
	if reconciler.Undecided(err) {
		return err
	}
	setAgentStatus(a, resolved)
	if progress != nil {
		p.Progress(withCanaryDelay(*progress, a, resolved.canaryHeld, err))
	}
	if err != nil {
		c.askable.Withdraw(a.Name)
		markEvaluating(err, progress)
		return err
	}
	c.askable.Offer(resolved.def)
	return checkBudget(p, c.store, a.Name, resolved.servingModel)
}

// Stop lets the runs in flight end, and pauses a shadow.
func (c *agentController) Stop(name string) {
	c.askable.Withdraw(name)
	c.stages.stop(name)
}

func setAgentStatus(a *api.Agent, resolved resolvedAgent) {
	a.Status.Tools = resolved.toolNames
	a.Status.Revision, a.Status.Model = "", ""
	if def := resolved.def; def != nil {
		a.Status.Revision, a.Status.Model = def.Revision, def.Model
	}
}

// markEvaluating keeps the lack of a serving revision from counting as a fault while the first one is being judged.
func markEvaluating(err error, progress *api.Condition) {
	why, ok := errors.AsType[*reconciler.NotReady](err)
	if ok && why.Reason == rollout.ReasonNoRevision && progress != nil && progress.Status != metav1.ConditionTrue {
		why.Starting = progress.Reason == api.ReasonEvaluating
	}
}
