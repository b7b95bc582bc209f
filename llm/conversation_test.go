package llm

import (
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

// script builds messages from lines of a role and a text. "call NAME" is a reply that calls a tool.
func script(lines ...string) []Message {
	var messages []Message
	for _, line := range lines {
		role, text, _ := strings.Cut(line, " ")
		m := Message{Role: Role(role), Content: text}
		switch role {
		case "call":
			m = Message{Role: Assistant, ToolCalls: []ToolCall{call("1", text, "{}")}}
		case "tool":
			m.ToolCallID = "1"
		}
		messages = append(messages, m)
	}
	return messages
}

func arranged(messages []Message, form template) []Message {
	return conversation(Request{Messages: messages}, form, &negotiation{known: new(sync.Map)})
}

func TestConversation(t *testing.T) {
	for name, c := range map[string]struct{ given, want []Message }{
		"opening system messages are one": {script("system a", "system b", "user u"), script("system a\n\nb", "user u")},
		"a later one joins the user message after it": {
			script("system a", "user u", "assistant r", "system b", "user v"),
			script("system a", "user u", "assistant r", "user b\n\nv"),
		},
		"the user never follows a result": {
			script("user u", "call f", "tool r", "user end"),
			script("user u", "call f", "tool r", "assistant "+placeholderReply, "user end"),
		},
		"an empty reply is left out": {script("user u", "assistant ", "user v"), script("user u\n\nv")},
	} {
		t.Run(name, func(t *testing.T) { check(t, c.want, arranged(c.given, template{})) })
	}
}

// The rules are those of Mistral's and Gemma's templates together.
func TestAnyConversationSuitsAStrictTemplate(t *testing.T) {
	steps := rapid.SliceOf(rapid.SampledFrom([][]string{
		{"system §"}, {"user §"}, {"assistant §"}, {"assistant "}, {"call f", "tool §"}, {"call f", "user §", "tool §"},
	}))
	rapid.Check(t, func(t *rapid.T) {
		var lines []string
		for _, step := range steps.Draw(t, "steps") {
			lines = append(lines, step...)
		}
		form := template{noSystem: rapid.Bool().Draw(t, "noSystem"), noTools: rapid.Bool().Draw(t, "noTools")}
		got := arranged(script(lines...), form)
		next, texts := User, 0
		for i, m := range got {
			texts += strings.Count(m.Content, "§")
			var ok bool
			switch {
			case isSystem(m):
				ok = i == 0 && !form.noSystem
			case isResult(m):
				ok = !form.noTools && len(got[i-1].ToolCalls) > 0
			case len(m.ToolCalls) > 0:
				ok = next == Assistant
			case m.Role == User:
				ok, next = next == User, Assistant
			default:
				ok, next = next == Assistant, User
			}
			if !ok {
				t.Fatalf("message %d is out of place in %+v", i, got)
			}
		}
		if next != Assistant || texts != strings.Count(strings.Join(lines, ""), "§") {
			t.Fatalf("text is lost, or it is not the model's turn, in %+v", got)
		}
	})
}
