package llm

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
)

// leastTokenLimit is the smallest limit that every server takes.
const leastTokenLimit = 16

// The options of chat completions.
var (
	// maxTokens is tried first, because some servers silently ignore the newer name.
	maxTokens       = newOption(`(unsupported|unrecognized|unknown)[_ ]\w+.{0,30}max_tokens|use .?max_completion_tokens`)
	tinyTokenLimit  = newOption(`max_\w*tokens.*(minimum|at least)`)
	templateOptions = newOption(`chat_template_kwargs|enable_thinking`)
	effortWithTools = newOption(`tools.*reasoning[_. ]effort|reasoning[_. ]effort.*tools`)
	reasoningEffort = newOption(`reasoning[_. ]?effort`)
	streamOptions   = newOption(`stream_options|include_usage`)
	toolChoice      = newOption(`tool_choice`)
	serialCalls     = newOption(`parallel_tool_calls`)

	// A conversation that began with another model lacks what these refusals ask for.
	anyCallIDs       = newOption(`tool.call.ids?\b.*(length|alphanumeric|too long)`)
	missingReasoning = newOption(`missing.{0,10}reasoning_content|reasoning_content.*(missing|passed back|required)`)
	unsignedCalls    = newOption(`thought_?signature`)
)

// noSignature is what Gemini takes for the signature of a call that it did not make.
const noSignature = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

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
	ReturnProgress      bool          `json:"return_progress,omitempty"`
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
		} `json:"json_schema,omitzero"`
	} `json:"response_format,omitzero"`
}

type chatMessage struct {
	Role Role `json:"role"`
	// Content is a string, or a list of [chatPart] if there are pictures.
	Content          any               `json:"content"`
	ToolCalls        []chatTool        `json:"tool_calls,omitempty"`
	ToolCallID       string            `json:"tool_call_id,omitempty"`
	ReasoningContent *string           `json:"reasoning_content,omitempty"`
	Reasoning        string            `json:"reasoning,omitempty"`
	Details          []reasoningDetail `json:"reasoning_details,omitempty"`
	Extra            json.RawMessage   `json:"extra_content,omitempty"`
}

type chatPart struct {
	Type  string `json:"type"`
	Text  string `json:"text,omitempty"`
	Image struct {
		URL string `json:"url"`
	} `json:"image_url,omitzero"`
}

// chatContent returns a message's text, and then each of its pictures after its label.
func chatContent(m Message) any {
	if len(m.Images) == 0 {
		return m.Content
	}
	var parts []chatPart
	text := m.Content
	for _, image := range m.Images {
		if text = paragraphs(text, image.Label); text != "" {
			parts = append(parts, chatPart{Type: "text", Text: text})
		}
		picture := chatPart{Type: "image_url"}
		picture.Image.URL = "data:" + image.MediaType + ";base64," + base64.StdEncoding.EncodeToString(image.Data)
		parts = append(parts, picture)
		text = ""
	}
	return parts
}

// chatTool is a tool on offer, or a call in history.
type chatTool struct {
	ID       string          `json:"id,omitempty"`
	Type     string          `json:"type"`
	Function chatFunction    `json:"function"`
	Extra    json.RawMessage `json:"extra_content,omitempty"`
}

type chatFunction struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	Arguments   string          `json:"arguments,omitempty"`
}

func (c *openAI) request(req Request, d description, t *negotiation) *chatRequest {
	llamaCpp := d.Server == serverLlamaCpp
	body := &chatRequest{
		Model:          req.Model,
		Tools:          chatTools(req.Tools),
		Stream:         c.spec.Stream || req.OnText != nil || llamaCpp,
		ReturnProgress: llamaCpp,
	}
	if body.Stream && t.try(streamOptions, "") {
		body.StreamOptions.IncludeUsage = true
	}
	if len(req.Tools) > 0 && t.try(toolChoice, "") {
		body.ToolChoice = "auto"
	}
	if len(req.Tools) > 0 && t.try(serialCalls, "") {
		body.ParallelToolCalls = new(false)
	}
	body.Temperature, body.TopP = t.sampling(req)
	body.setTokenLimit(req.MaxTokens, t)
	body.setThinking(req, llamaCpp, t)
	body.setFormat(req.OutputSchema, t)
	for _, m := range conversation(req, d.template, t) {
		body.addMessage(m, c.endpoint.origin(req.Model), t)
	}
	return body
}

