package controllers

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/models"
	"leather/internal/spec/rollout"
	"leather/internal/work"
	"leather/reconciler"
)

type evals struct {
	*System
	judges *rollout.Judges
}

// Reconcile has the agent's declared revision judged, unless it has been, and reports the verdict.
func (c evals) Reconcile(p *reconciler.Pass, e *api.Eval) error {
	judging, err := c.step(p, e)
	if !judging && !reconciler.Undecided(err) {
		c.Stop(e.Name)
	}
	return err
}

// Stop ends the judging.
func (c evals) Stop(name string) { c.judges.Stop(name) }

func (c evals) step(p *reconciler.Pass, e *api.Eval) (judging bool, err error) {
	if e.Status.Verdict = (api.Verdict{}); !c.opts.Node.Leader() {
		return false, standby("the leader judges it")
	}
	a, err := c.declared(p, e.Spec.Agent)
	if err != nil {
		return false, err
	}
	candidate, def, err := c.candidate(p, a)
	if err != nil {
		return false, err
	}
	if candidate.Fault != nil {
		return false, &reconciler.NotReady{Reason: "AgentNotReady", On: new(a.Ref()),
			Message: fmt.Sprintf("waits for %s, which cannot run as it is declared: %s", a.Ref(), candidate.Fault.Message)}
	}
	state, err := rollout.Read(c.opts.Store.Read(p.Context()), a.Name)
	if err != nil {
		return false, err
	}
	if v := state.Verdict(candidate.Revision, e); v != nil {
		if e.Status.Verdict = v.Verdict; v.Pass {
			return false, nil
		}
		return false, reconciler.Waiting(api.ReasonEvalFailed, "revision %s of %s: %s", v.Revision, a.Ref(), rollout.Summary(v))
	}
	if err := p.Coherent(); err != nil {
		return false, err
	}
	// Judging that has begun waits out an outage by itself, and keeps the cases that it has done.
	trial := rollout.Trial{Eval: e.Copy().(*api.Eval), Candidate: candidate, Definition: def}
	if err := c.needJudges(p, e, def); err != nil {
		return c.judges.Begun(trial), err
	}
	if delay := c.judges.Ensure(trial); delay != nil {
		return true, reconciler.Waiting(api.ReasonEvalDelayed, "%v", delay)
	}
	return true, &reconciler.NotReady{Reason: api.ReasonEvaluating, Starting: true,
		Message: fmt.Sprintf("judging revision %s of %s", candidate.Revision, a.Ref())}
}

// declared returns an agent once its latest spec is in its history. It need not be ready: it may be waiting for this verdict.
func (c evals) declared(p *reconciler.Pass, name string) (*api.Agent, error) {
	err := p.Need(api.Ref{Kind: api.KindAgent, Name: name})
	a := api.Lookup[*api.Agent](usable{p, c.sources}, api.KindAgent, name)
	if errors.Is(err, reconciler.ErrUnsettled) || a == nil || api.IsSuspended(a) {
		return nil, cmp.Or(err, reconciler.ErrUnsettled)
	}
	return a, nil
}

// needJudges waits for the tools and the Models that the cases take. A fallback will not do: its verdict would be on another model.
func (c evals) needJudges(p *reconciler.Pass, e *api.Eval, def *agent.Definition) error {
	models := []string{def.ModelRef}
	for _, one := range e.Spec.Cases {
		if judge := one.Expect.Judge; judge != nil && !slices.Contains(models, judge.ModelRef) {
			models = append(models, judge.ModelRef)
		}
	}
	for _, name := range models {
		if err := p.Need(api.Ref{Kind: api.KindModel, Name: name}); err != nil {
			return err
		}
	}
	return needTools(p, def.Library)
}

// accountEval makes an Eval's calls count against the daily budgets of its Agent and of the Model.
func (s *System) accountEval(e *api.Eval, line *models.Client, model string) agent.Model {
	account := work.Account{Store: s.opts.Store, Catalog: s.Catalog(), Owner: e.Ref(), Agent: e.Spec.Agent}
	account.Charged = func(model string) { s.engine.Charged(e.Spec.Agent, model) }
	return account.Model(line, model)
}
