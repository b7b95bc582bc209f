package rollout

import (
	"fmt"
	"testing"
	"time"

	"leather/api"
)

// stage lets one revision serve, and returns the state once a second is declared under a plan.
func (f *fixture) stage(plan api.RolloutSpec) *State {
	f.Helper()
	f.basis.Agent.Spec.Rollout = &plan
	api.Default(f.basis.Agent)
	f.equal(api.ReasonRolledOut, f.declare("one").Progress(nil).Reason)
	return f.declare("two")
}

func (f *fixture) count(trial, n int, item CanaryItem) {
	f.Helper()
	for range n {
		f.check(f.store.UpdateRollout(f.Context(), CountItem("sorter", trial, item)))
	}
}

func (f *fixture) reason(prompt string) string { return f.declare(prompt).Progress(nil).Reason }

func spending(tokens int64, onCandidate bool) CanaryItem {
	return CanaryItem{OnCandidate: onCandidate, Effort: api.Effort{Runs: 1, Tokens: tokens}}
}

func TestAShadowPassesAtItsLimitAndCountsARunOnce(t *testing.T) {
	f := setup(t)
	trial := f.stage(api.RolloutSpec{Shadow: &api.ShadowSpec{}}).Shadow().Trial
	for i := range 20 {
		f.equal("one", f.serving())
		pair := Pair{Difference: api.Difference{Run: fmt.Sprint(i)}}
		if i < 2 {
			pair.Why = "the text differs"
		}
		for range 2 {
			f.check(f.store.UpdateRollout(f.Context(), AddPair("sorter", trial, pair)))
		}
	}
	f.equal("18/20 (70–97%)", f.declare("two").Stages.Shadow.Agreed.String())
	f.equal("two", f.serving())
}

func TestACanaryGetsItsShareOfKeys(t *testing.T) {
	state, chosen := setup(t).stage(api.RolloutSpec{Canary: &api.CanarySpec{}}), 0
	for i := range 1000 {
		if state.Chooses(fmt.Sprint(i)) {
			chosen++
		}
	}
	if chosen < 160 || chosen > 240 {
		t.Errorf("%d of 1000 keys went to a canary of 20%%", chosen)
	}
}

func TestACanaryEndsOnTokens(t *testing.T) {
	for tokens, want := range map[int64]string{150: api.ReasonRolledOut, 151: api.ReasonCanaryFailed} {
		t.Run(want, func(t *testing.T) {
			f := setup(t)
			trial := f.stage(api.RolloutSpec{Canary: &api.CanarySpec{Runs: 2, MaxTokenRatio: 1.5}}).Canary().Trial
			f.count(trial, 2, spending(tokens, true))
			f.equal(api.ReasonCanary, f.reason("two"))
			f.count(trial, 1, spending(100, false))
			f.equal(want, f.reason("two"))
		})
	}
}

func TestACanaryEndsOnBadRatings(t *testing.T) {
	f := setup(t)
	state, c := f.stage(api.RolloutSpec{Canary: &api.CanarySpec{}}), Capture(f.basis)
	for bad, want := range []string{api.ReasonCanary, api.ReasonCanary, api.ReasonCanary, api.ReasonCanaryFailed} {
		c.Ratings = &Ratings{Trial: state.Stages.Canary.Trial, Candidate: api.RevisionRatings{Bad: bad}}
		state.Advance(c, nil, time.Now())
		f.equal(want, state.Progress(nil).Reason)
	}
	edited := *f.basis.Agent.Spec.Rollout.Canary
	edited.Runs++
	f.basis.Agent.Spec.Rollout.Canary = &edited
	state.Advance(c, nil, time.Now())
	f.equal(api.ReasonCanary, state.Progress(nil).Reason)
}

func TestANewerEditStartsAgainAndIgnoresLateResults(t *testing.T) {
	f := setup(t)
	trial := f.stage(api.RolloutSpec{Canary: &api.CanarySpec{Runs: 2}}).Canary().Trial
	f.count(trial, 1, spending(1, true))
	f.declare("three")
	f.count(trial, 2, spending(1, true))
	f.equal("Canary 0/2", f.declare("three").Stages.Summary())
	f.basis.Agent.Spec.Rollout = nil
	f.equal("three", f.serving())
}
