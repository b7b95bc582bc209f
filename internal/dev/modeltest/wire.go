package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"

	"leather/api"
)

// Request is a chat request as it arrived.
type Request struct {
	Model       string    `json:"model"`
	Messages    []Message `json:"messages"`
	Tools       []Tool    `json:"tools"`
	MaxTokens   int       `json:"max_tokens"`
	Temperature *float64  `json:"temperature"`

	Body   []byte      `json:"-"`
	Header http.Header `json:"-"`
}

// ReadRequest decodes a chat request, and keeps its body and header.
func ReadRequest(r *http.Request) (Request, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return Request{}, err
	}
	req := Request{Body: body, Header: r.Header}
	err = json.Unmarshal(body, &req)
	return req, err
}

// System returns the first system message, or "".
func (r Request) System() string {
	if i := slices.IndexFunc(r.Messages, func(m Message) bool { return m.Role == "system" }); i >= 0 {
		return r.Messages[i].Content
	}
	return ""
}

// LastUser returns the last user message, or "".
func (r Request) LastUser() string {
	for _, m := range slices.Backward(r.Messages) {
		if m.Role == "user" {
			return m.Content
		}
	}
	return ""
}

// IsProbe reports whether the request only asks if the model is up, as one does after a failed call.
func (r Request) IsProbe() bool { return len(r.Messages) == 1 && r.Messages[0].Content == "ping" }

// Last returns the last message, whatever its role.
func (r Request) Last() Message {
	if len(r.Messages) == 0 {
		return Message{}
	}
	return r.Messages[len(r.Messages)-1]
}

// Message is one entry of a request's conversation.
type Message struct {
	Role       string     `json:"role"`
	Content    string     `json:"content"`
	ToolCalls  []ToolCall `json:"tool_calls,omitempty"`
	ToolCallID string     `json:"tool_call_id,omitempty"`
	// Images are the data URLs of its pictures.
	Images []string `json:"-"`
}

// UnmarshalJSON reads the wire form, whose content is a string or a list of parts.
func (m *Message) UnmarshalJSON(data []byte) error {
	type plain Message
	wire := struct {
		*plain
		Content json.RawMessage `json:"content"`
	}{plain: (*plain)(m)}
	if err := json.Unmarshal(data, &wire); err != nil || len(wire.Content) == 0 {
		return err
	}
	if wire.Content[0] != '[' {
		return json.Unmarshal(wire.Content, &m.Content)
	}
	var parts []struct {
		Text  string
		Image struct{ URL string } `json:"image_url"`
	}
	err := json.Unmarshal(wire.Content, &parts)
	for _, part := range parts {
		m.Content += part.Text
		if part.Image.URL != "" {
			m.Images = append(m.Images, part.Image.URL)
		}
	}
	return err
}

// Tool is a tool that a request offers.
type Tool struct {
	Name        string
	Description string
	Parameters  json.RawMessage
}

// UnmarshalJSON reads the wire form.
func (t *Tool) UnmarshalJSON(data []byte) error {
	type plain Tool
	return json.Unmarshal(data, &struct{ Function *plain }{(*plain)(t)})
}

// ToolCall is a call by the model. In a [Response], an empty ID is filled in.
type ToolCall struct {
	ID   string `json:"-"`
	Name string `json:"name"`
	// Arguments is JSON text, and is sent as it is even when broken.
	Arguments string `json:"arguments"`
}

type function ToolCall

type wireCall struct {
	ID       string   `json:"id"`
	Type     string   `json:"type"`
	Function function `json:"function"`
}

// MarshalJSON writes the wire form.
func (c ToolCall) MarshalJSON() ([]byte, error) {
	return json.Marshal(wireCall{ID: c.ID, Type: "function", Function: function(c)})
}

// UnmarshalJSON reads the wire form.
func (c *ToolCall) UnmarshalJSON(data []byte) error {
	var wire wireCall
	err := json.Unmarshal(data, &wire)
	*c = ToolCall(wire.Function)
	c.ID = wire.ID
	return err
}

// Response is what the server answers.
type Response struct {
	Content   string
	ToolCalls []ToolCall
	// Finish defaults to "tool_calls" if there are any, else "stop".
	Finish string
	Usage  api.Usage
	// Status, if not 0 or 200, makes this an error whose message is Content.
	Status int
}

// Refusing returns a script for a model that is up, as probes find, and fails every other request.
func Refusing(status int, message string) func(Request) Response {
	return func(r Request) Response {
		if r.IsProbe() {
			return Response{Content: "pong"}
		}
		return Response{Status: status, Content: message}
	}
}

func (r Response) write(w http.ResponseWriter, number int) {
	type object = map[string]any
	w.Header().Set("Content-Type", "application/json")
	if r.Status != 0 && r.Status != http.StatusOK {
		w.WriteHeader(r.Status)
		_ = json.NewEncoder(w).Encode(object{"error": object{"message": r.Content}})
		return
	}
	calls, finish := slices.Clone(r.ToolCalls), "stop"
	for i := range calls {
		calls[i].ID = cmp.Or(calls[i].ID, fmt.Sprintf("call_%d_%d", number, i+1))
		finish = "tool_calls"
	}
	_ = json.NewEncoder(w).Encode(object{
		"choices": []object{{
			"message":       Message{Role: "assistant", Content: r.Content, ToolCalls: calls},
			"finish_reason": cmp.Or(r.Finish, finish),
		}},
		"usage": object{
			"prompt_tokens": r.Usage.PromptTokens, "completion_tokens": r.Usage.CompletionTokens,
			"prompt_tokens_details": object{"cached_tokens": r.Usage.CachedTokens},
		},
	})
}
