package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/toolname"
)

// The Messages API has no default for max_tokens.
const anthropicMaxTokens = 4096

// anthropic speaks the Messages API.
type anthropic struct {
	*endpoint
	spec api.ModelSpec
}

func newAnthropic(spec api.ModelSpec, o Options) (Client, error) {
	e, err := newEndpoint(cmp.Or(spec.Endpoint, "https://api.anthropic.com"), "/messages", o, func(h http.Header, key string) {
		h.Set("Anthropic-Version", "2023-06-01")
		if key != "" {
			h.Set("X-Api-Key", key)
		}
	})
	return &anthropic{endpoint: e, spec: spec}, err
}

func (c *anthropic) Complete(ctx context.Context, req Request) (*Reply, error) {
	var answer messagesAnswer
	if err := c.post(ctx, c.request(req), c.thinkers.watch(req, &answer, answer.text)); err != nil {
		return nil, err
	}
	return answer.reply(req).checked()
}

type messagesRequest struct {
	Model       string         `json:"model"`
	MaxTokens   int            `json:"max_tokens"`
	System      string         `json:"system,omitempty"`
	Messages    []turn         `json:"messages"`
	Tools       []messagesTool `json:"tools,omitempty"`
	Temperature *float64       `json:"temperature,omitempty"`
	TopP        *float64       `json:"top_p,omitempty"`
	Stream      bool           `json:"stream,omitempty"`
	Thinking    struct {
		Type string `json:"type"`
	} `json:"thinking,omitzero"`
	Output struct {
		Effort string `json:"effort,omitempty"`
		Format struct {
			Type   string          `json:"type"`
			Schema json.RawMessage `json:"schema"`
		} `json:"format,omitzero"`
	} `json:"output_config,omitzero"`
}

type messagesTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"input_schema"`
}

type turn struct {
	Role Role `json:"role"`
	// Content holds blocks, and thinking blocks as the raw JSON that arrived.
	Content []any `json:"content"`
}

type block struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   string          `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
}

func (c *anthropic) request(req Request) *messagesRequest {
	body := &messagesRequest{
		Model:       cmp.Or(req.Model, c.spec.Model),
		MaxTokens:   cmp.Or(req.MaxTokens, anthropicMaxTokens),
		Temperature: req.Temperature,
		TopP:        req.TopP,
		Stream:      c.spec.Stream || req.OnText != nil,
	}
	body.System, body.Messages = turns(req.Messages)
	for _, tool := range req.Tools {
		body.Tools = append(body.Tools, messagesTool{toolname.Wire(tool.Name), tool.Description, wireSchema(tool.Schema)})
	}
	if req.Thinking != nil {
		body.Thinking.Type = "disabled"
		if *req.Thinking {
			body.Thinking.Type = "adaptive"
		}
	}
	body.Output.Effort = req.effort()
	if len(req.OutputSchema) > 0 {
		body.Output.Format.Type, body.Output.Format.Schema = "json_schema", withoutNullRequired(req.OutputSchema)
	}
	return body
}

// turns rearranges a conversation as the API demands: system text apart, roles
// alternating from user to user, and tool results ahead of any text.
func turns(messages []Message) (system string, out []turn) {
	var prompts []string
	results := 0 // tool results in the last turn
	for _, m := range messages {
		content := blocks(m)
		if len(content) == 0 {
			continue
		}
		role := User
		switch m.Role {
		case System:
			prompts = append(prompts, m.Content)
			continue
		case Assistant:
			role = Assistant
		}
		if len(out) == 0 || out[len(out)-1].Role != role {
			out, results = append(out, turn{Role: role}), 0
		}
		last := &out[len(out)-1]
		if m.Role == ToolResult {
			last.Content = slices.Insert(last.Content, results, content...)
			results++
		} else {
			last.Content = append(last.Content, content...)
		}
	}
	filler := turn{Role: User, Content: []any{block{Type: "text", Text: goAhead}}}
	if len(out) == 0 || out[0].Role != User {
		out = slices.Insert(out, 0, filler)
	}
	if out[len(out)-1].Role != User {
		out = append(out, filler)
	}
	return strings.Join(prompts, "\n\n"), out
}

// blocks returns a message's content, or nothing if it has none that the API
// takes. Ids obey the rule for names, which those from another provider may not.
func blocks(m Message) []any {
	if m.Role == ToolResult {
		result := block{Type: "tool_result", ToolUseID: toolname.Wire(m.ToolCallID), Content: m.Content, IsError: m.IsError}
		if strings.TrimSpace(m.Content) == "" {
			result.Content = "(no output)"
		}
		return []any{result}
	}
	var content []any
	if strings.TrimSpace(m.Content) != "" {
		content = append(content, block{Type: "text", Text: m.Content})
	}
	for _, call := range m.ToolCalls {
		content = append(content, block{Type: "tool_use", ID: toolname.Wire(call.ID), Name: toolname.Wire(call.Name), Input: sentArguments(call)})
	}
	var thinking []json.RawMessage
	if len(content) > 0 && json.Unmarshal(m.Opaque, &thinking) == nil {
		for i, raw := range thinking {
			content = slices.Insert(content, i, any(raw))
		}
	}
	return content
}
