package pipeline

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/tools"
	"leather/internal/base/backoff"
	"leather/internal/base/textx"
	"leather/internal/work/retry"
)

// journalledPlanBytes is how much of a plan its entry in the journal shows.
const journalledPlanBytes = 8 << 10

var outageBackoff = backoff.Exponential{Base: time.Second, Max: 5 * time.Minute}

// Outage says that what a step calls is away for now. The run waits, and spends no attempt.
type Outage struct {
	Err error
	// RetryAfter is how long the service has asked to be left alone, or 0.
	RetryAfter time.Duration
}

func (o *Outage) Error() string { return o.Err.Error() }

// NeedsApproval is what [Run.Perform] returns, before it has done anything, for a call that must be approved although its step
// does not say so. It is then called again with [Call.Approved] set.
type NeedsApproval struct{ Risk string }

func (n *NeedsApproval) Error() string { return "it needs approval: " + n.Risk }

// observed is [execution.perform] under [Run.Observe].
func (x *execution) observed(ctx context.Context, call *Call) (Data, error) {
	if x.Observe == nil {
		return x.perform(ctx, call)
	}
	ctx, end := x.Observe(ctx, call)
	result, err := x.perform(ctx, call)
	end(err)
	return result, err
}

// perform does a call that the journal has no result for.
func (x *execution) perform(ctx context.Context, call *Call) (Data, error) {
	if err := context.Cause(ctx); err != nil {
		return Data{}, err
	}
	call.Key = Key(x.ID, call.ID)
	x.setInput(call)
	if x.Instead != nil && call.Step.Action() != api.ActionSet {
		if result, answered, err := x.Instead(ctx, call); answered {
			return result, err
		}
	}
	if call.Step.Approve {
		if err := x.approve(ctx, call, ""); err != nil {
			return Data{}, err
		}
	}
	if call.Step.Action() == api.ActionSet {
		return call.set()
	}
	result, err := x.start(ctx, call)
	risky, asks := errors.AsType[*NeedsApproval](err)
	if !asks {
		return result, err
	}
	x.journal.addWait(call, err)
	if err := x.approve(ctx, call, risky.Risk); err != nil {
		return Data{}, err
	}
	return x.start(ctx, call)
}

// start makes all that has happened so far durable, with the fact that the call begins, and then has it done.
func (x *execution) start(ctx context.Context, call *Call) (Data, error) {
	plan, err := call.Plan(ctx, call.Step.Input != "")
	if err != nil {
		return Data{}, err
	}
	entry := call.entry(agent.StepBegin)
	entry.Approved = call.Approved
	if !x.journal.progressOf(call.ID).waiting() {
		entry.Text = textx.Excerpt(string(plan.JSON()), journalledPlanBytes)
	}
	x.journal.add(entry)
	if err := x.journal.flush(ctx); err != nil {
		return Data{}, err
	}
	return x.Perform(ctx, call)
}

// approve asks a person. A decision holds for one plan and one sending of it, so a call that was
// cut off or has failed asks again.
func (x *execution) approve(ctx context.Context, call *Call, risk string) error {
	plan, err := call.Plan(ctx, true)
	if err != nil {
		return err
	}
	decision := agent.Decision{Reason: "there is nobody to ask"}
	if x.Approve != nil {
		if err := x.journal.flush(ctx); err != nil {
			return err
		}
		shown := plan.JSON()
		sendings := x.journal.progressOf(call.ID).sendings(call.Step.Action())
		decision, err = x.Approve(ctx, agent.Call{
			Key:  fmt.Sprintf("%s#%d#%.8x", call.ID, sendings, sha256.Sum256(shown)),
			Tool: api.StepPrefix + call.ID, Arguments: shown, Risk: risk, Timeout: tools.DefaultApprovalTimeout,
		})
		if err != nil {
			return err
		}
	}
	if !decision.Approved {
		return retry.Permanent(fmt.Errorf("it was not approved: %s", cmp.Or(decision.Reason, "no reason was given")))
	}
	call.Approved = true
	return nil
}

// ApproveAll is [Run.Approve] where nothing reaches the world.
func ApproveAll(context.Context, agent.Call) (agent.Decision, error) {
	return agent.Decision{Approved: true}, nil
}

// failed journals an error. It returns the result that stands for it, if the step may go on.
func (x *execution) failed(ctx context.Context, call *Call, err error) (*Data, error) {
	if unknown, ok := errors.AsType[*Unknown](err); ok {
		return x.journal.addUnknown(call, unknown), nil
	}
	if outage, ok := errors.AsType[*Outage](err); ok && ctx.Err() == nil {
		err = x.waitOut(call, outage)
	}
	action := retry.Decide(retry.Attempt{Err: err, Interrupted: ctx.Err() != nil, Max: 1}).Action
	if action == retry.GiveUp && call.Step.OnError == api.OnErrorContinue {
		return x.journal.addTolerated(call, err), nil
	}
	if action == retry.GiveUp {
		entry := call.entry(agent.StepFailed)
		entry.Error = err.Error()
		x.journal.add(entry)
	}
	return nil, fmt.Errorf("step %s: %w", call.ID, err)
}

// waitOut returns the error that makes the run wait. A step that may fail and has a timeout waits no longer than that.
func (x *execution) waitOut(call *Call, outage *Outage) error {
	before := x.journal.progressOf(call.ID)
	pause := max(outageBackoff.Pause(before.waitsInARow+1), outage.RetryAfter)
	waited := time.Duration(0)
	if before.waiting() {
		waited = time.Since(before.waitingSince)
	}
	if limit := call.Step.Timeout.Std(); call.Step.OnError == api.OnErrorContinue && limit > 0 && waited+pause > limit {
		return outage.Err
	}
	x.journal.addWait(call, outage)
	if !before.waiting() {
		x.beganToWait.Store(true)
	}
	return retry.PostponedFor(pause, outage.Err)
}
