package controllers

import (
	"fmt"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/spec/rollout"
	"leather/reconciler"
	"leather/store"
)

// addCanary gives a serving definition the candidate that takes a share of its items, if the agent has a canary.
// A candidate that cannot run for now takes none, so that no item waits for it. held then says why.
func (r *agentResolver) addCanary(p *reconciler.Pass, a *api.Agent, job *api.Lifecycle, def *agent.Definition) (held, err error) {
	if a.Spec.Rollout == nil || a.Spec.Rollout.Canary == nil {
		return nil, nil
	}
	state, err := rollout.Read(r.store.Read(p.Context()), a.Name)
	if err != nil || state.Canary() == nil {
		return nil, err
	}
	resolver := r.declared(p)
	declared := rollout.Capture(agent.Basis{Catalog: resolver.Catalog, Agent: a, Defaults: resolver.Defaults})
	if declared.Revision != state.Declared {
		return nil, nil // A newer edit has yet to reach the rollout.
	}
	resolver.TeamView = r.servingView(p)
	candidate, held := resolver.Resolve(a, job)
	if held == nil {
		held = r.checkCandidate(p, a, job, candidate)
	}
	if err := p.CheckConsistent(); err != nil {
		return nil, err
	}
	if reconciler.Undecided(held) {
		return nil, held
	}
	if held == nil {
		def.Canary = &agent.Canary{Trial: state.Canary().Trial, Definition: candidate}
	}
	return held, nil
}

// checkCandidate waits for all that a candidate needs. A fallback will not do, as the canary would tell of another model.
func (r *agentResolver) checkCandidate(p *reconciler.Pass, a *api.Agent, job *api.Lifecycle, def *agent.Definition) error {
	resolved, err := r.check(p, a, job, def)
	if err != nil {
		return err
	}
	if resolved.servingModel != def.ModelRef {
		return fmt.Errorf("model/%s is down, and its fallback cannot stand in for a canary", def.ModelRef)
	}
	return checkBudget(p, r.store, "", def.ModelRef)
}

// canaryRatings returns those of both sides, or nil unless the agent has a canary. candidate may be nil.
// Earlier runs do not count, or a revision that has served for months could never come back.
func canaryRatings(r store.Reader, a *api.Agent, candidate *agent.Definition) (*rollout.Ratings, error) {
	if a.Spec.Rollout == nil || a.Spec.Rollout.Canary == nil || candidate == nil || candidate.Revision == a.Status.Revision {
		return nil, nil
	}
	state, err := rollout.Read(r, a.Name)
	if err != nil || state.Stages == nil || state.Stages.Canary == nil {
		return nil, err
	}
	canary := state.Stages.Canary
	counts, err := r.RatingCounts(a.Name, canary.Began)
	ratings := &rollout.Ratings{Trial: canary.Trial}
	for _, count := range counts {
		switch count.Revision {
		case a.Status.Revision:
			ratings.Serving = count.RevisionRatings
		case candidate.Revision:
			ratings.Candidate = count.RevisionRatings
		}
	}
	return ratings, err
}
