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
	r.state.calls++
	args := textx.CanonicalJSON(call.Arguments)
	key := call.Name + " " + args
	delivered := r.paged.delivered
	paging := r.isPaging(t, call.Name) && call.Malformed == ""
	var step *Step
	if paging {
		step = r.runPagingTool(call)
	} else {
		var err error
		step, err = r.resolveCall(t, call, key)
		if err != nil {
			return err
		}
	}
	r.turnRecord().ToolCalls = append(r.turnRecord().ToolCalls, ToolRecord{
		Name: call.Name, Args: args, Content: step.Text, Error: step.Error, Replayed: step.Replayed, Duration: step.Duration.Std(),
		Invalid: call.Malformed != "" || step.Error != "" && !paging && !r.state.offered.has(call.Name),
	})

	m := llm.Message{Role: llm.ToolResult, ToolCallID: call.ID, IsError: step.Error != ""}
	progress := false
	switch {
	case m.IsError:
		m.Content = "error: " + clip(step.Error, limit)
	case paging:
		m.Content, progress = step.Text, r.paged.delivered > delivered
	case step.Replayed:
		m.Content = replayNotice + r.paginate(call.Name, step.Text, limit)
	default:
		m.Content = r.paginate(call.Name, step.Text, limit)
		m = r.withImages(m, call.Name, step.Images, limit)
		progress = !step.Unchanged
		r.state.succeeded[key] = callHistory{count: r.state.succeeded[key].count + 1, last: step.Text, at: len(r.state.executed)}
		r.extract(call.Name, step.Text)
		r.checkRedacted("the result of "+call.Name, []byte(step.Text))
	}
	r.conv.add(m, r.turns)

	if progress || t.repeats == nil {
		t.repeats = map[string]int{}
	}
	t.repeats[key+step.Error]++
	if t.repeats[key+step.Error] > maxIdleRepeats {
		return permanentf("stopped: the model repeated the same call to %s %d times without progress", call.Name, maxIdleRepeats)
	}
	return nil
}

// runPagingTool serves a paging tool. That has no side effects, so every attempt does it anew.
func (r *run) runPagingTool(call llm.ToolCall) *Step {
	r.reportCall(call)
	text, err := r.readPage(call)
	step := r.resultStep(call, text, err)
	r.reportResult(step)
	r.journal.addDerived(*step)
	return step
}

func (r *run) resultStep(call llm.ToolCall, text string, err error) *Step {
	step := &Step{Kind: StepResult, Name: call.Name, CallID: call.ID}
	if err != nil {
		step.Error = cmp.Or(r.scrub(err.Error()), "the tool failed")
	} else {
		step.Text = r.scrub(text)
	}
	return step
}

func (r *run) reportCall(call llm.ToolCall) {
	r.log(slog.LevelInfo, "executing tool", "tool", call.Name)
	r.observe(Event{Kind: EventToolCall, Name: call.Name, CallID: call.ID, Text: string(call.Arguments)})
}

func (r *run) reportResult(s *Step) {
	if s.Error != "" {
		r.log(slog.LevelError, "tool execution failed", "tool", s.Name, "error", s.Error)
	}
	r.observe(Event{
		Kind: EventToolResult, Name: s.Name, Text: s.Text, Error: s.Error, Replayed: s.Replayed,
		Duration: s.Duration.Std(),
	})
}

// priorAttempts is how far earlier attempts got with a call.
type priorAttempts struct {
	approval *Step
	// sent counts the times that it may have reached the tool.
	sent int
}

