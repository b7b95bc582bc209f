package work

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"leather/api"
	"leather/internal/agent/models"
	"leather/internal/base/secret"
	"leather/internal/work/retry"
	"leather/internal/work/schedule"
	"leather/internal/work/step"
	"leather/store"
)

// outcome is how an attempt has ended.
type outcome struct {
	job     *Job
	attempt *step.Attempt
	started time.Time
	elapsed time.Duration
	result  step.Result
	err     error
	// products follow from the result, if there is one.
	products products
	// canaries count it for the rollouts that its items are part of.
	canaries []store.RolloutFunc
	// decision says what follows, and settlement is that as it is stored.
	decision   retry.Decision
	settlement store.Settlement
	settled    store.Settled
}

// enqueued returns the items that the outcome has added to queues.
func (o *outcome) enqueued() []api.Item {
	if o.settled.Cancelled {
		return nil
	}
	items := o.settlement.Effects.Enqueue
	if o.settled.Changed {
		items = append(items, o.settlement.OnChange.Effects.Enqueue...)
	}
	return items
}

// settler turns outcomes into what is stored.
type settler struct {
	store     *store.Store
	log       *slog.Logger
	secrets   *secret.Resolver
	models    *models.Pool
	targets   outputTargets
	announcer announcer
}

// conclude works out what follows from an attempt.
// An output that cannot be filled in fails the run, whose journal keeps the answer.
func (s *settler) conclude(ctx context.Context, o *outcome) {
	if o.err == nil {
		ctx = context.WithoutCancel(ctx) // The work is done, so a stop changes nothing now.
		o.products, o.err = s.newOutputs(o.job, o.attempt).ofAnswer(ctx, s.store.Read(ctx), o.result)
		o.err = retry.PermanentUnlessOutage(o.err)
	}
	o.elapsed = o.attempt.Latency(ctx, s.store, o.attempt.Run.Name, o.started)
	o.decision = o.attempt.Decide(ctx, o.err, o.job.maxAttempts)
}

// settle stores an outcome in one commit.
func (s *settler) settle(ctx context.Context, o *outcome) (err error) {
	o.settlement = s.settlement(o)
	write := func(ctx context.Context) error { return s.store.Settle(ctx, o.settlement, &o.settled) }
	err = step.Persist(ctx, s.store, s.log, o.attempt, "a run's outcome", write)
	if err == nil && o.settled.Cancelled {
		o.attempt.Run.Phase = api.Cancelled
	}
	return err
}

func (s *settler) settlement(o *outcome) store.Settlement {
	run := o.attempt.Run
	to := store.Settlement{Run: run, Items: o.attempt.Items, Progress: o.result.Unsaved, Rollouts: o.canaries}
	if o.attempt.Terminal != nil {
		to.Items = nil // Those of a command are in no queue.
	}
	run.Error = ""
	if o.err != nil {
		run.Error = s.secrets.Scrub(o.err.Error())
	}
	if o.decision.SpendsAttempt() {
		run.Attempts++
	}
	switch o.decision.Action {
	case retry.Finish:
		s.finish(&to, o)
	case retry.Park:
		park(&to, o)
	case retry.Interrupt, retry.Wait:
		s.wait(&to, o)
	case retry.Restart:
		run.Phase, to.Disposition = api.Failed, store.Release
		if o.job.mode == batches {
			to.RefundCredit = schedule.CreditKey(o.job.owner.Name) // The new run must not wait for another firing.
		}
	case retry.Retry:
		tryAgain(&to, o)
	case retry.GiveUp:
		run.Phase = api.Failed
		countAttempt(to.Items, run)
		s.giveUp(&to, s.newOutputs(o.job, o.attempt), run.Error)
	}
	if o.job.messages != nil {
		o.job.messages.reply(&to, o.result)
	}
	return to
}

