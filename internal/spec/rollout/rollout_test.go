package rollout

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/tools"
	"leather/store"
)

// fixture is the agent sorter with its Model, and the Evals that gate it.
type fixture struct {
	*testing.T
	store *store.Store
	basis agent.Basis
	model *api.Model
	gates []*api.Eval
}

func setup(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	f := &fixture{T: t}
	var err error
	f.store, err = store.Open(t.Context(), t.TempDir())
	f.check(err)
	t.Cleanup(func() { _ = f.store.Close() })
	f.model = &api.Model{Header: api.NewHeader(api.KindModel, api.DefaultModel), Spec: api.ModelSpec{Model: "small"}}
	f.model.UID = "model"
	api.Default(f.model)
	f.basis = agent.Basis{Catalog: api.NewSet(f.model), Agent: &api.Agent{Header: api.NewHeader(api.KindAgent, "sorter")}}
	f.basis.Agent.UID = "agent"
	api.Default(f.basis.Agent)
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) equal(want, got any) {
	f.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.Errorf("(-want +got):\n%s", diff)
	}
}

func (f *fixture) edit(decide store.EditFunc) {
	f.Helper()
	f.check(f.store.EditResources(f.Context(), decide))
}

func (f *fixture) addGate() *api.Eval {
	gate := &api.Eval{Header: api.NewHeader(api.KindEval, "gate"), Spec: api.EvalSpec{Agent: "sorter", Gate: true}}
	f.edit(func(store.Reader) (store.Edit, error) { return store.Edit{Put: []api.Object{gate}}, nil })
	f.gates = append(f.gates, gate)
	return gate
}

// update advances to what is declared, lets change act on the state, and stores it.
func (f *fixture) update(change func(*State) error) (state *State, err error) {
	c := Capture(f.basis)
	err = f.store.UpdateRollout(f.Context(), func(r store.Reader) (changed *store.RolloutChange, err error) {
		state, changed, err = Update(r, "sorter", c, func(s *State) error {
			s.Advance(c, f.gates, time.Now())
			return change(s)
		})
		return changed, err
	})
	return state, err
}

func (f *fixture) declare(prompt string) *State {
	f.Helper()
	f.basis.Agent.Spec.SystemPrompt = prompt
	state, err := f.update(func(*State) error { return nil })
	f.check(err)
	return state
}

// judge stores a verdict on what is declared, of one case.
func (f *fixture) judge(gate *api.Eval, passed int) {
	f.Helper()
	trial := Trial{Eval: gate, Candidate: Capture(f.basis)}
	verdict := api.Verdict{Revision: trial.Candidate.Revision, Passed: passed, Total: 1}
	f.check(f.store.UpdateRollout(f.Context(), func(r store.Reader) (*store.RolloutChange, error) {
		return recordVerdict(r, trial, verdict)
	}))
}

// serving returns the prompt that a run would get, or why it would get none.
func (f *fixture) serving() string {
	f.Helper()
	view := Serving(f.store.Read(f.Context()), func(string) []*api.Eval { return f.gates })
	b, err := view(f.basis, tools.Scope{})
	if why, ok := errors.AsType[*tools.Unavailable](err); ok {
		return why.Reason
	}
	f.check(err)
	return b.Agent.Spec.SystemPrompt
}

func TestAnUngatedRevisionServesAtOnce(t *testing.T) {
	f := setup(t)
	f.declare("one")
	state := f.declare("two")
	f.equal(api.ReasonRolledOut, state.Progress(nil).Reason)
	f.equal("two", f.serving())
	f.equal(false, state.Preview(Capture(f.basis), nil))
}

func TestAGatedRevisionServesOnceItPasses(t *testing.T) {
	f := setup(t)
	gate := f.addGate()
	f.equal(api.ReasonEvaluating, f.declare("one").Progress(f.gates).Reason)
	f.equal(ReasonNoRevision, f.serving())
	f.judge(gate, 1)
	f.declare("one")
	f.equal("one", f.serving())

	f.declare("two")
	f.judge(gate, 0)
	f.equal(api.ReasonEvalFailed, f.declare("two").Progress(f.gates).Reason)
	f.equal("one", f.serving())

	state, err := f.update(func(s *State) error { return s.Promote("ops", time.Now()) })
	f.check(err)
	f.equal(api.ReasonPromoted, state.Progress(f.gates).Reason)
	f.equal("two", f.serving())
}

func TestATriggerDropsTheVerdictAndTheTrialUnderWay(t *testing.T) {
	f := setup(t)
	gate := f.addGate()
	f.declare("one")
	f.judge(gate, 0)
	f.edit(func(r store.Reader) (store.Edit, error) {
		triggered := gate.Copy()
		triggered.Head().Triggers++
		change, err := Forget(r, gate)
		return store.Edit{Put: []api.Object{triggered}, Rollout: change}, err
	})
	f.judge(gate, 1)
	f.equal(api.ReasonEvaluating, f.declare("one").Progress(f.gates).Reason)
}

func TestAnUndoHoldsUntilTheAgentIsEdited(t *testing.T) {
	f := setup(t)
	goBack := func(s *State) error { return s.GoBack("", "ops", time.Now()) }
	f.declare("one")
	if _, err := f.update(goBack); err == nil {
		t.Error("went back from the first revision")
	}
	f.declare("two")
	_, err := f.update(goBack)
	f.check(err)
	f.equal(api.ReasonUndone, f.declare("two").Progress(nil).Reason)
	f.equal("one", f.serving())

	f.declare("three")
	f.equal("three", f.serving())
}

func TestTheServingRevisionIsNotSentToAnotherProvider(t *testing.T) {
	f := setup(t)
	f.declare("one")
	f.addGate()
	f.model.Spec.Provider = api.ProviderAnthropic
	f.declare("one")
	f.equal(reasonProviderChanged, f.serving())
}

func TestTheHistoryIsBoundedAndKeepsWhatServes(t *testing.T) {
	f := setup(t)
	f.declare("serves")
	f.addGate()
	dropped := f.declare("dropped").Revisions[1].Blobs[0]
	var state *State
	for i := range keptRevisions {
		state = f.declare(fmt.Sprint("candidate ", i))
	}
	f.equal(keptRevisions, len(state.Revisions))
	f.equal("serves", f.serving())
	if _, err := f.store.Read(t.Context()).Content(dropped); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("reading the content of a dropped revision: %v", err)
	}
}
