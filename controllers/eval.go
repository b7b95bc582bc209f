package controllers

import (
	"fmt"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/eval"
	"leather/internal/agent/models"
	"leather/internal/spec/rollout"
	"leather/internal/work/budget"
	"leather/internal/work/cluster"
	"leather/reconciler"
	"leather/store"
)

type evalController struct {
	store    *store.Store
	node     *cluster.Node
	resolver *agentResolver
	judges   *rollout.Judges
}

func newEvalController(m *Manager) *evalController {
	d := m.deps
	// An Eval's calls count against the daily budgets of its Agent and of the Model.
	account := func(e *api.Eval, client *models.Client, agentName, model string) agent.Model {
		return budget.Account{Budgets: d.Engine.Budgets, Owner: e.Ref(), Agent: agentName}.Model(client, model)
	}
	judges := &rollout.Judges{
		Store: d.Store, Models: d.Models, Tools: d.Tools, Secrets: d.Secrets, Tasks: m.tasks,
		Changed: d.Loop.Requeue, Guard: d.Node.CheckLeader, Account: account,
	}
	return &evalController{store: d.Store, node: d.Node, resolver: m.resolver, judges: judges}
}

// Reconcile has the declared revision of the agent or the Curing judged, unless it has been, and reports the verdict.
func (c *evalController) Reconcile(p *reconciler.Pass, e *api.Eval) error {
	judging, err := c.evaluate(p, e)
	if !judging && !reconciler.Undecided(err) {
		c.Stop(e.Name)
	}
	return err
}

// Stop ends the judging.
func (c *evalController) Stop(name string) { c.judges.Stop(name) }

func (c *evalController) evaluate(p *reconciler.Pass, e *api.Eval) (judging bool, err error) {
	e.Status.Verdict = api.Verdict{}
	if !c.node.Leader() {
		return false, standby("the leader judges it")
	}
	trial, err := c.trial(p, e)
	if err != nil {
		return false, err
	}
	verdict, err := trial.Verdict(c.store.Read(p.Context()))
	if err != nil {
		return false, err
	}
	if verdict != nil {
		return false, reportVerdict(e, verdict)
	}
	return c.judge(p, trial)
}

// trial pairs the Eval with its agent's declared revision. The agent need not be ready: it may be waiting for this verdict.
func (c *evalController) trial(p *reconciler.Pass, e *api.Eval) (rollout.Trial, error) {
	if e.Spec.Curing != "" {
		return c.curingTrial(p, e)
	}
	a, err := c.resolver.lookup(p, e.Spec.Agent)
	if err != nil {
		return rollout.Trial{}, err
	}
	candidate, def, err := c.resolver.candidate(p, a)
	if err != nil {
		return rollout.Trial{}, err
	}
	if candidate.Fault != nil {
		return rollout.Trial{}, &reconciler.NotReady{Reason: "AgentNotReady", On: new(a.Ref()),
			Message: fmt.Sprintf("waits for %s, which cannot run as it is declared: %s", a.Ref(), candidate.Fault.Message)}
	}
	return rollout.Trial{
		Eval: e.Copy().(*api.Eval), Candidate: candidate, Subject: eval.Agent{Definition: def}, Agents: []*agent.Definition{def},
	}, nil
}

func reportVerdict(e *api.Eval, v *api.KeptVerdict) error {
	e.Status.Verdict = v.Verdict
	if v.Pass {
		return nil
	}
	return reconciler.Waiting(api.ReasonEvalFailed, "revision %s of %s: %s", v.Revision, e.Spec.Subject(), rollout.Summary(v))
}

// judge starts the trial, unless it has begun.
func (c *evalController) judge(p *reconciler.Pass, trial rollout.Trial) (judging bool, err error) {
	if err := p.CheckConsistent(); err != nil {
		return false, err
	}
	if err := checkTrial(p, trial); err != nil {
		// Judging that has begun waits out an outage by itself, and keeps the cases that it has done.
		return c.judges.Begun(trial), err
	}
	if delay := c.judges.Ensure(trial); delay != nil {
		return true, reconciler.Waiting(api.ReasonEvalDelayed, "%v", delay)
	}
	return true, &reconciler.NotReady{Reason: api.ReasonEvaluating, Starting: true,
		Message: fmt.Sprintf("judging revision %s of %s", trial.Revision(), trial.Eval.Spec.Subject())}
}

// checkTrial waits for the tools and the Models that the cases take.
// A fallback will not do, as its verdict would be on another model.
func checkTrial(p *reconciler.Pass, trial rollout.Trial) error {
	var names []string
	for _, def := range trial.Agents {
		names = append(names, def.ModelRef)
	}
	for _, one := range trial.Eval.Spec.Cases {
		if judge := one.Expect.Judge; judge != nil {
			names = append(names, judge.ModelRef)
		}
	}
	for _, name := range names {
		if err := p.Need(api.Ref{Kind: api.KindModel, Name: name}); err != nil {
			return err
		}
	}
	for _, def := range trial.Agents {
		if err := checkLibrary(p, def.Library); err != nil {
			return err
		}
	}
	return nil
}
