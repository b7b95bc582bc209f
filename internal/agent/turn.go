package agent

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"leather/internal/agent/tools"
	"leather/llm"
)

// turn is what the model may do in answer to one prompt.
type turn struct {
	// scope is nil if the turn has no tools at all, not even for paging.
	scope *tools.Scope
	// text is the prompt, and message is the user's own text, which follows it.
	text, message string
	// inputs says that the run's inputs come last in the prompt. With catchUp, only notes on their unread pages do.
	inputs, catchUp bool
	// last says that the answer is the run's output.
	last bool

	replied bool
	round   int
	repairs int
	// interimText is the text that came with tool calls.
	interimText []string
	// repeats counts the calls that brought nothing new, since the last that did.
	repeats map[string]int
}

// turn sends a prompt, and serves the model's tool calls until it answers.
func (r *run) turn(t *turn) (string, error) {
	r.turns++
	if err := r.openTurn(t); err != nil {
		return "", err
	}
	for t.round < r.def.ToolRounds {
		reply, err := r.answer(t)
		if err != nil {
			return "", err
		}
		t.replied = true
		r.turnRecord().Usage = reply.Usage
		if len(reply.Message.ToolCalls) > 0 {
			if err := r.runToolCalls(t, reply.Message); err != nil {
				return "", err
			}
			continue
		}
		answer, again, err := r.accept(t, reply.Message)
		if err != nil {
			return "", err
		}
		if !again {
			r.turnRecord().Response = answer
			r.log(slog.LevelInfo, "agent completed", "tokens", reply.Usage.Total(), "finish_reason", reply.Finish)
			r.log(slog.LevelInfo, "agent response content", "content", answer)
			r.observe(Event{Kind: EventAnswer, Text: answer, Usage: reply.Usage})
			return answer, nil
		}
	}
	if r.def.WrapUp {
		if answer, ok, err := r.wrapUp(t); ok || err != nil {
			return answer, err
		}
	}
	// With few rounds, a loop runs out of them before it reaches maxIdleRepeats.
	for _, calls := range t.repeats {
		if calls >= loopingCalls {
			return "", permanentf("stopped: the model spent its %d tool rounds repeating a call without progress", r.def.ToolRounds)
		}
	}
	reason := fmt.Sprintf("turn %d has no answer after %d tool rounds; raise toolRounds if it needs more", r.turns, r.def.ToolRounds)
	return "", &terminalError{reason: reason, outOfRounds: true}
}

// openTurn adds the turn's prompt, with what is the same in every run first.
func (r *run) openTurn(t *turn) error {
	if r.server.NoTools {
		t.scope = nil
	}
	if r.wantsJSON(t) {
		// A server's grammar can force the form, but only the prompt tells the model what it may choose.
		t.text = paragraphs(t.text, r.schemaPrompt())
	}
	t.text = paragraphs(t.text, t.message)
	text := cmp.Or(t.text, defaultPrompt)
	var images []llm.Image
	if t.inputs {
		offer, err := r.toolsFor(t)
		if err != nil {
			return err
		}
		text, err = r.withInputs(t, offer)
		if err != nil {
			return err
		}
		images = r.inputState.images()
	}
	r.observe(Event{Kind: EventTurn, Text: text, Vars: r.vars})
	r.result.Turns = append(r.result.Turns, TurnRecord{Prompt: r.prompt(text, images...)})
	return nil
}

func (r *run) turnRecord() *TurnRecord { return &r.result.Turns[len(r.result.Turns)-1] }

// prompt adds a user message, and returns it as it is journalled.
func (r *run) prompt(text string, images ...llm.Image) string {
	stored := r.scrub(text)
	r.journal.addDerived(Step{Kind: StepPrompt, Turn: r.turns, Text: stored})
	r.conv.add(llm.Message{Role: llm.User, Content: text, Images: images}, r.turns)
	return stored
}

// unfinished lists the finish reasons of a reply that is not the model's whole answer.
var unfinished = []string{llm.FinishLength, "content_filter", "refusal", "pause_turn", "abort", "model_context_window_exceeded"}

// answer gets a reply that can be acted on. An empty or cut-off one is asked for once more.
func (r *run) answer(t *turn) (*llm.Reply, error) {
	size, limited := r.window.reserve, false
	if chat := r.task.Chat; chat != nil {
		size, limited = cmp.Or(chat.MaxReplyTokens, max(size, chat.ReplyTokens)), chat.MaxReplyTokens > 0
	}
	for retried := false; ; retried = true {
		reply, err := r.ask(t, size)
		if err != nil {
			return nil, err
		}
		m := reply.Message
		cut := slices.Contains(unfinished, reply.Finish)
		blank := len(m.ToolCalls) == 0 && strings.TrimSpace(m.Content) == "" && (len(t.interimText) == 0 || r.wantsJSON(t))
		switch {
		case !cut && !blank:
			return reply, nil
		case limited && reply.Finish == llm.FinishLength && len(m.ToolCalls) == 0:
			return reply, nil
		case limited && reply.Finish == llm.FinishLength:
			return nil, terminalf("the model's tool call was cut off at the limit of %d tokens that came with the message", size)
		case retried && reply.Finish == llm.FinishLength:
			return nil, terminalf("the model's reply was cut off (finish reason %s); raise completionReserve if it needs more room",
				reply.Finish)
		case retried && cut:
			return nil, terminalf("the model did not finish its reply (finish reason %s): %q", reply.Finish, clip(m.Content, minClipBytes))
		case retried && m.Reasoning != "":
			return nil, terminalf("the model's reply was empty but for its reasoning")
		case retried:
			return nil, terminalf("the model's reply was empty")
		case reply.Finish == llm.FinishLength:
			size *= 2
		}
		r.log(slog.LevelWarn, "reply empty or cut off, asking again", "finish_reason", reply.Finish)
	}
}

// runToolCalls answers each call of a message, in order.
func (r *run) runToolCalls(t *turn, m llm.Message) error {
	limit := r.resultLimit(len(m.ToolCalls))
	r.conv.add(m, r.turns)
	r.recordCalls(m)
	r.partialReply = ""
	pagesBefore, onlyPaging := r.paged.delivered, true
	for _, call := range m.ToolCalls {
		onlyPaging = onlyPaging && r.isPaging(t, call.Name)
		if err := r.call(t, call, limit); err != nil {
			return err
		}
	}
	if text := strings.TrimSpace(m.Content); text != "" && !onlyPaging {
		t.interimText = append(t.interimText, text)
	}
	// Reading on is progress, and bounded by the number of pages, so it costs no round.
	if !onlyPaging || r.paged.delivered == pagesBefore {
		t.round++
	}
	return nil
}

// accept makes the turn's answer of a reply without calls, or asks for it again.
func (r *run) accept(t *turn, m llm.Message) (answer string, again bool, err error) {
	answer = m.Content
	if strings.TrimSpace(answer) == "" {
		answer = ""
	}
	// In a chat, what came with the calls is commentary, unless it is all there is.
	if len(t.interimText) > 0 && !r.wantsJSON(t) && (r.task.Chat == nil || answer == "") {
		answer = strings.TrimSuffix(strings.Join(t.interimText, "\n")+"\n"+answer, "\n")
	}
	kept := m.Content
	if strings.TrimSpace(kept) == "" {
		kept = "(no answer)" // Servers refuse an empty message.
	}
	r.conv.add(llm.Message{Role: llm.Assistant, Content: kept}, r.turns)
	if r.wantsJSON(t) {
		return r.enforceSchema(t, answer)
	}
	return answer, false, nil
}
