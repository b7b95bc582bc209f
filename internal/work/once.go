package work

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/models"
	"leather/store"
)

// Once is a run that a command starts and waits for.
type Once struct {
	Definition *agent.Definition
	// Lifecycle, which may be nil, gives the outputs.
	Lifecycle *api.Lifecycle
	Message   string
	Vars      map[string]string
	// Stdin, unless empty, is read as a hide is.
	Stdin string
	// Chat and Stream are [agent.Task.Chat] and [agent.Observer.OnText].
	Chat   *agent.Chat
	Stream func(soFar string)
	// Ask decides a call that needs approval, and says who did. Nil denies it.
	Ask func(context.Context, agent.Call) (d agent.Decision, by string, err error)
	// Watch, if set, is told what the run and its subagents do, as [Options.Watch] is.
	Watch func(*api.Run, agent.Event)
	// Model replaces the pool's, if set.
	Model agent.Model
}

// RunOnce runs an agent now, with no retry, and records the run like any other.
// It then tries the run's deliveries; those that fail are logged and stay in the outbox for a server.
func (e *Engine) RunOnce(ctx context.Context, o Once) (Report, error) {
	def := o.Definition
	// The recipe is stored as JSON, and must come back the same.
	clean := func(text string) string { return strings.ToValidUTF8(e.Secrets.Scrub(text), "\uFFFD") }
	job := &Job{mode: firings, recipe: Recipe{Definition: def, Message: clean(o.Message), Vars: o.Vars, Chat: o.Chat, Stdin: clean(o.Stdin)}}
	if o.Lifecycle != nil {
		job.outputs, job.baseDir = o.Lifecycle.Spec.Output, o.Lifecycle.Origin.BaseDir
	}
	a := &attempt{Engine: e, job: job, recipe: job.recipe, ownOutbox: true, kin: kin{once: &o},
		run: &api.Run{Agent: def.Agent, Revision: def.Revision, Commit: def.Commit, Model: def.ModelRef}}
	a.run.Name = store.NewID("run")
	leave, err := e.Store.Attend(a.run.Name)
	if err != nil {
		return Report{}, err
	}
	defer leave()
	e.reap(ctx)
	if err := a.startOnce(ctx); err != nil {
		return Report{}, err
	}
	runCtx, release := a.track(ctx)
	defer release()
	e.chores.Ensure("cancellations", "", e.followCancellations)
	report := Report{Run: a.run, Definition: def, Started: time.Now()}
	report.Result, report.Err = a.execute(runCtx, func(req *agent.Request) {
		if req.Model = o.Model; o.Model == nil {
			req.Model = a.line(models.Caller{Interactive: true})
		}
		if req.Observer.OnText = o.Stream; o.Ask != nil {
			req.Guards.Approve = func(ctx context.Context, c agent.Call) (agent.Decision, error) { return a.ask(ctx, o, c) }
		}
	})
	report.Elapsed = time.Since(report.Started)
	if err := e.Store.Update(context.WithoutCancel(ctx), a.outcomeOnce(report, runCtx.Err() != nil)); err != nil {
		return report, err
	}
	if e.Report != nil {
		e.Report(report)
	}
	a.tryDeliveries(ctx)
	return report, report.Err
}

// Close ends an engine that was never started.
func (e *Engine) Close() {
	e.cancelRuns(errStopping)
	e.chores.Close()
}

func (a *attempt) startOnce(ctx context.Context) error {
	recipe, err := a.recipe.blob()
	if err != nil {
		return err
	}
	return a.Store.Update(ctx, func(tx *store.Tx) error {
		spent, err := Spent(tx.Reader, a.Catalog, a.run.Agent, a.run.Model, tx.Now())
		if spent != nil {
			return errors.New(spent.Message)
		}
		return errors.Join(err, tx.StartRun(a.run, recipe))
	})
}

func (a *attempt) ask(ctx context.Context, o Once, call agent.Call) (agent.Decision, error) {
	decision, by, err := o.Ask(ctx, call)
	if err != nil {
		return decision, err
	}
	state, approval := api.ApprovalDenied, a.approvalOf(call)
	if decision.Approved {
		state = api.ApprovalApproved
	}
	return decision, a.Store.Update(ctx, func(tx *store.Tx) error {
		return errors.Join(tx.AddApproval(approval), tx.Decide(approval.Name, state, decision.Reason, by))
	})
}

func (a *attempt) outcomeOnce(r Report, interrupted bool) func(*store.Tx) error {
	if r.Err == nil {
		return a.success(r.Result)
	}
	why := a.Secrets.Scrub(r.Err.Error())
	a.run.Attempts++
	return func(tx *store.Tx) error {
		if interrupted {
			_, err := a.record(tx, api.Cancelled, "interrupted")
			return err
		}
		if ok, err := a.record(tx, api.Failed, why); !ok {
			return err
		}
		return a.deliverFailure(tx, why)
	}
}

func (a *attempt) tryDeliveries(ctx context.Context) {
	c := &courier{Engine: a.Engine}
	for _, queue := range a.deliveries {
		items, err := a.Store.Read(ctx).Waiting(queue, math.MaxInt32)
		for i := 0; err == nil && i < len(items); i++ {
			if _, err = c.carry(ctx, items[i]); err == nil {
				err = a.Store.Update(ctx, func(tx *store.Tx) error { return tx.Remove(items[i]) })
			} else {
				items[i].Attempts, items[i].Error, items[i].NotBefore = 1, a.Secrets.Scrub(err.Error()), time.Time{}
				err = errors.Join(err, a.Store.Update(ctx, func(tx *store.Tx) error { return tx.Release(items[i]) }))
			}
		}
		if err != nil {
			a.Log.Warn("delivery failed", "agent", a.recipe.Definition.Name,
				"error", fmt.Sprintf("%v; it stays in the outbox for leather serve", err))
		}
	}
}
