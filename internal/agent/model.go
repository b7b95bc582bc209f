package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"leather/api"
	"leather/llm"
)

// ask sends the conversation, made to fit, and allows a reply of up to size tokens.
func (r *run) ask(t *turn, size int) (*llm.Reply, error) {
	var refusal *Step
	refusedTokens := 0
	for {
		offer, err := r.toolsFor(t)
		if err != nil {
			return nil, err
		}
		if err := r.fit(t, offer, refusal != nil); err != nil {
			return nil, err
		}
		if refusal != nil {
			// A result that has just been paged brings the paging tools.
			offer, err = r.toolsFor(t)
			if err != nil {
				return nil, err
			}
		}
		q := r.newModelRequest(r.conv, offer, size)
		if refusal != nil && q.tokens+q.MaxTokens >= refusedTokens {
			return nil, r.tooLarge(refusal)
		}
		if r.wantsJSON(t) && len(offer.tools) == 0 {
			// Beside tools, a server's grammar would keep the model from calling them.
			q.OutputSchema = r.def.OutputSchema
		}
		r.log(slog.LevelDebug, "calling LLM", "model", r.def.Model, "messages", len(q.Messages), "round", t.round)
		step, err := r.complete(StepReply, q)
		if err != nil {
			return nil, err
		}
		switch step.Kind {
		case StepReply:
			return step.Reply, nil
		case StepServer:
			r.log(slog.LevelWarn, "the model takes no tools, so the agent goes without them", "model", r.def.ModelRef)
			r.server.NoTools, t.scope = true, nil
		default:
			refusal, refusedTokens = step, q.tokens+q.MaxTokens
		}
	}
}

// tooLarge is the error of a request that was refused and cannot be made smaller.
func (r *run) tooLarge(refusal *Step) error {
	if tokens := r.promptTokens(); tokens >= r.window.limit {
		return terminalf("the agent's own prompts take about %d tokens, "+
			"so the request does not fit the model's context window of %d: %s",
			tokens, r.window.limit, refusal.Error)
	}
	return terminalf("the request does not fit the model's context window, even compacted: %s", refusal.Error)
}

// promptTokens returns the size of what no paging or summary can shorten: the system messages and the task.
func (r *run) promptTokens() int {
	system, _, _ := r.conv.split()
	return r.window.correct(system.tokens() + estimate(len(r.taskText())))
}

// modelRequest is a request with what is needed to account for it.
type modelRequest struct {
	llm.Request
	outline Outline
	tokens  int // before correction
	// subject is the page on which it asks for notes.
	subject string
}

func (r *run) newModelRequest(conv conversation, offer toolList, size int) *modelRequest {
	q := &modelRequest{tokens: conv.tokens() + offer.tokens}
	q.Request = llm.Request{
		Model: r.def.Model, Tools: offer.tools, MaxTokens: r.window.replySize(q.tokens, size),
		Temperature: r.def.Temperature, TopP: r.def.TopP, Thinking: r.def.Thinking, ReasoningEffort: r.def.ReasoningEffort,
		Messages: make([]llm.Message, len(conv)), Window: r.window.limit,
	}
	q.outline = Outline{Messages: len(conv), MaxTokens: q.MaxTokens, Checksum: offer.checksum}
	for i, e := range conv {
		q.Messages[i] = e.Message
		q.outline.Checksum = q.outline.Checksum*31 + e.checksum
	}
	for _, tool := range offer.tools {
		q.outline.Tools = append(q.outline.Tools, tool.Name)
	}
	return q
}

// complete returns the step that answers q: one of the given kind, an overflow, or the news that the model takes no tools.
func (r *run) complete(kind string, q *modelRequest) (*Step, error) {
	step, err := r.journal.expect(kind, StepOverflow, StepServer)
	switch {
	case err != nil:
	case step == nil:
		step, err = r.send(kind, q)
	case step.Request == nil || step.Reply == nil && step.Kind == kind:
		err = r.journal.diverge(r.journal.next, "the journal's %s step is incomplete", step.Kind)
	case r.journal.strict:
		err = r.compare(*step.Request, q.outline)
	}
	if err != nil {
		return nil, err
	}
	switch {
	case step.Kind == StepOverflow:
		r.log(slog.LevelWarn, "context window exceeded, compacting", "error", step.Error)
		r.window.refused(step, q.tokens)
	case q.HasImages() && int(step.Usage().PromptTokens) < r.window.correct(q.tokens):
		// Pictures that cost less than their estimate say nothing of text.
	case step.Kind == kind && !step.Estimated && !r.window.fixed:
		r.window.learn(q.tokens, int(step.Usage().PromptTokens))
	}
	r.spent += step.Usage().Total()
	spent := r.spent + r.journal.discardedTokens
	if limit := r.def.TokensPerRun; limit > 0 && spent > limit {
		return nil, permanentf("the run spent %d tokens, and its budget tokensPerRun is %d", spent, limit)
	}
	return step, nil
}

