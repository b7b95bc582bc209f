package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"leather/internal/agent"
	"leather/internal/base/expr"
	"leather/internal/work/retry"
)

// Replay executes a run again with no journal to skip by, and answers each call as run.Past says that it was answered.
// replayAgent returns the answer of an agent's run from that one's own journal.
// The error is an [*agent.Divergence] if the steps no longer come to what they did, and otherwise the one with which they failed.
func Replay(ctx context.Context, run Run, replayAgent func(ctx context.Context, run string) (string, error)) (Outcome, error) {
	r := &replay{past: run.Past, last: map[string]int{}, begun: map[string]bool{}, replayAgent: replayAgent}
	for i, entry := range run.Past {
		r.last[entry.Name] = i
		r.begun[entry.Name] = r.begun[entry.Name] || entry.Kind == agent.StepBegin
	}
	// One element at a time, so that the first divergence is the one that is reported.
	run.Steps = InOrder(run.Steps)
	run.Past, run.Journal, run.Perform, run.Watch = nil, nil, r.perform, r.compare
	run.Approve, run.Instead = ApproveAll, r.instead
	outcome, err := Execute(ctx, run)
	if r.diverged != nil {
		return outcome, r.diverged
	}
	return outcome, err
}

// ScopeOf returns the scope of the call that [CallOf] finds, or nil.
func ScopeOf(ctx context.Context, run Run, id string) expr.Scope {
	if call := CallOf(ctx, run, id); call != nil {
		return call.Scope
	}
	return nil
}

// CallOf returns a call as run.Past tells that it was made, or nil if the steps do not come to it. Nothing is done.
func CallOf(ctx context.Context, run Run, id string) (found *Call) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	run.Past = slices.DeleteFunc(slices.Clone(run.Past), func(e agent.Step) bool { return e.Name == id || e.Name == labelOf(id) })
	run.Steps, run.Journal, run.Approve = InOrder(run.Steps), nil, ApproveAll
	run.Instead = func(_ context.Context, call *Call) (Data, bool, error) {
		if call.ID != id {
			return Data{}, true, nil // It is an element that had not ended.
		}
		found = call
		stop()
		return Data{}, true, ctx.Err()
	}
	_, _ = Execute(ctx, run) // Its error is the one that stops it at the call.
	return found
}

type replay struct {
	past []agent.Step
	// last has the index of each call's last entry.
	last        map[string]int
	begun       map[string]bool
	replayAgent func(ctx context.Context, run string) (string, error)
	diverged    error
}

func (r *replay) diverge(index int, format string, args ...any) error {
	if r.diverged == nil {
		r.diverged = &agent.Divergence{Step: index + 1, Reason: fmt.Sprintf(format, args...)}
	}
	return r.diverged
}

// instead answers the calls that a dry run has ended without beginning them.
func (r *replay) instead(_ context.Context, call *Call) (_ Data, answered bool, _ error) {
	i, known := r.last[call.ID]
	if !known || r.begun[call.ID] {
		return Data{}, false, nil
	}
	was := r.past[i]
	if was.Kind == agent.StepSkipped && was.Error != "" {
		return Data{}, true, &Unknown{Step: call.Label()}
	}
	return ResultOf(was), was.Kind == agent.StepDone && was.Error == "", nil
}

func (r *replay) perform(ctx context.Context, call *Call) (Data, error) {
	i, known := r.last[call.ID]
	if !known {
		return Data{}, r.diverge(len(r.past), "the journal has nothing of step %s", call.ID)
	}
	was := r.past[i]
	switch {
	case was.Error != "":
		return Data{}, retry.Permanent(errors.New(was.Error))
	case was.Kind != agent.StepDone:
		return Data{}, r.diverge(i, "the journal has no result of step %s", call.ID)
	case was.Run == "":
		return ResultOf(was), nil
	}
	answer, err := r.replayAgent(ctx, was.Run)
	if err != nil {
		return Data{}, r.diverge(i, "step %s, in %s: %v", call.ID, was.Run, err)
	}
	return Data{Content: []byte(answer), Run: was.Run}, nil
}

// compare checks what the replay comes to against the journal.
func (r *replay) compare(now agent.Step) {
	i, known := r.last[now.Name]
	if !known || now.Kind != agent.StepDone && now.Kind != agent.StepSkipped {
		return
	}
	was := r.past[i]
	ended := was.Kind == agent.StepDone || was.Kind == agent.StepSkipped
	if ended && (was.Kind != now.Kind || was.Text != now.Text) {
		_ = r.diverge(i, "step %s gave %.200q, and now gives %.200q", now.Name, was.Text, now.Text)
	}
}
