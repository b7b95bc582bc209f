package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/base/textx"
	"leather/llm"
	"leather/mcp"
)

const (
	replayNotice   = "[replay: identical call completed earlier this run; result repeated below]\n"
	unknownOutcome = "the call was interrupted and its outcome is unknown: it may or may not have taken effect"
	// maxIdleRepeats is how often a call that brings nothing new can be repeated before the run is stopped.
	maxIdleRepeats = 5
	// loopingCalls is how many such calls mark a turn that has used up its rounds as a loop.
	loopingCalls = 4
)

// call answers one tool call. A result longer than limit bytes is paged.
func (r *run) call(t *turn, call llm.ToolCall, limit int) error {
	r.box.calls++
	args := textx.CanonicalJSON(call.Arguments)
	key := call.Name + " " + args
	delivered, paging := r.shelf.delivered, r.isPaging(t, call.Name) && call.Malformed == ""
	var step *Step
	if paging {
		step = r.page(call)
	} else {
		var err error
		if step, err = r.settle(t, call, key); err != nil {
			return err
		}
	}
	r.record().ToolCalls = append(r.record().ToolCalls, ToolRecord{
		Name: call.Name, Args: args, Content: step.Text, Error: step.Error, Replayed: step.Replayed, Duration: step.Duration.Std(),
		Invalid: call.Malformed != "" || step.Error != "" && !paging && !r.box.offered.has(call.Name),
	})

	m := llm.Message{Role: llm.ToolResult, ToolCallID: call.ID, IsError: step.Error != ""}
	progress := false
	switch {
	case m.IsError:
		m.Content = "error: " + clip(step.Error, limit)
	case paging:
		m.Content, progress = step.Text, r.shelf.delivered > delivered
	case step.Replayed:
		m.Content = replayNotice + r.paginate(call.Name, step.Text, limit)
	default:
		m.Content, progress = r.paginate(call.Name, step.Text, limit), true
		r.box.done[key] = outcome{count: r.box.done[key].count + 1, last: step.Text, at: len(r.box.made)}
		r.extract(call.Name, step.Text)
		r.checkRedacted("the result of "+call.Name, []byte(step.Text))
	}
	r.talk.add(m, r.turns)

	if progress || t.repeats == nil {
		t.repeats = map[string]int{}
	}
	if t.repeats[key+step.Error]++; t.repeats[key+step.Error] > maxIdleRepeats {
		return permanentf("stopped: the model repeated the same call to %s %d times without progress", call.Name, maxIdleRepeats)
	}
	return nil
}

// page serves a paging tool. That has no effect on the world, so every attempt does it anew.
func (r *run) page(call llm.ToolCall) *Step {
	r.announce(call)
	text, err := r.turnPage(call)
	step := r.outcome(call, text, err)
	r.report(step)
	r.journal.note(*step)
	return step
}

func (r *run) outcome(call llm.ToolCall, text string, err error) *Step {
	step := &Step{Kind: StepResult, Name: call.Name, CallID: call.ID}
	if err != nil {
		step.Error = cmp.Or(r.clean(err.Error()), "the tool failed")
	} else {
		step.Text = r.clean(text)
	}
	return step
}

func (r *run) announce(call llm.ToolCall) {
	r.log(slog.LevelInfo, "executing tool", "tool", call.Name)
	r.observe(Event{Kind: EventToolCall, Name: call.Name, CallID: call.ID, Text: string(call.Arguments)})
}

func (r *run) report(s *Step) {
	if s.Error != "" {
		r.log(slog.LevelError, "tool execution failed", "tool", s.Name, "error", s.Error)
	}
	r.observe(Event{Kind: EventToolResult, Name: s.Name, Text: s.Text, Error: s.Error, Replayed: s.Replayed, Duration: s.Duration.Std()})
}

// earlier is how far earlier attempts got with a call.
type earlier struct {
	approval *Step
	// sent counts the times that it may have reached the tool.
	sent int
}

// settle returns a call's result, from the journal or else by making the call.
func (r *run) settle(t *turn, call llm.ToolCall, key string) (*Step, error) {
	var before earlier
	for {
		step, err := r.journal.recall(StepResult, StepApproval, StepStart, StepUnsent)
		if err != nil {
			return nil, err
		}
		if step == nil {
			break
		}
		switch step.Kind {
		case StepResult:
			if before.sent > 0 {
				r.box.made = append(r.box.made, call.Name)
			}
			return step, nil
		case StepApproval:
			before.approval = step
		case StepStart:
			before.sent++
		case StepUnsent:
			before.sent--
		}
	}
	step, err := r.decide(t, call, key, before)
	if err != nil {
		return nil, err
	}
	if before.sent > 0 || step.Duration > 0 {
		r.box.made = append(r.box.made, call.Name)
	}
	r.report(step)
	r.journal.keep(*step)
	return step, nil
}

