package step

import (
	"context"
	"log/slog"
	"slices"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/work/retry"
	"leather/store"
)

// journal keeps an attempt's steps in the store.
type journal struct {
	// ctx is the attempt's, without the run's deadline, so that a full disk is waited out.
	ctx     context.Context
	store   *store.Store
	log     *slog.Logger
	attempt *Attempt
	bill    *bill
	// diedInTool says that the last attempt ended during a tool call.
	diedInTool bool
	// stalled is set once the store has held the run up, so that a timeout is not the run's fault.
	stalled bool
}

func newJournal(ctx context.Context, st *store.Store, log *slog.Logger, a *Attempt, bill *bill, past []agent.Step) *journal {
	diedInTool := len(past) > 0 && past[len(past)-1].Kind == agent.StepStart
	return &journal{ctx: ctx, store: st, log: log, attempt: a, bill: bill, diedInTool: diedInTool}
}

// isProgress reports whether a step shows that the run has got past whatever it died on.
// After a death in a tool call a reply does not, as it may only ask for the same call again.
func (j *journal) isProgress(s agent.Step) bool {
	if s.Kind == agent.StepDone {
		return true
	}
	if s.Kind == agent.StepResult {
		return s.Duration > 0
	}
	return s.Reply != nil && !j.diedInTool
}

// Append implements [agent.Journal]. What the steps cost is counted in the same commit.
func (j *journal) Append(_ context.Context, steps ...agent.Step) error {
	a := j.attempt
	charged := *a.Run
	progress, err := j.bill.charge(&charged, steps)
	if err != nil {
		return err
	}
	progress.ClearCrashes = len(a.Items) > 0 && a.Items[0].Crashes > 0 && slices.ContainsFunc(steps, j.isProgress)
	cancelled, err := j.record(&charged, progress)
	if err != nil {
		return err
	}
	if progress.ClearCrashes {
		for _, it := range a.Items {
			it.Crashes = 0
		}
	}
	if cancelled {
		a.Cancel(ErrCancelled) // At once, so that the call that these steps announce is not made.
	}
	if charged.Usage != a.Run.Usage {
		a.Run.Model, a.Run.Usage, a.Run.Cost = charged.Model, charged.Usage, charged.Cost
		j.bill.stored(charged.Model)
	}
	return nil
}

func (j *journal) record(run *api.Run, progress store.Progress) (cancelled bool, err error) {
	write := func(ctx context.Context) error {
		err := j.store.Record(ctx, run, progress, &cancelled)
		j.stalled = j.stalled || err != nil
		return err
	}
	err = Persist(j.ctx, j.store, j.log, j.attempt, "a run's journal", write)
	return cancelled, err
}

// Persist makes a write. A server waits for the store to take it, and a command tries once.
func Persist(
	ctx context.Context, st *store.Store, log *slog.Logger, a *Attempt, what string, write func(context.Context) error,
) error {
	if a.Terminal != nil {
		return write(context.WithoutCancel(ctx))
	}
	return retry.Persist(ctx, st, log, what, write)
}
