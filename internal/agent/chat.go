package agent

import (
	"cmp"
	"slices"
	"strings"

	"leather/llm"
)

const (
	// earlierTurn is the turn of the messages that a run inherits.
	earlierTurn = -1

	wrapUpReminder = "That call was not made, as no tools are left. Answer in words."
	wrapUpRequest  = "You have used all the tool calls allowed for this request. " +
		"Answer it now from what you have found, and say what is still open."
	brokenOff = "(This answer was broken off.)"
)

// Chat makes a run one turn of a conversation with a person.
type Chat struct {
	// Earlier is a [Result.Conversation]. The run's own system prompt replaces the one in it.
	Earlier []llm.Message `json:"earlier,omitempty"`
	// Compact makes the run do nothing but summarise Earlier.
	Compact bool `json:"compact,omitempty"`
	// ReplyTokens lets a reply be longer than the definition's reserve, while the window has room.
	ReplyTokens int `json:"replyTokens,omitempty"`
	// MaxReplyTokens, if set, cuts each reply off there. The answer is then what the model has written so far.
	MaxReplyTokens int `json:"maxReplyTokens,omitempty"`
	// Instructions follow the agent's system prompt. Like the message, they are never expanded.
	Instructions string `json:"instructions,omitempty"`
}

// Tokens estimates the size of messages.
func Tokens(messages []llm.Message) (total int) {
	for _, m := range messages {
		total += newEntry(m, 0).tokens
	}
	return total
}

// loadChat continues the earlier conversation, if there is one.
func (r *run) loadChat() {
	if r.task.Chat == nil {
		return
	}
	for _, m := range r.task.Chat.Earlier {
		if m.Role != llm.System {
			r.conv.add(m, earlierTurn)
			r.recordCalls(m)
		}
	}
}

// compactChat replaces the conversation with its summary, and returns that.
func (r *run) compactChat() (string, error) {
	system, _, _ := r.conv.split()
	summary, err := r.summarise(r.conv[len(system):], r.window.target()/2)
	if err != nil {
		return "", err
	}
	r.conv = slices.Concat(system, summary)
	return summary[len(summary)-1].Content, nil
}

// wrapUp asks for an answer without tools. It is not ok if the model gives none.
func (r *run) wrapUp(t *turn) (answer string, ok bool, err error) {
	r.observe(Event{Kind: EventWrapUp})
	t.scope = nil
	r.prompt(wrapUpRequest)
	// A journal of the first layout has no reply to a reminder.
	reminded := r.def.Layout < notesLayout
	for again := true; again; {
		reply, err := r.answer(t)
		if err != nil {
			return "", false, err
		}
		said := strings.TrimSpace(reply.Message.Content)
		calls := len(reply.Message.ToolCalls) > 0
		if calls && !reminded {
			reminded = true
			r.conv.add(llm.Message{Role: llm.Assistant, Content: cmp.Or(said, "(a tool call)")}, r.turns)
			r.prompt(wrapUpReminder)
			continue
		}
		if calls && said == "" {
			return "", false, nil
		}
		r.turnRecord().Usage = reply.Usage
		answer, again, err = r.accept(t, reply.Message)
		if err != nil {
			return "", false, err
		}
	}
	r.turnRecord().Response = answer
	r.observe(Event{Kind: EventAnswer, Text: answer, Usage: r.turnRecord().Usage})
	return answer, true, nil
}

// stream passes on the text of the reply that is arriving.
func (r *run) stream(soFar string) {
	r.partialReply = strings.TrimSpace(r.scrub(soFar))
	if r.observer.OnText != nil && r.partialReply != "" {
		r.observer.OnText(r.partialReply)
	}
}

// conversation returns what the next turn continues from. A turn that failed
// stays as far as it got, since its calls have happened and its words have been
// read. One that got nowhere is left out, so that it can be typed again.
func (r *run) conversation(failed bool) []llm.Message {
	if r.task.Chat == nil {
		return nil
	}
	replied := slices.ContainsFunc(r.conv, func(e entry) bool { return e.turn > 0 && e.Role == llm.Assistant })
	if failed && !replied && r.partialReply == "" {
		return r.task.Chat.Earlier
	}
	var messages []llm.Message
	var open []llm.ToolCall
	for _, e := range r.conv {
		if e.Role == llm.ToolResult {
			open = open[min(1, len(open)):]
		} else {
			open = e.ToolCalls
		}
		e.Content = r.scrub(e.Content)
		messages = append(messages, e.Message)
	}
	for _, call := range open {
		messages = append(messages, llm.Message{
			Role: llm.ToolResult, ToolCallID: call.ID, IsError: true, Content: "error: " + unknownOutcome,
		})
	}
	if last := messages[len(messages)-1]; failed && last.Role != llm.Assistant {
		messages = append(messages, llm.Message{Role: llm.Assistant, Content: paragraphs(r.partialReply, brokenOff)})
	}
	return messages
}