func chatTools(tools []Tool) []chatTool {
	var out []chatTool
	for _, tool := range tools {
		out = append(out, chatTool{Type: "function", Function: chatFunction{
			Name: WireName(tool.Name), Description: tool.Description, Parameters: wireSchema(tool.Schema),
		}})
	}
	return out
}

func (b *chatRequest) setTokenLimit(limit int, t *negotiation) {
	if limit == 0 {
		return
	}
	if limit < leastTokenLimit && !t.try(tinyTokenLimit, "") {
		limit = leastTokenLimit
	}
	if t.try(maxTokens, "") {
		b.MaxTokens = limit
	} else {
		b.MaxCompletionTokens = limit
	}
}

// setThinking turns thinking off in both of the usual ways, since many servers ignore the one that is not theirs.
func (b *chatRequest) setThinking(req Request, templateSuffices bool, t *negotiation) {
	if req.Thinking != nil && t.try(templateOptions, "") {
		b.Template.EnableThinking = req.Thinking
	}
	off := isFalse(req.Thinking)
	switch effort := req.effort(); {
	case len(req.Tools) > 0 && !t.try(effortWithTools, ""):
		b.ReasoningEffort = t.first(reasoningEffort, "none")
	case off && !templateSuffices:
		b.ReasoningEffort = t.first(reasoningEffort, "none", "minimal", "low")
	case effort != "":
		b.ReasoningEffort = t.first(reasoningEffort, effort)
	}
}

func (r Request) effort() string {
	if r.ReasoningEffort == "none" {
		return ""
	}
	return r.ReasoningEffort
}

func (b *chatRequest) setFormat(schema json.RawMessage, t *negotiation) {
	switch {
	case len(schema) == 0:
	case t.try(outputFormat, string(schema)):
		b.Format.Type = "json_schema"
		b.Format.JSONSchema.Name = "output"
		b.Format.JSONSchema.Schema = withoutNullRequired(schema)
	case wantsObject(schema) && t.try(outputFormat, "json_object"):
		b.Format.Type = "json_object"
	}
}

func wantsObject(schema json.RawMessage) bool {
	var top struct{ Type string }
	err := json.Unmarshal(schema, &top)
	return err == nil && top.Type == "object"
}

func (b *chatRequest) addMessage(m Message, to origin, t *negotiation) {
	reasoning, attached := m.reasoningFor(to, t)
	sent := chatMessage{Role: m.Role, Content: chatContent(m), Details: attached.Details, Extra: attached.Extra}
	if isResult(m) {
		sent.ToolCallID = sentCallID(m.ToolCallID, t)
	}
	for _, call := range m.ToolCalls {
		extra := attached.CallExtras[call.ID]
		if attached.CallExtras == nil && !t.try(unsignedCalls, "") {
			extra = json.RawMessage(noSignature)
		}
		sent.ToolCalls = append(sent.ToolCalls, chatTool{
			ID: sentCallID(call.ID, t), Type: "function", Extra: extra,
			Function: chatFunction{Name: WireName(call.Name), Arguments: string(sentArguments(call))},
		})
	}
	// Reasoning matters to a later reply only where there are tools.
	withTools := m.Role == Assistant && len(b.Tools)+len(m.ToolCalls) > 0
	switch {
	case !withTools:
	case attached.InReasoningField:
		sent.Reasoning = reasoning
	case reasoning != "" && attached.Blocks == nil:
		sent.ReasoningContent = &reasoning
	case !t.try(missingReasoning, ""):
		sent.ReasoningContent = new("")
	}
	b.Messages = append(b.Messages, sent)
}

// sentCallID returns id, or a stand-in of the one form that every server takes.
func sentCallID(id string, t *negotiation) string {
	if t.try(anyCallIDs, "") {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return fmt.Sprintf("%x", sum)[:callIDLength]
}
