package llm

import (
	"cmp"
	"encoding/json"
	"strings"
)

const (
	// The Messages API has no default for max_tokens.
	anthropicMaxTokens  = 4096
	leastThinkingBudget = 1024
)

// The options of the Messages API.
var (
	promptCache  = newOption(`cache_control|system.*(string|unmarshal)`)
	outputEffort = newOption(`effort|output_config\W+extra`)
	thinkingType = newOption(`adaptive|thinking\.(type|enabled)|thinking.*not (support|permitted)|not support.*thinking`)
)

type messagesRequest struct {
	Model     string `json:"model"`
	MaxTokens int    `json:"max_tokens"`
	// System is a string, or a list of blocks.
	System      any            `json:"system,omitempty"`
	Messages    []turn         `json:"messages"`
	Tools       []messagesTool `json:"tools,omitempty"`
	Temperature *float64       `json:"temperature,omitempty"`
	TopP        *float64       `json:"top_p,omitempty"`
	Stream      bool           `json:"stream,omitempty"`
	Thinking    struct {
		Type   string `json:"type"`
		Budget int    `json:"budget_tokens,omitempty"`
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
	Cache       cacheControl    `json:"cache_control,omitzero"`
}

type turn struct {
	Role Role `json:"role"`
	// Content holds each *block, after any thinking blocks as the raw JSON that arrived.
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
	Source    *imageSource    `json:"source,omitempty"`
	Cache     cacheControl    `json:"cache_control,omitzero"`
}

type imageSource struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

type cacheControl struct {
	Type string `json:"type"`
}

func (c *anthropic) request(req Request, t *negotiation) *messagesRequest {
	body := &messagesRequest{
		Model:     req.Model,
		MaxTokens: cmp.Or(req.MaxTokens, anthropicMaxTokens),
		Stream:    c.spec.Stream || req.OnText != nil,
	}
	body.Temperature, body.TopP = t.sampling(req)
	for _, tool := range req.Tools {
		body.Tools = append(body.Tools, messagesTool{
			Name: WireName(tool.Name), Description: tool.Description, Schema: wireSchema(tool.Schema),
		})
	}
	if effort := req.effort(); effort != "" {
		body.Output.Effort = t.first(outputEffort, effort)
	}
	body.setThinking(req.Thinking, t)
	if schema := closedSchema(req.OutputSchema); schema != nil && t.try(outputFormat, string(schema)) {
		body.Output.Format.Type, body.Output.Format.Schema = "json_schema", schema
	}
	caching := t.try(promptCache, "")
	for _, m := range conversation(req, template{}, t) {
		body.addMessage(m, c.endpoint.origin(req.Model), t)
	}
	if caching {
		body.markForCache()
	}
	return body
}

func (b *messagesRequest) setThinking(on *bool, t *negotiation) {
	switch {
	case on == nil:
	case !*on:
		b.Thinking.Type = t.first(thinkingType, "disabled")
	case t.try(thinkingType, "adaptive"):
		b.Thinking.Type = "adaptive"
	case b.MaxTokens > leastThinkingBudget && t.try(thinkingType, "enabled"):
		b.Thinking.Type = "enabled"
		b.Thinking.Budget = max(leastThinkingBudget, b.MaxTokens/2)
	}
}

// addMessage adds m as the API demands: system text apart, and all the results of a reply in one user turn.
func (b *messagesRequest) addMessage(m Message, to origin, t *negotiation) {
	if isSystem(m) {
		b.System = m.Content
		return
	}
	role := User
	if m.Role == Assistant {
		role = Assistant
	}
	if len(b.Messages) == 0 || b.Messages[len(b.Messages)-1].Role != role {
		b.Messages = append(b.Messages, turn{Role: role})
	}
	last := &b.Messages[len(b.Messages)-1]
	_, attached := m.reasoningFor(to, t)
	for _, thinking := range attached.Blocks {
		last.Content = append(last.Content, thinking)
	}
	last.Content = append(last.Content, blocks(m)...)
}

// blocks returns a message's content. Ids obey the rule for names, which those from another provider may not.
func blocks(m Message) []any {
	blank := strings.TrimSpace(m.Content) == ""
	if isResult(m) {
		result := &block{Type: "tool_result", ToolUseID: WireName(m.ToolCallID), Content: m.Content, IsError: m.IsError}
		if blank {
			result.Content = "(no output)"
		}
		return []any{result}
	}
	var content []any
	if !blank {
		content = append(content, &block{Type: "text", Text: m.Content})
	}
	for _, image := range m.Images {
		if image.Label != "" {
			content = append(content, &block{Type: "text", Text: image.Label})
		}
		content = append(content, &block{Type: "image", Source: &imageSource{"base64", image.MediaType, image.Data}})
	}
	for _, call := range m.ToolCalls {
		content = append(content, &block{
			Type: "tool_use", ID: WireName(call.ID), Name: WireName(call.Name), Input: sentArguments(call),
		})
	}
	return content
}

// markForCache asks for the tools and the system text to be cached, which every run of an agent shares.
// Writing to the cache costs extra, so the messages are marked only in a conversation that is likely to go on.
func (b *messagesRequest) markForCache() {
	mark := cacheControl{Type: "ephemeral"}
	if text, ok := b.System.(string); ok {
		b.System = []block{{Type: "text", Text: text, Cache: mark}}
	} else if len(b.Tools) > 0 {
		b.Tools[len(b.Tools)-1].Cache = mark
	}
	if len(b.Tools) == 0 && len(b.Messages) == 1 {
		return
	}
	content := b.Messages[len(b.Messages)-1].Content
	if last, ok := content[len(content)-1].(*block); ok {
		last.Cache = mark
	}
}
