package llm

import (
	"encoding/json"
	"regexp"
	"strings"

	"leather/internal/plainjson"
)

const thinkOpen, thinkClose, callOpen = "<think>", "</think>", "<tool_call>"

// splitThinking separates the reasoning that opens a text from the answer. The
// opening tag may be missing, when the chat template wrote it, or the closing
// one, when the reply was cut off. Tags further into an answer are its own text.
func splitThinking(text string) (reasoning, answer string) {
	var thoughts []string
	before, after, closed := strings.Cut(text, thinkClose)
	if closed && !strings.Contains(before, thinkOpen) && !json.Valid([]byte(text)) {
		thoughts, text = append(thoughts, strings.TrimSpace(before)), strings.TrimSpace(after)
	}
	for {
		rest, opened := strings.CutPrefix(strings.TrimSpace(text), thinkOpen)
		if !opened {
			return strings.TrimSpace(strings.Join(thoughts, "\n")), text
		}
		before, after, _ = strings.Cut(rest, thinkClose)
		thoughts, text = append(thoughts, strings.TrimSpace(before)), strings.TrimSpace(after)
	}
}

var (
	// The closing tag is optional at the end, where it may have been the stop token.
	callBlock = regexp.MustCompile(`(?s)<tool_call>(.*?)(</tool_call>|\z)`)
	callName  = regexp.MustCompile(`"name"\s*:\s*"([^"]+)"|<function=([^>]+)>`)
)

// splitCalls takes the calls that a model wrote as <tool_call> blocks out of
// its text. A block that does not parse is a malformed call if tools were
// offered, and otherwise text.
func splitCalls(text string, offered bool) (calls []ToolCall, rest string) {
	rest = callBlock.ReplaceAllStringFunc(text, func(block string) string {
		m := callBlock.FindStringSubmatch(block)
		body, closed := strings.TrimSpace(m[1]), m[2] != ""
		var parsed struct {
			Name                  string
			Arguments, Parameters json.RawMessage
		}
		name := callName.FindStringSubmatch(body)
		switch {
		case json.Unmarshal([]byte(body), &parsed) == nil && parsed.Name != "":
			if parsed.Arguments == nil {
				parsed.Arguments = parsed.Parameters
			}
			calls = append(calls, newCall("", parsed.Name, plainjson.Text(parsed.Arguments)))
		case offered && body != "" && (closed || name != nil):
			call := newCall("", "", "")
			call.Malformed = body
			if name != nil {
				call.Name = name[1] + name[2]
			}
			calls = append(calls, call)
		default:
			return block
		}
		return ""
	})
	if len(calls) == 0 {
		return nil, text
	}
	return calls, strings.TrimSpace(rest)
}
