package llm

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"leather/internal/base/textx"
)

const (
	maxCalls    = 1000
	noArguments = "{}"
	// unnamed stands in for a call's missing name, which servers refuse in history.
	unnamed = "unnamed"
	// callIDLength is the only length that Mistral and its templates accept.
	callIDLength = 9
)

// checkCalls refuses a reply with so many tool calls that the model must be repeating itself.
func checkCalls(n int) error {
	if n <= maxCalls {
		return nil
	}
	message := fmt.Sprintf("the reply has more tool calls than the limit of %d", maxCalls)
	return &refusal{status: http.StatusOK, unreadable: true, Message: message}
}

// checked returns the reply, unless it is past a limit.
func (r *Reply) checked() (*Reply, error) {
	if err := checkCalls(len(r.Message.ToolCalls)); err != nil {
		return nil, err
	}
	return r, nil
}

// realName undoes [WireName] for any tool that the model has seen in req.
func realName(req Request, wire string) string {
	for _, tool := range req.Tools {
		if WireName(tool.Name) == wire {
			return tool.Name
		}
	}
	for _, m := range req.Messages {
		for _, call := range m.ToolCalls {
			if WireName(call.Name) == wire {
				return call.Name
			}
		}
	}
	return wire
}

// newCall keeps the promises of [ToolCall] whatever text the model wrote.
func newCall(id, name, arguments string) ToolCall {
	call := ToolCall{ID: id, Name: cmp.Or(name, unnamed), Arguments: json.RawMessage(noArguments)}
	// Some models encode the object twice.
	text := strings.TrimSpace(textx.FromJSON(json.RawMessage(arguments)))
	var compact bytes.Buffer
	switch {
	case text == "":
	case text[0] == '{' && json.Compact(&compact, []byte(text)) == nil:
		call.Arguments = bytes.ToValidUTF8(compact.Bytes(), []byte("\uFFFD"))
	default:
		call.Malformed = arguments
	}
	return call
}

// sentArguments returns a call's arguments for history, where anything but a
// valid object would fail every later request.
func sentArguments(call ToolCall) json.RawMessage {
	return newCall("", "", string(call.Arguments)).Arguments
}

// cutOff marks a call that the token limit interrupted. Its arguments may
// parse, because servers close the brackets, and still lack their end.
func (c *ToolCall) cutOff() {
	c.Malformed = cmp.Or(c.Malformed, string(c.Arguments))
	c.Arguments = json.RawMessage(noArguments)
}

// interpret takes reasoning and calls out of the text of a reply, as a server sent it, and normalizes the reply.
func (r *Reply) interpret(req Request) {
	m := &r.Message
	thought, answer := splitThinking(m.Content, thinkTagsOf(req, m.Reasoning != ""))
	m.Reasoning = cmp.Or(m.Reasoning, thought)
	m.Content = answer
	if len(m.ToolCalls) == 0 {
		m.ToolCalls, m.Content = newCallFinder(req).split(m.Content)
	}
	if len(m.ToolCalls) > 0 && r.Finish == FinishLength {
		m.ToolCalls[len(m.ToolCalls)-1].cutOff()
	}
	r.normalize(req)
}

// normalize gives each call its real name, arguments of the right types and an id
// of its own, and makes the finish reason agree with the calls.
func (r *Reply) normalize(req Request) *Reply {
	r.Message.Role = Assistant
	seen := map[string]bool{"": true}
	for i := range r.Message.ToolCalls {
		call := &r.Message.ToolCalls[i]
		call.Name = realName(req, call.Name)
		if at := slices.IndexFunc(req.Tools, func(tool Tool) bool { return tool.Name == call.Name }); at >= 0 {
			call.Arguments = convertArguments(call.Arguments, req.Tools[at].Schema)
		}
		if seen[call.ID] {
			call.ID = rand.Text()[:callIDLength]
		}
		seen[call.ID] = true
	}
	if r.Finish == "" || r.Finish == FinishStop || r.Finish == FinishToolCalls {
		r.Finish = FinishStop
		if len(r.Message.ToolCalls) > 0 {
			r.Finish = FinishToolCalls
		}
	}
	return r
}
