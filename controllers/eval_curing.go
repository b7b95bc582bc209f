package controllers

import (
	"leather/api"
	"leather/internal/spec/rollout"
	"leather/internal/work/trial"
	"leather/reconciler"
)

// curingTrial pairs the Eval with its Curing and that one's agents, as they are declared.
// The Curing need not be ready, as no case sends anything: it can be tried while it is suspended.
func (c *evalController) curingTrial(p *reconciler.Pass, e *api.Eval) (rollout.Trial, error) {
	resolver := c.resolver.declared(p)
	curing := api.Lookup[*api.Curing](resolver.Catalog, api.KindCuring, e.Spec.Curing)
	if curing == nil {
		return rollout.Trial{}, whyUnusable(p, e.Spec.Subject())
	}
	if faults := api.ValidateIn(e, resolver.Catalog); len(faults) > 0 {
		return rollout.Trial{}, reconciler.Waiting("InvalidSpec", "%s: %s", faults[0].Path, faults[0].Message)
	}
	subject, err := trial.New(resolver, curing)
	if err != nil {
		return rollout.Trial{}, reconciler.Waiting("CuringNotReady", "%s cannot run as it is declared: %v", curing.Ref(), err)
	}
	return rollout.Trial{Eval: e.Copy().(*api.Eval), Subject: subject, Agents: subject.Agents(&e.Spec)}, nil
}
