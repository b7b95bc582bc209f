package llm

import (
	"fmt"
	"slices"
	"strings"
)

// What stands in for a message that a chat template insists on.
const (
	placeholderPrompt = "Proceed."
	placeholderReply  = "I have the results."
)

var (
	systemRole = newOption(`system (role|messages?|prompts?|instructions?).{0,20}(not |un)(supported|allowed|enabled)|` +
		`not support.{0,10}system|developer instruction|only user and assistant roles`)
	// toolRole is the option of showing earlier calls as calls in a request that offers no tool.
	toolRole = newOption(`\btool|roles must alternate|only user.{0,20}roles`)
)

// A template is what is known of a model's chat template. The zero value takes everything.
type template struct {
	noSystem bool
	noTools  bool
}

// conversation returns the messages of req in an order that the strictest templates accept: at most one system message,
// then user and assistant in turn, with results straight after their calls. Adding a message to a conversation leaves
// the earlier ones as they were, so a server's cache stays good.
func conversation(req Request, form template, t *negotiation) []Message {
	messages := req.Messages
	if slices.ContainsFunc(messages, isSystem) && !form.noSystem {
		form.noSystem = !t.try(systemRole, "")
	}
	if slices.ContainsFunc(messages, isResult) && len(req.Tools) == 0 && !form.noTools {
		form.noTools = !t.try(toolRole, "")
	}
	if form.noTools {
		messages = callsAsText(messages)
	}
	var out []Message
	for _, m := range imagesAfterResults(resultsAfterCalls(messages)) {
		opening := len(out) == 0 || isSystem(lastOf(out))
		if isSystem(m) && (form.noSystem || !opening) {
			m.Role = User
		}
		out = appendInTurn(out, m)
	}
	if last := lastOf(out); last.Role != User && !isResult(last) && len(last.ToolCalls) == 0 {
		out = append(out, Message{Role: User, Content: placeholderPrompt})
	}
	return out
}

func isSystem(m Message) bool { return m.Role == System }

func isResult(m Message) bool { return m.Role == ToolResult }

// lastOf returns the last message, or the zero one.
func lastOf(messages []Message) Message {
	if len(messages) == 0 {
		return Message{}
	}
	return messages[len(messages)-1]
}

// appendInTurn adds m, joining it to a message of the same role, or supplying the turn that is missing before it.
func appendInTurn(out []Message, m Message) []Message {
	if !isResult(m) && strings.TrimSpace(m.Content) == "" && len(m.ToolCalls)+len(m.Images) == 0 {
		return out
	}
	last := lastOf(out)
	switch {
	case m.Role == last.Role && !isResult(m) && len(last.ToolCalls) == 0:
		m.Content = paragraphs(last.Content, m.Content)
		m.Images = slices.Concat(last.Images, m.Images)
		out = out[:len(out)-1]
	case m.Role == Assistant && (len(out) == 0 || isSystem(last)):
		out = append(out, Message{Role: User, Content: placeholderPrompt})
	case m.Role == User && isResult(last):
		// The user's words are not added to the result, where a model is taught to distrust instructions.
		out = append(out, Message{Role: Assistant, Content: placeholderReply})
	}
	return append(out, m)
}

func paragraphs(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "\n\n" + second
}

// resultsAfterCalls moves each result ahead of whatever was said while its tool ran.
func resultsAfterCalls(messages []Message) []Message {
	out := make([]Message, 0, len(messages))
	next := 0 // where the next result belongs, or 0 before any call
	for _, m := range messages {
		if isResult(m) && next > 0 {
			out = slices.Insert(out, next, m)
			next++
			continue
		}
		out = append(out, m)
		if len(m.ToolCalls) > 0 {
			next = len(out)
		}
	}
	return out
}

// callsAsText retells calls and results in words, for a template that would refuse or drop them.
func callsAsText(messages []Message) []Message {
	names := map[string]string{}
	out := make([]Message, len(messages))
	for i, m := range messages {
		out[i] = Message{Role: m.Role, Content: m.Content, Images: m.Images}
		for _, call := range m.ToolCalls {
			names[call.ID] = WireName(call.Name)
			out[i].Content = paragraphs(out[i].Content, fmt.Sprintf("I called %s with %s.", names[call.ID], sentArguments(call)))
		}
		if isResult(m) {
			out[i].Role, out[i].Content = User, fmt.Sprintf("The tool %s returned:\n%s", names[m.ToolCallID], m.Content)
		}
	}
	return out
}
