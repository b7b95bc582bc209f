package work

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/llm"
	"leather/store"
)

const (
	longestRetryPause = 5 * time.Minute
	// outagePause keeps an item from spinning until the controllers have heard of the outage.
	outagePause = time.Second
)

// settle stores the outcome of an attempt in one transaction, and reports whether it counts as a job done.
// leased outlasts the attempt's ctx, but not its lease.
func (a *attempt) settle(ctx, leased context.Context, r *Report) (counts bool) {
	var outcome func(*store.Tx) error
	last, err := a.encode(a.run, r.Result.Last)
	r.Err = cmp.Or(r.Err, err)
	ended := false
	switch {
	case r.Err == nil:
		outcome, ended = a.success(r.Result, last...), true
	case errors.Is(r.Err, agent.ErrParked):
		outcome = a.park
	case ctx.Err() != nil || a.stalled || agent.IsOutage(r.Err):
		outcome = func(tx *store.Tx) error { return a.wait(tx, r.Err) }
	case errors.As(r.Err, new(*agent.Divergence)):
		// The journal was written by another release. That is no fault of the item, which starts again.
		outcome = func(tx *store.Tx) error { return a.retry(tx, r.Err.Error(), false) }
	default:
		outcome, ended = a.failure(r), true
	}
	if err := a.persist(leased, "a run's outcome", outcome); err != nil {
		return false // the items are taken back, or have been, like those of a dead process
	}
	if ended && a.run.Phase != api.Cancelled {
		a.report(*r)
	} else if a.run.Phase == api.Parked {
		a.reportParked()
	}
	return a.run.Phase == api.Succeeded || ended && a.job.mode != hides
}

// record stores the run's new phase. If it has been cancelled meanwhile, its items go and ok is false.
func (a *attempt) record(tx *store.Tx, phase api.Phase, why string) (ok bool, err error) {
	a.run.Phase, a.run.Error = phase, why
	if err := tx.UpdateRun(a.run); err != nil {
		return false, err
	}
	if a.run.Phase == api.Cancelled {
		return false, tx.Remove(a.items...)
	}
	return true, nil
}

func (a *attempt) success(result agent.Result, last ...json.RawMessage) func(*store.Tx) error {
	answer := a.prepare(result)
	a.run.Attempts++
	return func(tx *store.Tx) error {
		if err := tx.AppendSteps(a.run.Name, last...); err != nil {
			return err
		}
		if answer.artifact != nil {
			a.run.Artifact = answer.artifact.Name
		}
		if ok, err := a.record(tx, api.Succeeded, ""); !ok {
			return err
		}
		if err := a.addWarnings(tx, result.Warnings); err != nil {
			return err
		}
		if err := a.deliver(tx, answer); err != nil {
			return err
		}
		return tx.Remove(a.items...)
	}
}

// addWarnings makes events of the reasons to doubt a run's answer.
func (a *attempt) addWarnings(tx *store.Tx, warnings []string) error {
	about := a.job.owner
	if about.Name == "" {
		about = api.Ref{Kind: api.KindAgent, Name: a.run.Agent}
	}
	for _, warning := range warnings {
		if err := tx.AddEvent(about, api.EventWarning, "RunWarning", a.run.Name+": "+warning); err != nil {
			return err
		}
	}
	return nil
}

func (a *attempt) park(tx *store.Tx) error {
	if a.asks.Name == "" {
		a.asks.Name = store.NewID("approval")
	}
	why := fmt.Sprintf("its call of %s waits for leather approve %s", a.asks.Tool, a.asks.Name)
	if ok, err := a.record(tx, api.Parked, why); !ok {
		return err
	}
	a.asks.CreationTimestamp = tx.Now() // not that of a failed try, which a watch has passed
	return errors.Join(tx.AddApproval(a.asks), tx.Park(a.items...),
		tx.AddEvent(a.job.owner, api.EventNormal, "ApprovalNeeded", a.run.Name+": "+why))
}

// wait hands the items back without spending an attempt.
func (a *attempt) wait(tx *store.Tx, cause error) error {
	if ok, err := a.record(tx, api.Waiting, a.Secrets.Scrub(cause.Error())); !ok {
		return err
	}
	// While the job's own model is down its consumer takes nothing, and the queue keeps its order.
	def := a.job.recipe.Definition
	serving, _ := a.Models.Serving(def.ModelRef, def.Model)
	held := serving == "" || errors.Is(cause, errStopping)
	pause := outagePause
	down, _ := errors.AsType[*llm.OutageError](cause)
	if down != nil && down.Quota {
		pause = min(max(pause, down.RetryAfter), longestRetryPause)
	}
	for _, it := range a.items {
		if it.NotBefore = (time.Time{}); !held {
			it.NotBefore = tx.Now().Add(pause)
		}
	}
	if down != nil && down.Suspect && !a.job.want.Serial {
		return tx.Move(a.items[0].Queue, a.items...) // so that it does not knock the server over again before the others have run
	}
	return tx.Release(a.items...)
}

func (a *attempt) failure(r *Report) func(*store.Tx) error {
	why := a.Secrets.Scrub(r.Err.Error())
	a.run.Attempts++
	for _, it := range a.items {
		it.Attempts, it.Error = a.run.Attempts, why
	}
	last := a.job.maxAttempts > 0 && a.run.Attempts >= a.job.maxAttempts ||
		agent.IsPermanent(r.Err) || errors.Is(r.Err, errHideMissing) || errors.Is(r.Err, store.ErrAltered)
	return func(tx *store.Tx) (err error) {
		if !last {
			return a.retry(tx, why, agent.Resumable(r.Err))
		}
		if ok, err := a.record(tx, api.Failed, why); !ok {
			return err
		}
		r.DeadLetter, err = a.bury(tx, a.job, a.items, why)
		return err
	}
}

func (a *attempt) retry(tx *store.Tx, why string, resume bool) error {
	phase := api.Failed
	if resume {
		phase = api.Waiting
	}
	if ok, err := a.record(tx, phase, why); !ok {
		return err
	}
	if a.job.mode == batches {
		return tx.Move(a.items[0].Queue, a.items...) // to wait for a later firing
	}
	for _, it := range a.items {
		it.NotBefore = tx.Now().Add(backoff(a.run.Attempts, longestRetryPause))
	}
	return tx.Release(a.items...)
}

// bury gives up on items, and returns their dead-letter queue. A firing has none: its run tells of it.
func (e *Engine) bury(tx *store.Tx, job *Job, items []*store.Item, why string) (queue string, err error) {
	if err := (&attempt{Engine: e, job: job}).deliverFailure(tx, why); err != nil {
		return "", err
	}
	if job.mode == firings {
		return "", errors.Join(tx.Remove(items...), tx.AddEvent(job.owner, api.EventWarning, "RunFailed", why))
	}
	for _, it := range items {
		it.Error = why
	}
	queue = items[0].Queue + store.DeadSuffix
	return queue, errors.Join(tx.DeadLetter(queue, items...),
		tx.AddEvent(job.owner, api.EventWarning, "DeadLetter", fmt.Sprintf("%s moved to %s: %s", items[0].ID, queue, why)))
}
