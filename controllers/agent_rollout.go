package controllers

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"leather/api"
	"leather/internal/spec/rollout"
	"leather/internal/work/cluster"
	"leather/reconciler"
	"leather/store"
)

// rollOut takes the agent's declared revision into its history, and lets it serve if it may.
// It returns the condition Progressing, or nil for an agent that simply runs as declared.
func (c *agentController) rollOut(p *reconciler.Pass, a *api.Agent) (*api.Condition, error) {
	gates := watchGates(p, a.Name)
	candidate, def, err := c.resolver.candidate(p, a)
	if err != nil {
		return nil, err
	}
	candidate.Ratings, err = canaryRatings(c.store.Read(p.Context()), a, def)
	if err != nil {
		return nil, err
	}
	state, err := c.advance(p, a, candidate, gates)
	if err != nil {
		return nil, err
	}
	c.stages.ensure(state)
	a.Status.Candidate, a.Status.Stage = "", state.Stages.Summary()
	if runsAsDeclared(a, state, gates) {
		return nil, nil
	}
	if state.Declared != state.Serving {
		a.Status.Candidate = state.Declared
	}
	progress := state.Progress(gates)
	note := state.Serving + " " + state.Declared
	if canary := state.Canary(); canary != nil {
		note += " " + strconv.Itoa(canary.Trial)
	}
	p.Announce(note)
	return &progress, nil
}

// withCanaryDelay says so if a canary gets no items, because the candidate or else the serving revision cannot run.
func withCanaryDelay(progress api.Condition, a *api.Agent, held, notServing error) api.Condition {
	switch {
	case progress.Reason != api.ReasonCanary:
	case notServing != nil:
		progress.Reason = api.ReasonRolloutDelayed
		progress.Message = fmt.Sprintf("revision %s is a canary, and gets no items while the serving revision cannot run: %v",
			a.Status.Candidate, notServing)
	case held != nil:
		progress.Reason = api.ReasonRolloutDelayed
		progress.Message = fmt.Sprintf("revision %s is a canary, and gets no items for now: %v; revision %s takes them all",
			a.Status.Candidate, held, a.Status.Revision)
	}
	return progress
}

// advance returns the agent's rollout. The leader first moves it on to the candidate.
func (c *agentController) advance(p *reconciler.Pass, a *api.Agent, candidate *rollout.Candidate, gates []*api.Eval) (
	*rollout.State, error,
) {
	name, flushed := a.Name, p.Flush()
	state, err := rollout.Read(c.store.Read(p.Context()), name)
	if err != nil || !c.node.Leader() {
		return state, err
	}
	onlyHistory := runsAsDeclared(a, state, gates)
	changed := state.Preview(candidate, gates)
	if !changed {
		return state, nil
	}
	if err := p.CheckConsistent(); err != nil {
		return nil, err
	}
	if onlyHistory { // no work waits for the write
		p.EditLater(func(r store.Reader) (store.Edit, error) {
			_, change, err := c.advanceStored(r, name, candidate, gates)
			return store.Edit{Rollout: change}, err
		})
		return state, nil
	}
	if !flushed {
		return nil, errors.New("the store takes no writes, so the rollout waits")
	}
	var stored *rollout.State
	err = c.store.UpdateRollout(p.Context(), func(r store.Reader) (change *store.RolloutChange, err error) {
		stored, change, err = c.advanceStored(r, name, candidate, gates)
		return change, err
	})
	return cmp.Or(stored, state), err
}

// advanceStored moves the stored rollout on to the candidate.
// If this node has lost the lead, it returns nothing, as that is for the new leader to do.
func (c *agentController) advanceStored(r store.Reader, name string, candidate *rollout.Candidate, gates []*api.Eval) (
	*rollout.State, *store.RolloutChange, error,
) {
	err := c.node.CheckLeader(r)
	if errors.Is(err, cluster.ErrNotLeader) {
		return nil, nil, nil
	}
	if err != nil {
		return nil, nil, err
	}
	return rollout.Update(r, name, candidate, func(stored *rollout.State) error {
		stored.Advance(candidate, gates, c.store.Now())
		return nil
	})
}

func runsAsDeclared(a *api.Agent, state *rollout.State, gates []*api.Eval) bool {
	return len(gates) == 0 && state.Undo == nil && a.Spec.Rollout == nil
}

func gatesOf(p *reconciler.Pass, agentName string) []*api.Eval {
	return rollout.Gates(p.About(api.Ref{Kind: api.KindAgent, Name: agentName}), agentName)
}

// watchGates is gatesOf that also depends on each gate's status, which says why a verdict is late.
func watchGates(p *reconciler.Pass, agentName string) []*api.Eval {
	gates := gatesOf(p, agentName)
	for i, gate := range gates {
		if current, ok := p.Get(gate.Ref()).(*api.Eval); ok {
			gates[i] = current
		}
	}
	return gates
}