func (r *run) compare(was, now Outline) error {
	differs := func(what string, was, now any) error {
		return r.journal.diverge(r.journal.next, "the request differs in %s: was %v, now %v", what, was, now)
	}
	switch {
	case was.Messages != now.Messages:
		return differs("its number of messages", was.Messages, now.Messages)
	case !slices.Equal(was.Tools, now.Tools):
		return differs("its tools", was.Tools, now.Tools)
	case was.MaxTokens != now.MaxTokens:
		return differs("the tokens allowed for the reply", was.MaxTokens, now.MaxTokens)
	case was.Checksum != now.Checksum:
		return differs("the checksum of its messages and tools", was.Checksum, now.Checksum)
	}
	return nil
}

// wait pauses the run's clock while a call waits for its turn, and adds that time to the call's step.
func (r *run) wait(step *Step) (resume func()) {
	began, resumeClock := time.Now(), r.clock.pause()
	return func() {
		resumeClock()
		step.Waited += api.Duration(time.Since(began))
	}
}

// send calls the model and journals the outcome, unless it is a failure that a later attempt may not meet.
func (r *run) send(kind string, q *modelRequest) (*Step, error) {
	if err := r.prepareToAct(); err != nil {
		return nil, err
	}
	if err := r.spend(0); err != nil {
		return nil, err
	}
	r.observe(Event{Kind: EventContext, Request: &q.Request, Tokens: r.window.correct(q.tokens)})
	shown := kind == StepReply && r.observer.OnText != nil
	r.partialReply = ""
	if shown {
		q.OnText = r.stream
	}
	began := time.Now()
	step := &Step{Kind: kind, Name: q.subject, Request: &q.outline}
	reply, err := r.model.Complete(r.ctx, q.Request, func() func() { return r.wait(step) })
	step.Duration = api.Duration(time.Since(began))
	overflow, overflowed := errors.AsType[*llm.OverflowError](err)
	switch {
	case err == nil:
		step.Reply = &llm.Reply{Message: r.scrubMessage(reply.Message), Finish: reply.Finish, Usage: reply.Usage}
		r.checkAltered(reply.Message, step.Reply.Message)
		step.Estimated = reply.Usage == (api.Usage{})
		if step.Estimated {
			said := newEntry(step.Reply.Message, 0).tokens - messageTokens
			step.Reply.Usage = api.Usage{PromptTokens: int64(r.window.correct(q.tokens)), CompletionTokens: int64(said)}
		}
		if shown {
			r.stream(reply.Message.Content)
		}
		r.addUsage(step.Usage())
		r.observe(Event{Kind: EventReply, Text: step.Reply.Message.Content, Usage: step.Usage(), Duration: step.Duration.Std()})
		if counted := int(reply.Usage.PromptTokens); !r.window.fixed && !q.HasImages() && r.window.wasCut(q, counted) {
			step.Kind, step.Window = StepOverflow, counted
			step.Error = fmt.Sprintf("the server cut the prompt: it read %d tokens of about %d", counted, q.tokens)
		}
	case r.ctx.Err() != nil && !IsOutage(err):
		return nil, context.Cause(r.ctx)
	case overflowed:
		step.Kind = StepOverflow
		step.Error = r.scrub(err.Error())
		step.Window, step.PromptTokens = overflow.Window, overflow.PromptTokens
	case r.canDropTools(q, err):
		step.Kind, step.Server = StepServer, &Server{NoTools: true}
	default:
		return nil, fmt.Errorf("call the model: %w", err)
	}
	r.journal.addDurable(*step)
	return step, r.spend(step.Usage().Total())
}

// scrubMessage scrubs a reply as it arrives, so that a resumed run acts on the same words.
func (r *run) scrubMessage(m llm.Message) llm.Message {
	m.Role = llm.Assistant
	m.Content = r.scrub(m.Content)
	m.Reasoning = r.scrub(m.Reasoning)
	if opaque := string(m.Opaque); r.scrub(opaque) != opaque {
		m.Opaque = nil
	}
	m.ToolCalls = slices.Clone(m.ToolCalls)
	for i, call := range m.ToolCalls {
		call.Name = r.scrub(call.Name)
		call.Malformed = r.scrub(call.Malformed)
		call.Arguments = json.RawMessage(r.scrub(string(call.Arguments)))
		if !json.Valid(call.Arguments) {
			call.Malformed = string(call.Arguments)
			call.Arguments = json.RawMessage("{}")
		}
		m.ToolCalls[i] = call
	}
	return m
}

// spend charges tokens to the budget that the run shares with its subagents. It fails once that is exceeded.
func (r *run) spend(tokens int64) error {
	if r.guards.Spend == nil {
		return nil
	}
	if err := r.guards.Spend(tokens); err != nil {
		return permanentf("%v", err)
	}
	return nil
}
