package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"

	"leather/api"
	"leather/internal/toolname"
)

// goAhead is the user message for conversations that a server would refuse without one.
const goAhead = "Proceed."

// openAI speaks the chat completions API.
type openAI struct {
	*endpoint
	spec api.ModelSpec
	// renamed holds the model ids that have refused max_tokens. That name is
	// tried first because some servers silently ignore the newer one.
	renamed sync.Map
}

func newOpenAI(spec api.ModelSpec, o Options) (Client, error) {
	e, err := newEndpoint(cmp.Or(spec.Endpoint, "http://localhost:11434"), "/chat/completions", o, func(h http.Header, key string) {
		if key != "" {
			h.Set("Authorization", "Bearer "+key)
		}
	})
	return &openAI{endpoint: e, spec: spec}, err
}

func (c *openAI) Complete(ctx context.Context, req Request) (*Reply, error) {
	body := c.request(req)
	for {
		if _, ok := c.renamed.Load(body.Model); ok {
			body.MaxTokens, body.MaxCompletionTokens = 0, req.MaxTokens
		}
		var answer chatAnswer
		err := c.post(ctx, body, c.thinkers.watch(req, &answer, answer.content.String))
		if err == nil {
			return answer.reply(req).checked()
		}
		if body.MaxTokens == 0 || !refusesMaxTokens(err) {
			return nil, err
		}
		c.renamed.Store(body.Model, true)
	}
}

func refusesMaxTokens(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	if !ok {
		return false
	}
	unsupported := r.Code == "unsupported_parameter" || strings.Contains(r.Message, "Unsupported parameter")
	return unsupported && (r.Param == "max_tokens" || strings.Contains(r.Message, "max_tokens"))
}

type chatRequest struct {
	Model               string        `json:"model"`
	Messages            []chatMessage `json:"messages"`
	MaxTokens           int           `json:"max_tokens,omitempty"`
	MaxCompletionTokens int           `json:"max_completion_tokens,omitempty"`
	Temperature         *float64      `json:"temperature,omitempty"`
	TopP                *float64      `json:"top_p,omitempty"`
	ReasoningEffort     string        `json:"reasoning_effort,omitempty"`
	Tools               []chatTool    `json:"tools,omitempty"`
	ToolChoice          string        `json:"tool_choice,omitempty"`
	ParallelToolCalls   *bool         `json:"parallel_tool_calls,omitempty"`
	Stream              bool          `json:"stream,omitempty"`
	StreamOptions       struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options,omitzero"`
	Template struct {
		EnableThinking *bool `json:"enable_thinking"`
	} `json:"chat_template_kwargs,omitzero"`
	Format struct {
		Type       string `json:"type"`
		JSONSchema struct {
			Name   string          `json:"name"`
			Schema json.RawMessage `json:"schema"`
		} `json:"json_schema"`
	} `json:"response_format,omitzero"`
}

type chatMessage struct {
	Role             Role       `json:"role"`
	Content          string     `json:"content"`
	ToolCalls        []chatTool `json:"tool_calls,omitempty"`
	ToolCallID       string     `json:"tool_call_id,omitempty"`
	ReasoningContent string     `json:"reasoning_content,omitempty"`
	Reasoning        string     `json:"reasoning,omitempty"`
}

// chatTool is a tool on offer, or a call in history.
type chatTool struct {
	ID       string       `json:"id,omitempty"`
	Type     string       `json:"type"`
	Function chatFunction `json:"function"`
}

type chatFunction struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Arguments   string          `json:"arguments,omitempty"`
}

func (c *openAI) request(req Request) *chatRequest {
	body := &chatRequest{
		Model:           cmp.Or(req.Model, c.spec.Model),
		Messages:        chatMessages(req.Messages),
		MaxTokens:       req.MaxTokens,
		Temperature:     req.Temperature,
		TopP:            req.TopP,
		ReasoningEffort: req.effort(),
		Stream:          c.spec.Stream || req.OnText != nil,
	}
	body.StreamOptions.IncludeUsage = body.Stream
	body.Template.EnableThinking = req.Thinking
	for _, tool := range req.Tools {
		body.ToolChoice, body.ParallelToolCalls = "auto", new(false)
		body.Tools = append(body.Tools, chatTool{Type: "function", Function: chatFunction{
			Name: toolname.Wire(tool.Name), Description: tool.Description, Parameters: wireSchema(tool.Schema),
		}})
	}
	if len(req.OutputSchema) > 0 {
		body.Format.Type = "json_schema"
		body.Format.JSONSchema.Name = "output"
		body.Format.JSONSchema.Schema = withoutNullRequired(req.OutputSchema)
	}
	return body
}

func (r Request) effort() string {
	if r.ReasoningEffort == "none" {
		return ""
	}
	return r.ReasoningEffort
}

// inReasoningField is the [Message.Opaque] of reasoning that came in the field
// "reasoning". It goes back there, as strict servers refuse the other name.
const inReasoningField = `"reasoning"`

func chatMessages(messages []Message) []chatMessage {
	var out []chatMessage
	for _, m := range messages {
		sent := chatMessage{Role: m.Role, Content: m.Content, ToolCallID: m.ToolCallID}
		for _, call := range m.ToolCalls {
			sent.ToolCalls = append(sent.ToolCalls, chatTool{ID: call.ID, Type: "function", Function: chatFunction{
				Name: toolname.Wire(call.Name), Arguments: string(sentArguments(call)),
			}})
		}
		switch {
		case len(m.ToolCalls) == 0:
		case string(m.Opaque) == inReasoningField:
			sent.Reasoning = m.Reasoning
		default:
			sent.ReasoningContent = m.Reasoning
		}
		out = append(out, sent)
	}
	if !slices.ContainsFunc(out, func(m chatMessage) bool { return m.Role == User }) {
		at := 0
		for at < len(out) && out[at].Role == System {
			at++
		}
		out = slices.Insert(out, at, chatMessage{Role: User, Content: goAhead})
	}
	return out
}
