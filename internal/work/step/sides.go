package step

import (
	"context"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/spec/rollout"
	"leather/internal/work/retry"
	"leather/store"
)

// Side is where the canary of one agent has put a run's items.
type Side struct {
	// Trial identifies the canary, and Candidate is its revision as runs have it.
	Trial     int    `json:"trial"`
	Candidate string `json:"candidate"`
	// Chosen says that the items go to the candidate.
	Chosen bool `json:"chosen,omitempty"`
}

// WithSides returns the recipe for the first run on the items of a key. It asks the store which canaries are under way,
// so that none takes an item once it has ended, on any node.
func (r Recipe) WithSides(stored store.Reader, key string) (Recipe, error) {
	r.Sides = map[string]Side{}
	for _, def := range r.Definition.StepAgents() {
		if def.Canary == nil {
			continue
		}
		state, err := rollout.Read(stored, def.Agent)
		if err != nil {
			return r, err
		}
		if canary := state.Canary(); canary != nil && canary.Trial == def.Canary.Trial {
			r.Sides[def.Agent] = Side{Trial: canary.Trial, Candidate: def.Canary.Definition.Revision, Chosen: state.Chooses(key)}
		}
	}
	r.Definition = r.Sides[r.Definition.Agent].Pick(r.Definition)
	return r, nil
}

// Pick returns the candidate of a serving definition if that is this side and it still takes items, and else the definition.
func (s Side) Pick(serving *agent.Definition) *agent.Definition {
	if s.Chosen && s.isOpen(serving) {
		return serving.Canary.Definition
	}
	return serving
}

// isOpen reports whether the side's canary still takes items here. It does not once it has ended, or while it has an outage.
func (s Side) isOpen(serving *agent.Definition) bool {
	return serving != nil && serving.Canary != nil && serving.Canary.Trial == s.Trial
}

// OnCandidate reports whether the run is an agent's, and is on its canary.
func (a *Attempt) OnCandidate() bool {
	side := a.Recipe.Sides[a.Run.Agent]
	return side.Chosen && side.Candidate == a.Run.Revision
}

// checkCanary hands a resumed run back if it is on a canary that takes no items now, and it has had no effect yet.
func (s *Agent) checkCanary(ctx context.Context, a *Attempt) error {
	if !a.OnCandidate() || a.Current.Revision == a.Run.Revision {
		return nil
	}
	effect, err := s.hadEffect(s.Store.Read(context.WithoutCancel(ctx)), a.Run, a.Recipe.Definition)
	if err != nil {
		return retry.Postponed(err)
	}
	if effect {
		return nil
	}
	return retry.StartAgain("its canary has ended or cannot run; it starts again on the serving revision")
}

func (s *Agent) hadEffect(r store.Reader, run *api.Run, def *agent.Definition) (bool, error) {
	journal, err := readJournal(r, run.Name)
	return def.HadEffect(s.Runner.Tools, journal), err
}

const fellBack = "it failed on the canary, and runs again on the serving revision: "

// fallBack returns the error that sends what has failed on a canary to the serving revision, with no attempt spent.
func fallBack(failure error) error {
	return retry.StartAgain(fellBack + failure.Error())
}

// fails reports whether a decision is the failure of an attempt, which an outage, a stop and a parking are not.
func fails(d retry.Decision) bool { return d.Action == retry.Retry || d.Action == retry.GiveUp }

// stepFailure returns what the failure of an agent step's run means.
func (s *Agent) stepFailure(ctx context.Context, a *Attempt, failure error) error {
	if !a.OnCandidate() {
		return failure
	}
	effect, err := s.hadEffect(s.Store.Read(context.WithoutCancel(ctx)), a.Run, a.Recipe.Definition)
	if err != nil {
		return retry.Postponed(err)
	}
	if effect || isInputFault(failure) {
		return failure
	}
	a.Run.Attempts++ // That tells it from a run which was only handed back. The item's attempts are its parent's.
	return fallBack(failure)
}
