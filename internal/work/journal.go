package work

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"leather/api"
	"leather/internal/agent"
	"leather/store"
)

// journal keeps an attempt's steps in the store.
type journal struct {
	*attempt
	// ctx is the attempt's, without the run's deadline: a full disk is waited out.
	ctx context.Context
	// cutOff says that the last attempt ended during a tool call.
	cutOff bool
}

func newJournal(ctx context.Context, a *attempt, past []agent.Step) *journal {
	return &journal{attempt: a, ctx: ctx, cutOff: len(past) > 0 && past[len(past)-1].Kind == agent.StepStart}
}

// isProgress reports whether a step shows that the run has got past whatever it died on.
// After a death in a tool call a reply does not, as it may only ask for the same call again.
func (j *journal) isProgress(s agent.Step) bool {
	if s.Kind == agent.StepResult {
		return s.Duration > 0
	}
	return s.Reply != nil && !j.cutOff
}

// Append implements [agent.Journal]. What the steps cost is counted in the same transaction.
func (j *journal) Append(_ context.Context, steps ...agent.Step) error {
	run := *j.run
	encoded, err := j.encode(&run, steps)
	if err != nil {
		return err
	}
	acquit := len(j.items) > 0 && j.items[0].Crashes > 0 && slices.ContainsFunc(steps, j.isProgress)
	write := func(tx *store.Tx) error {
		if err := errors.Join(tx.AppendSteps(run.Name, encoded...), tx.UpdateRun(&run)); err != nil || !acquit {
			return err
		}
		return tx.Acquit(run.Name)
	}
	err = j.Store.Update(context.WithoutCancel(j.ctx), write)
	if err != nil && !j.ownOutbox {
		j.stalled = true
		err = j.persistAfter(j.ctx, err, "a run's journal", write)
	}
	if err != nil {
		return err
	}
	if acquit {
		for _, it := range j.items {
			it.Crashes = 0
		}
	}
	if run.Phase == api.Cancelled {
		j.stop(errCancelled) // now, so that the call that these steps announce is not made
	}
	if run.Usage != j.run.Usage {
		j.run.Model, j.run.Usage, j.run.Cost = run.Model, run.Usage, run.Cost
		j.tell()
	}
	return nil
}

// encode returns steps as they are stored, and charges run for them.
func (a *attempt) encode(run *api.Run, steps []agent.Step) (encoded []json.RawMessage, err error) {
	encoded = make([]json.RawMessage, len(steps))
	for i, step := range steps {
		if encoded[i], err = json.Marshal(step); err != nil {
			return nil, err
		}
		if step.Reply != nil {
			a.charge(run, step.Usage())
		}
	}
	return encoded, nil
}
