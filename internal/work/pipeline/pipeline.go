// Package pipeline runs the steps of a Curing or a Lifecycle: which run, on what, and what their results are called.
//
// Resuming is running. [Execute] starts from the first step, and takes each result from the journal for as long as there is one.
// It knows no store and does nothing to the world itself: a [Run] brings both, so a replay, a dry
// run and an Eval are the same code.
package pipeline

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/base/expr"
	"leather/internal/work/retry"
)

const (
	// MaxElements is the longest list that a forEach takes.
	MaxElements = 100_000
	// MaxResultBytes is the most that the result of a step holds, with all its elements.
	MaxResultBytes = 16 << 20
)

var errTooLarge = retry.Permanent(fmt.Errorf("its result is larger than the limit of %d MiB", MaxResultBytes>>20))

// Run is one attempt at a list of steps.
type Run struct {
	// ID is the same for all attempts. Idempotency keys are made of it.
	ID    string
	Steps []api.Step
	// Scope holds the variables of the item, and state.
	Scope expr.Scope
	// Item returns the input of the first step.
	Item func() (Data, error)

	// Past is what earlier attempts journalled. Journal takes what follows, and may be nil.
	Past    []agent.Step
	Journal agent.Journal
	// Approve decides a step that needs approval, as [agent.Guards.Approve] does a call. Nil denies it.
	Approve func(context.Context, agent.Call) (agent.Decision, error)
	// Perform does a step that is not a set. [retry.Decide] says what its error means. It is called concurrently for a forEach.
	Perform func(context.Context, *Call) (Data, error)
	// Instead, if set, is asked first for a step that is not a set. A call that it answers is neither approved nor performed.
	Instead func(context.Context, *Call) (result Data, answered bool, err error)
	// Scrub removes secrets from text that is journalled. It may be nil.
	Scrub func(string) string
	// Watch, if set, is told of each entry of the journal as it is made. It is called by one goroutine at a time.
	Watch func(agent.Step)
	// Observe, if set, is called before each call that is done, and end after it. The call is done in the context that it returns.
	Observe func(context.Context, *Call) (_ context.Context, end func(error))
}

// Outcome is what a [Run] has come to.
type Outcome struct {
	// Output is the result of the last step that ran, and nil if none did.
	Output *Data
	// Scope is that of the outputs.
	Scope expr.Scope
	// Warnings are reasons to doubt the output.
	Warnings []string
	// BeganToWait says that a call has met an outage, and had not before.
	BeganToWait bool
	// Unsaved is the end of the journal, for the caller to store with the outcome. It is set after an error too.
	Unsaved []agent.Step
}

// execution is the state of one [Execute].
type execution struct {
	Run
	journal *journal
	scope   expr.Scope
	results map[string]any
	// last is the result of the last step that ran, or nil.
	last        *Data
	beganToWait atomic.Bool
	// unknown has the parts of the scope that a dry run cannot tell.
	unknown map[expr.Path]*Unknown
}

// Execute goes through the steps. An error names the step that it stopped at.
func Execute(ctx context.Context, run Run) (Outcome, error) {
	if run.Scrub == nil {
		run.Scrub = func(text string) string { return text }
	}
	x := &execution{Run: run, journal: newJournal(run), scope: maps.Clone(run.Scope), results: map[string]any{}}
	x.scope[api.ScopeSteps] = x.results
	var err error
	for i := range run.Steps {
		err = x.step(ctx, &run.Steps[i], run.Steps[i].Label(i))
		if err != nil {
			break
		}
	}
	return Outcome{
		Output: x.last, Scope: x.scope, Warnings: x.journal.warnings, Unsaved: x.journal.pending, BeganToWait: x.beganToWait.Load(),
	}, err
}

func (x *execution) step(ctx context.Context, step *api.Step, label string) error {
	call := &Call{ID: label, Step: step, Scope: x.scope}
	do := x.once
	if step.ForEach != "" {
		do = x.forEach
	}
	result, err := do(ctx, call)
	if err != nil || result == nil {
		return err
	}
	x.last = result
	x.guardUnknown(step, result)
	x.scope[api.ScopeOutput] = result.Value()
	if step.Name != "" {
		x.results[step.Name] = x.scope[api.ScopeOutput]
	}
	return nil
}

// once returns the result of a step or an element, from the journal if it is there. That is nil if it is skipped.
func (x *execution) once(ctx context.Context, call *Call) (*Data, error) {
	if result, ended := x.journal.outcomeOf(call.ID); ended {
		return result, nil
	}
	began := time.Now()
	wanted, err := call.Scope.Match(call.Step.When)
	if err != nil {
		return x.failed(ctx, call, inField("when", err))
	}
	if !wanted {
		x.journal.add(call.entry(agent.StepSkipped))
		return nil, nil
	}
	result, err := x.observed(ctx, call)
	if err == nil && len(result.Content) > MaxResultBytes {
		err = errTooLarge
	}
	if err != nil {
		return x.failed(ctx, call, err)
	}
	return x.journal.addResult(call, result, time.Since(began)), nil
}

// Follows reports whether a run that began on one list of steps can go on with another.
// The steps that it has come to must have kept their places, and a list that is partly done must be the same list.
func Follows(began, current []api.Step, past []agent.Step) bool {
	ended, reached := map[string]bool{}, map[string]bool{}
	for _, entry := range past {
		label := labelOf(entry.Name)
		reached[label] = true
		ended[label] = ended[label] || entry.Kind == agent.StepDone || entry.Kind == agent.StepSkipped
	}
	for i, was := range began {
		if !reached[was.Label(i)] {
			break
		}
		if !ended[was.Label(i)] {
			continue // Nothing of it is kept, so it may be anything now.
		}
		if i >= len(current) {
			return false
		}
		if now := current[i]; now.Name != was.Name || now.Action() != was.Action() || now.ForEach != was.ForEach {
			return false
		}
		if was.Name == "" && !keepsItsPlace(i, began, current) {
			return false
		}
	}
	return true
}

// keepsItsPlace tells whether a step that is known only by its number is still that step.
// One that differs has been corrected, unless steps have come or gone or it now stands elsewhere.
func keepsItsPlace(index int, began, current []api.Step) bool {
	was, _ := json.Marshal(began[index]) // A step always encodes.
	isSame := func(step api.Step) bool {
		now, _ := json.Marshal(step)
		return bytes.Equal(now, was)
	}
	return isSame(current[index]) || len(current) == len(began) && !slices.ContainsFunc(current, isSame)
}