// resolveCall returns a call's result, from the journal or else by making the call.
func (r *run) resolveCall(t *turn, call llm.ToolCall, key string) (*Step, error) {
	var before priorAttempts
	for {
		step, err := r.journal.expect(StepResult, StepApproval, StepStart, StepUnsent)
		if err != nil {
			return nil, err
		}
		if step == nil {
			break
		}
		switch step.Kind {
		case StepResult:
			if before.sent > 0 {
				r.state.executed = append(r.state.executed, call.Name)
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
	step, err := r.executeCall(t, call, key, before)
	if err != nil {
		return nil, err
	}
	if before.sent > 0 || step.Duration > 0 {
		r.state.executed = append(r.state.executed, call.Name)
	}
	r.reportResult(step)
	r.journal.addDurable(*step)
	return step, nil
}

// executeCall runs a call if policy lets it. The error is one that ends the attempt.
func (r *run) executeCall(t *turn, call llm.ToolCall, key string, before priorAttempts) (*Step, error) {
	set, err := r.bind(t.scope)
	if err != nil {
		return nil, err
	}
	tool := set.Find(call.Name)
	done := r.state.succeeded[key]
	answer := func(step *Step) (*Step, error) {
		r.observe(Event{Kind: EventToolCall, Name: call.Name, CallID: call.ID, Unknown: tool == nil, Text: string(call.Arguments)})
		return step, nil
	}
	refuse := func(format string, args ...any) (*Step, error) {
		return answer(r.resultStep(call, "", fmt.Errorf(format, args...)))
	}
	switch {
	case before.sent > 0 && (tool == nil || !tool.Idempotent):
		return refuse(unknownOutcome)
	case call.Malformed != "":
		return refuse("this call could not be read; make it again as a tool call whose arguments are a JSON object: %s",
			clip(call.Malformed, minClipBytes))
	case tool == nil:
		return refuse("tool %q is not available on this turn", call.Name)
	case r.state.replays(tool, done, set):
		step := r.resultStep(call, done.last, nil)
		step.Replayed = true
		return answer(step)
	}
	if risk := tool.Risk(r.ctx, call.Arguments); (tool.NeedsApproval || risk != "") && before.approval == nil {
		before.approval, err = r.approve(tool, call, risk)
		if err != nil {
			return nil, err
		}
	}
	if a := before.approval; a != nil && !a.Approved {
		return refuse("the call was denied and did not run: %s", cmp.Or(a.Text, "no reason was given"))
	}
	step, err := r.invoke(tool, call, before.approval != nil)
	if err != nil {
		return nil, err
	}
	inARow := done.count > 0 && done.at == len(r.state.executed)
	step.Unchanged = tool.MaxRepeats == 0 && inARow && step.Error == "" && step.Text == done.last && len(step.Images) == 0
	return step, nil
}

func (r *run) approve(tool *tools.Tool, call llm.ToolCall, risk string) (*Step, error) {
	decision := Decision{Reason: "it needs approval, and there is nobody to ask"}
	if r.guards.Approve != nil {
		if err := r.prepareToAct(); err != nil {
			return nil, err
		}
		resume := r.clock.pause()
		var err error
		decision, err = r.guards.Approve(r.ctx, Call{
			Key: strconv.Itoa(r.state.calls), Tool: tool.Name, Arguments: call.Arguments, Risk: risk,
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
	step := Step{Kind: StepApproval, Name: call.Name, CallID: call.ID, Approved: decision.Approved, Text: r.scrub(decision.Reason)}
	r.journal.addDurable(step)
	return &step, nil
}

// invoke makes the call. If the run is stopped meanwhile, the journal is left
// with a start and no result, so that the next attempt knows that the outcome is unknown.
func (r *run) invoke(tool *tools.Tool, call llm.ToolCall, approved bool) (*Step, error) {
	if err := context.Cause(r.ctx); err != nil {
		return nil, err
	}
	r.progressed = true
	r.journal.addDurable(Step{Kind: StepStart, Name: call.Name, CallID: call.ID})
	if err := r.journal.flush(r.ctx); err != nil {
		return nil, err
	}
	if err := r.confirm(); err != nil {
		r.journal.addDurable(Step{Kind: StepUnsent, Name: call.Name, CallID: call.ID, Error: r.scrub(err.Error())})
		return nil, err
	}
	ctx := tools.WithConfirm(context.WithValue(r.ctx, callerKey{}, &r.state), r.confirm)
	ctx = tools.WithApproval(ctx, approved)
	if tool.Waits() {
		defer r.clock.pause()()
	} else if limit := r.def.ToolTimeout.Std(); limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	r.reportCall(call)
	began := time.Now()
	var images []llm.Image
	text, err := tool.Call(tools.CollectImages(ctx, &images), call.Arguments)
	_, down := errors.AsType[*mcp.DownError](err)
	_, postponed := errors.AsType[*tools.Postponed](err)
	switch {
	case err == nil:
	case unsent(err), postponed:
		r.journal.addDurable(Step{Kind: StepUnsent, Name: call.Name, CallID: call.ID, Error: r.scrub(err.Error())})
		return nil, cmp.Or(context.Cause(r.ctx), fmt.Errorf("call tool %s: %w", call.Name, err))
	case r.ctx.Err() != nil:
		return nil, context.Cause(r.ctx)
	case ctx.Err() != nil:
		err = fmt.Errorf("tool %s timed out after %s", call.Name, r.def.ToolTimeout)
	case down:
		err = fmt.Errorf("%s (%w)", unknownOutcome, err)
	}
	step := r.resultStep(call, text, err)
	if err == nil {
		step.Images = images
	}
	step.Duration = api.Duration(max(time.Since(began), 1)) // 0 is a call that was not made
	return step, nil
}
