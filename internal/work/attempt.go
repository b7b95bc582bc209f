package work

import (
	"context"
	"errors"
	"fmt"
	"time"

	"leather/api"
	"leather/internal/work/budget"
	"leather/internal/work/retry"
	"leather/internal/work/step"
	"leather/store"
)

// maxCrashes is how often the process may die on an item, with no progress in between.
const maxCrashes = 5

// runner makes attempts at runs.
type runner struct {
	store    *store.Store
	catalog  api.Catalog
	step     step.Step
	agents   *step.Agent
	inFlight *step.InFlight
	settler  *settler
	budgets  *budget.Budgets
}

// attempt takes a leased run to its outcome, and stores that. It reports whether that counts as a job done.
func (r *runner) attempt(parent context.Context, c *claim, lease *store.Lease) (done bool) {
	job, run := c.job, lease.Run
	leased, unbind := c.term.Bind(parent)
	defer unbind()
	ctx, cancel, release := r.inFlight.Track(leased, run.Name, c.epoch)
	defer release()
	a := &step.Attempt{
		Run: run, Owner: job.owner, Items: lease.Items, Inputs: lease.Inputs, Origin: lease.Origin,
		Recipe: job.recipeFor(lease.Items[0]), Timeout: job.timeout, Priority: job.priority, MaxAttempts: job.maxAttempts,
		Reopened: lease.Reopened, Cancel: cancel,
	}
	if c.term.ID != "" {
		a.Confirm = c.term.Confirm
	}
	a.FeedEvent = r.settler.announcer.started(job, lease.Items[0])
	r.countersMoved(a)
	defer r.countersMoved(a)

	o := &outcome{job: job, attempt: a, started: time.Now()}
	o.err = r.prepare(ctx, job, a, lease.Resumed)
	// Words that a canary has streamed could not be taken back if it failed.
	if job.messages != nil && !a.OnCandidate() {
		defer job.messages.stream(ctx, r.store, r.settler.secrets, a)()
	}
	if o.err == nil {
		o.result, o.err = r.step.Run(ctx, a)
	}
	if lease.Reopened && !a.Recipe.Definition.HasSteps() {
		o.err = afterReopening(o.err)
	}
	r.settler.conclude(ctx, o)
	r.reviewCanaries(ctx, o)
	// The lease outlasts the attempt's context, which a cancellation ends.
	err := r.settler.settle(leased, o)
	if err != nil {
		return false // The items are taken back, or have been, like those of a dead process.
	}
	r.settler.announcer.settled(o)
	return run.Phase == api.Succeeded || o.decision.SpendsAttempt() && job.mode != hides
}

func (r *runner) countersMoved(a *step.Attempt) {
	r.budgets.Counted(a.Owner)
	r.budgets.Charged(a.Run.Agent, a.Run.Model)
}

// prepare returns why a run must not go on, or gives one that is resumed the recipe that it began with.
func (r *runner) prepare(ctx context.Context, job *Job, a *step.Attempt, resumed bool) error {
	if crashes := a.Items[0].Crashes; crashes >= maxCrashes {
		return retry.Permanent(fmt.Errorf("the server died %d times while working on it", crashes))
	}
	// The recipe for a message, and one that has sides, is made when it is claimed.
	if !resumed && job.messages == nil && !job.recipe.Definition.HasCanary() {
		return nil
	}
	stored := r.store.Read(context.WithoutCancel(ctx))
	recipe, err := step.ReadRecipe(stored, a.Run.Name)
	if err == nil {
		a.Origin, err = stored.Origin(a.Run.Name)
	}
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, step.ErrBadRecipe) {
		return retry.StartAgain(err.Error())
	}
	if err != nil {
		return retry.Postponed(err) // A read that fails for now must not cost the run its journal.
	}
	a.Recipe, a.Current = recipe, job.recipe.Definition
	if gone := missingFor(r.catalog, a.Run, recipe, job.owner, a.Current.Agent); gone != (api.Ref{}) {
		return retry.StartAgain(gone.String() + " was deleted; its item starts again on the current revision")
	}
	if a.Run.Owner == job.owner || r.catalog.Get(a.Run.Owner) != nil {
		return nil
	}
	// Its owner has been renamed.
	if err := r.store.AdoptRun(ctx, a.Run.Name, job.owner); err != nil {
		return retry.Postponed(err)
	}
	a.Run.Owner = job.owner
	return nil
}
