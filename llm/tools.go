package llm

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"leather/internal/plainjson"
	"leather/internal/toolname"
)

const (
	maxCalls    = 1000
	noArguments = "{}"
	// unnamed stands in for a call's missing name, which servers refuse in history.
	unnamed = "unnamed"
)

// checkCalls refuses a reply with so many tool calls that the model must be repeating itself.
func checkCalls(n int) error {
	if n <= maxCalls {
		return nil
	}
	return &refusal{status: http.StatusOK, unreadable: true, Message: fmt.Sprintf("the reply has more tool calls than the limit of %d", maxCalls)}
}

// checked returns the reply, unless it is past a limit.
func (r *Reply) checked() (*Reply, error) {
	if err := checkCalls(len(r.Message.ToolCalls)); err != nil {
		return nil, err
	}
	return r, nil
}

// realName undoes [toolname.Wire] for any tool that the model has seen in req.
func realName(req Request, wire string) string {
	for _, tool := range req.Tools {
		if toolname.Wire(tool.Name) == wire {
			return tool.Name
		}
	}
	for _, m := range req.Messages {
		for _, call := range m.ToolCalls {
			if toolname.Wire(call.Name) == wire {
				return call.Name
			}
		}
	}
	return wire
}

// wireSchema returns a schema with the same meaning in the form that grammar
// back ends insist on. Properties keep their order, which models follow.
func wireSchema(schema json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	if json.Unmarshal(withoutNullRequired(schema), &fields) != nil || fields == nil {
		fields = map[string]json.RawMessage{}
	}
	if fields["type"] == nil {
		fields["type"] = json.RawMessage(`"object"`)
	}
	if p := fields["properties"]; p == nil || string(p) == "null" {
		fields["properties"] = json.RawMessage("{}")
		if fields["additionalProperties"] == nil {
			fields["additionalProperties"] = json.RawMessage("true")
		}
	}
	data, _ := json.Marshal(fields) // every value has just been parsed
	return data
}

// withoutNullRequired works on the text, where a quote inside a string is
// escaped and so cannot match. Invalid JSON is returned as it is.
func withoutNullRequired(schema json.RawMessage) json.RawMessage {
	var compact bytes.Buffer
	if json.Compact(&compact, schema) != nil {
		return schema
	}
	return bytes.ReplaceAll(compact.Bytes(), []byte(`"required":null`), []byte(`"required":[]`))
}

// newCall keeps the promises of [ToolCall] whatever text the model wrote.
func newCall(id, name, arguments string) ToolCall {
	call := ToolCall{ID: id, Name: cmp.Or(name, unnamed), Arguments: json.RawMessage(noArguments)}
	// Some models encode the object twice.
	text := strings.TrimSpace(plainjson.Text(json.RawMessage(arguments)))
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

// settle gives each call its real name and an id of its own, and makes the
// finish reason agree with the calls.
func (r *Reply) settle(req Request) *Reply {
	r.Message.Role = Assistant
	seen := map[string]bool{"": true}
	for i := range r.Message.ToolCalls {
		call := &r.Message.ToolCalls[i]
		call.Name = realName(req, call.Name)
		if seen[call.ID] {
			call.ID = rand.Text()[:9] // the only length that Mistral's templates accept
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