// decide runs a call if policy lets it. The error is one that ends the attempt.
func (r *run) decide(t *turn, call llm.ToolCall, key string, before earlier) (*Step, error) {
	set, err := r.bind(t.scope)
	if err != nil {
		return nil, err
	}
	tool, done := set.Find(call.Name), r.box.done[key]
	answer := func(step *Step) (*Step, error) {
		r.observe(Event{Kind: EventToolCall, Name: call.Name, CallID: call.ID, Unknown: tool == nil, Text: string(call.Arguments)})
		return step, nil
	}
	refuse := func(format string, args ...any) (*Step, error) {
		return answer(r.outcome(call, "", fmt.Errorf(format, args...)))
	}
	switch {
	case before.sent > 0 && (tool == nil || !tool.Idempotent):
		return refuse(unknownOutcome)
	case call.Malformed != "":
		return refuse("this call could not be read; make it again as a tool call whose arguments are a JSON object: %s", clip(call.Malformed, minClipBytes))
	case tool == nil:
		return refuse("tool %q is not available on this turn", call.Name)
	case r.box.replays(tool, done, set):
		step := r.outcome(call, done.last, nil)
		step.Replayed = true
		return answer(step)
	}
	if risk := tool.Risk(r.ctx, call.Arguments); (tool.NeedsApproval || risk != "") && before.approval == nil {
		if before.approval, err = r.approve(tool, call, risk); err != nil {
			return nil, err
		}
	}
	if a := before.approval; a != nil && !a.Approved {
		return refuse("the call was denied and did not run: %s", cmp.Or(a.Text, "no reason was given"))
	}
	return r.invoke(tool, call, before.approval != nil)
}

func (r *run) approve(tool *tools.Tool, call llm.ToolCall, risk string) (*Step, error) {
	decision := Decision{Reason: "it needs approval, and there is nobody to ask"}
	if r.guards.Approve != nil {
		if err := r.ready(); err != nil {
			return nil, err
		}
		resume := r.clock.pause()
		var err error
		decision, err = r.guards.Approve(r.ctx, Call{
			Key: strconv.Itoa(r.box.calls), Tool: tool.Name, Arguments: call.Arguments, Risk: risk,
			Timeout: cmp.Or(tool.ApprovalTimeout, tools.DefaultApprovalTimeout),
		})
		resume()
		if err != nil {
			return nil, err
		}
	}
	if risk != "" && !decision.Approved {
		decision.Reason = cmp.Or(decision.Reason, "no reason was given") + " (" + risk + ")"
	}
	step := Step{Kind: StepApproval, Name: call.Name, CallID: call.ID, Approved: decision.Approved, Text: r.clean(decision.Reason)}
	r.journal.keep(step)
	return &step, nil
}

// invoke makes the call. If the run is stopped meanwhile, the journal is left
// with a start and no result, which is the truth.
func (r *run) invoke(tool *tools.Tool, call llm.ToolCall, approved bool) (*Step, error) {
	if err := context.Cause(r.ctx); err != nil {
		return nil, err
	}
	r.acted = true
	r.journal.keep(Step{Kind: StepStart, Name: call.Name, CallID: call.ID})
	if err := r.journal.flush(r.ctx); err != nil {
		return nil, err
	}
	if err := r.confirm(); err != nil {
		r.journal.keep(Step{Kind: StepUnsent, Name: call.Name, CallID: call.ID, Error: r.clean(err.Error())})
		return nil, err
	}
	ctx := tools.WithConfirm(context.WithValue(r.ctx, callerKey{}, &r.box), r.confirm)
	ctx = tools.WithApproval(ctx, approved)
	if tool.Waits() {
		defer r.clock.pause()()
	} else if limit := r.def.ToolTimeout.Std(); limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	r.announce(call)
	began := time.Now()
	text, err := tool.Call(ctx, call.Arguments)
	_, down := errors.AsType[*mcp.DownError](err)
	_, postponed := errors.AsType[*tools.Postponed](err)
	switch {
	case err == nil:
	case unsent(err), postponed:
		r.journal.keep(Step{Kind: StepUnsent, Name: call.Name, CallID: call.ID, Error: r.clean(err.Error())})
		return nil, cmp.Or(context.Cause(r.ctx), fmt.Errorf("call tool %s: %w", call.Name, err))
	case r.ctx.Err() != nil:
		return nil, context.Cause(r.ctx)
	case ctx.Err() != nil:
		err = fmt.Errorf("tool %s timed out after %s", call.Name, r.def.ToolTimeout)
	case down:
		err = fmt.Errorf("%s (%w)", unknownOutcome, err)
	}
	step := r.outcome(call, text, err)
	step.Duration = api.Duration(max(time.Since(began), 1)) // 0 is a call that was not made
	return step, nil
}