func (s *settler) newOutputs(job *Job, a *step.Attempt) outputs {
	return outputs{targets: s.targets, job: job, attempt: a, now: s.store.Now()}
}

func (s *settler) finish(to *store.Settlement, o *outcome) {
	to.Run.Phase, to.Disposition = api.Succeeded, store.Remove
	to.Effects, to.OnChange, to.Run.Artifact = o.products.effects, o.products.onChange, o.products.artifact
	about := o.job.owner
	if about.Name == "" {
		about = api.Ref{Kind: api.KindAgent, Name: to.Run.Agent}
	}
	for _, warning := range o.result.Warnings {
		to.Effects.AddWarning(about, "RunWarning", to.Run.Name+": "+warning)
	}
}

func park(to *store.Settlement, o *outcome) {
	parked, _ := errors.AsType[*step.ParkedError](o.err) // The approvers of package step return no other ErrParked.
	approval := *parked.Approval
	approval.Name = store.NewID("approval")
	to.Run.Phase = api.Parked
	to.Run.Error = fmt.Sprintf("%s waits for leather approve %s", approval.Subject(), approval.Name)
	to.Disposition, to.Approval = store.Park, &approval
	to.Effects.AddEvent(o.job.owner, "ApprovalNeeded", to.Run.Name+": "+to.Run.Error)
}

// wait hands the items back without spending an attempt.
func (s *settler) wait(to *store.Settlement, o *outcome) {
	if o.attempt.Terminal != nil {
		// Nothing would resume a command's run.
		to.Run.Phase, to.Run.Error = api.Cancelled, "interrupted"
		to.Run.Attempts++
		return
	}
	to.Run.Phase, to.Disposition, to.Delay = api.Waiting, store.Release, o.decision.Pause
	if o.result.BeganToWait {
		to.Effects.AddWarning(o.job.owner, "StepWaiting", to.Run.Name+": "+to.Run.Error)
	}
	// While the job's own model is down its consumer takes nothing, so no pause is needed and the queue keeps its order.
	_, serving := o.job.servingModels(s.models)
	if !serving && !o.decision.OwnPause || errors.Is(o.err, step.ErrStopping) {
		to.Delay = 0
	}
	if o.decision.Suspect && !o.job.want.Serial {
		to.Disposition = store.MoveToBack // The others run before it can bring the server down again.
	}
}

func tryAgain(to *store.Settlement, o *outcome) {
	to.Run.Phase = api.Failed
	if o.decision.Resume {
		to.Run.Phase = api.Waiting
	}
	countAttempt(to.Items, to.Run)
	if o.job.mode == batches {
		to.Disposition = store.MoveToBack // It waits for a later firing.
		return
	}
	to.Disposition, to.Delay = store.Release, o.decision.Pause
}

func countAttempt(items []*store.Item, run *api.Run) {
	for _, it := range items {
		it.Attempts, it.Error = run.Attempts, run.Error
	}
}

// giveUp dead-letters the items. A firing or a message has no dead letter, as its run tells of it.
func (s *settler) giveUp(to *store.Settlement, out outputs, why string) {
	items := to.Items
	if out.attempt != nil {
		items = out.attempt.Items
	}
	input := step.InputOf(s.store.Read(context.Background()), out.job.recipe, items)
	out.addFailure(&to.Effects, input.Scope, why)
	owner := out.job.owner
	if len(to.Items) == 0 {
		return
	}
	if out.job.mode == firings || out.job.messages != nil {
		to.Disposition = store.Remove
		to.Effects.AddWarning(owner, "RunFailed", why)
		return
	}
	for _, it := range to.Items {
		it.Error = why
	}
	first := to.Items[0]
	to.Disposition, to.DeadQueue = store.DeadLetter, first.Queue+store.DeadSuffix
	to.Effects.AddWarning(owner, "DeadLetter", fmt.Sprintf("%s moved to %s: %s", first.ID, to.DeadQueue, why))
}
