package llm

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"sync"
)

var think = newOption(`\bthink(ing)?\b`)

// ollama speaks Ollama's own chat API, the only one that can set the window and forbid the cutting of a prompt.
type ollama struct {
	endpoint   *endpoint
	negotiator negotiator

	mu      sync.Mutex
	windows map[string]int // the largest that each model has been run with since it last failed
}

func newOllama(e *endpoint) *ollama { return &ollama{endpoint: e, windows: map[string]int{}} }

func (c *ollama) complete(ctx context.Context, req Request, d description) (*Reply, error) {
	window := c.window(req, d)
	return c.negotiator.negotiate(req.Model, func(t *negotiation) (*Reply, error) {
		var answer ollamaAnswer
		body := c.request(req, window, d.template, t)
		err := c.endpoint.call(ctx, c.endpoint.at("/api/chat"), body, func(stream *bufio.Reader) error {
			c.keepWindow(req.Model, window)
			return c.endpoint.readValues(stream, c.endpoint.reasoningModels.watch(req, &answer))
		})
		if overflow, ok := errors.AsType[*OverflowError](err); ok {
			c.keepWindow(req.Model, window)
			overflow.Window, overflow.Chosen = window, true // Ollama does not name it
		} else if err != nil && ctx.Err() == nil && StatusOf(err)/100 != 4 {
			c.forgetWindow(req.Model)
		}
		if err != nil {
			return nil, err
		}
		return answer.reply(req, c.endpoint.origin(req.Model)), nil
	})
}

// window returns the context size to ask for. It does not shrink, because each change makes Ollama load the model again.
func (c *ollama) window(req Request, d description) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	window := max(req.Window, c.windows[ollamaName(req.Model)])
	if window == 0 {
		window = d.Window
	}
	if d.MaxWindow > 0 {
		window = min(window, d.MaxWindow)
	}
	return window
}

// keepWindow notes a window that the model was loaded with.
func (c *ollama) keepWindow(model string, window int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	name := ollamaName(model)
	c.windows[name] = max(c.windows[name], window)
}

// forgetWindow follows a failure of the server, which may no longer have the memory for the window that it once had.
func (c *ollama) forgetWindow(model string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.windows, ollamaName(model))
}

type ollamaRequest struct {
	Model    string          `json:"model"`
	Messages []ollamaMessage `json:"messages"`
	Tools    []chatTool      `json:"tools,omitempty"`
	Format   json.RawMessage `json:"format,omitempty"`
	// Think is true, false or a level of effort.
	Think    any  `json:"think,omitempty"`
	Stream   bool `json:"stream"`
	Truncate bool `json:"truncate"`
	Shift    bool `json:"shift"`
	Options  struct {
		Window      int      `json:"num_ctx"`
		MaxTokens   int      `json:"num_predict,omitempty"`
		Temperature *float64 `json:"temperature,omitempty"`
		TopP        *float64 `json:"top_p,omitempty"`
	} `json:"options"`
}

type ollamaMessage struct {
	Role       Role         `json:"role"`
	Content    string       `json:"content"`
	Images     [][]byte     `json:"images,omitempty"`
	Thinking   string       `json:"thinking,omitempty"`
	ToolCalls  []ollamaCall `json:"tool_calls,omitempty"`
	ToolName   string       `json:"tool_name,omitempty"`
	ToolCallID string       `json:"tool_call_id,omitempty"`
}

type ollamaCall struct {
	ID       string         `json:"id,omitempty"`
	Function ollamaFunction `json:"function"`
}

type ollamaFunction struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
}

func (c *ollama) request(req Request, window int, form template, t *negotiation) *ollamaRequest {
	body := &ollamaRequest{Model: req.Model, Tools: chatTools(req.Tools), Think: ollamaThink(req, t), Stream: true}
	body.Options.Window, body.Options.MaxTokens = window, req.MaxTokens
	body.Options.Temperature, body.Options.TopP = req.Temperature, req.TopP
	if len(req.OutputSchema) > 0 && t.try(outputFormat, string(req.OutputSchema)) {
		body.Format = withoutNullRequired(req.OutputSchema)
	}
	names := map[string]string{}
	for _, m := range conversation(req, form, t) {
		sent := ollamaMessage{Role: m.Role, Content: m.Content, ToolName: names[m.ToolCallID], ToolCallID: m.ToolCallID}
		for _, image := range m.Images {
			sent.Content = paragraphs(sent.Content, image.Label)
			sent.Images = append(sent.Images, image.Data)
		}
		for _, call := range m.ToolCalls {
			names[call.ID] = WireName(call.Name)
			sent.ToolCalls = append(sent.ToolCalls, ollamaCall{call.ID, ollamaFunction{names[call.ID], sentArguments(call)}})
		}
		reasoning, attached := m.reasoningFor(c.endpoint.origin(req.Model), t)
		if len(m.ToolCalls) > 0 && attached.Blocks == nil {
			sent.Thinking = reasoning
		}
		body.Messages = append(body.Messages, sent)
	}
	return body
}

func ollamaThink(req Request, t *negotiation) any {
	effort := req.effort()
	switch {
	case isFalse(req.Thinking):
		if t.try(think, "false") {
			return false
		}
	case effort != "" && t.try(think, effort):
		return effort
	case req.Thinking != nil && t.try(think, "true"):
		return true
	}
	return nil
}
