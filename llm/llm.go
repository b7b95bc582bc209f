// Package llm calls language models through one small interface, and puts up
// with the ways in which servers differ. It leaves retries to its caller.
package llm

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"

	"leather/api"
)

// Client calls one model endpoint. It is safe for concurrent use.
type Client interface {
	// Complete returns the model's next message. Callers branch on
	// [OutageError] and [OverflowError]; when ctx ends, the error wraps ctx's.
	Complete(ctx context.Context, req Request) (*Reply, error)
}

// Request is one model call. Fields left at zero are not sent.
type Request struct {
	// Model is the model id; empty means the spec's.
	Model       string
	Messages    []Message
	Tools       []Tool
	MaxTokens   int
	Temperature *float64
	TopP        *float64
	// Thinking turns the model's reasoning on or off; nil leaves it to the server.
	Thinking *bool
	// ReasoningEffort is passed as it is, except that "none" is left out.
	ReasoningEffort string
	// OutputSchema asks for an answer that fits this JSON Schema. Servers may
	// ignore it, so the caller still validates.
	OutputSchema json.RawMessage
	// OnText, if set, asks for a streamed reply, and is given all of its content
	// so far, without reasoning and calls. A text that does not continue the one
	// before replaces it. The [Reply] has the last word, and may come unannounced.
	OnText func(soFar string) `json:"-"`
	// OnProgress, if set, is called whenever a stream brings part of the reply, or word of the prompt being read.
	// llama.cpp and Ollama always stream.
	OnProgress func() `json:"-"`
	// Window is the context size that the caller has planned for. A server that sizes its context by the request is told.
	Window int
}

// Role says who a message is from.
type Role string

// The roles.
const (
	System     Role = "system"
	User       Role = "user"
	Assistant  Role = "assistant"
	ToolResult Role = "tool"
)

// Message is one entry of a conversation. Its JSON form is stored in journals.
type Message struct {
	Role      Role       `json:"role"`
	Content   string     `json:"content,omitempty"`
	ToolCalls []ToolCall `json:"toolCalls,omitempty"`
	// Images follow Content, in a message from the user or a tool.
	Images []Image `json:"images,omitempty"`
	// ToolCallID names the call that a [ToolResult] answers.
	ToolCallID string `json:"toolCallId,omitempty"`
	// IsError marks a [ToolResult] as a failure.
	IsError bool `json:"isError,omitempty"`
	// Reasoning is what the model thought before answering. It is never part of Content.
	Reasoning string `json:"reasoning,omitempty"`
	// Opaque is what the provider wants back unchanged, such as signed thinking blocks. No other provider is sent it.
	Opaque json.RawMessage `json:"opaque,omitempty"`
}

// ToolCall is the model's request to run a tool.
type ToolCall struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is always a valid JSON object.
	Arguments json.RawMessage `json:"arguments"`
	// Malformed is the raw text if the arguments were broken. Arguments is
	// then {}, and the call must be answered with an error, not run.
	Malformed string `json:"malformed,omitempty"`
}

// Tool is a tool offered to the model. Any name will do: one that servers
// would refuse is changed on the way out and restored on the way back.
type Tool struct {
	Name        string
	Description string
	// Schema is the JSON Schema of the arguments; empty means any object.
	Schema json.RawMessage
}

// Reply is the result of one call.
type Reply struct {
	Message Message `json:"message"`
	// Finish is one of the constants below, or the provider's other reason.
	Finish string `json:"finish"`
	// Usage is what the server reported, which may be nothing.
	Usage api.Usage `json:"usage"`
}

// The usual values of [Reply.Finish].
const (
	FinishStop      = "stop"
	FinishLength    = "length"
	FinishToolCalls = "tool_calls"
)

// Options are what a client needs beyond its spec.
type Options struct {
	// Key returns the API key, and is called for each request. Nil means no key.
	Key func(ctx context.Context) (string, error)
	// BaseDir is where relative fixture and record paths start.
	BaseDir string
}

// path returns an absolute path, because that identifies a file across clients.
func (o Options) path(file string) (string, error) {
	if !filepath.IsAbs(file) {
		file = filepath.Join(o.BaseDir, file)
	}
	return filepath.Abs(file)
}

// New returns a client for spec, whose endpoint is plain text. It calls no server, but it reads
// spec.Fixture, and empties spec.Record the first time that this process names it.
func New(spec api.ModelSpec, o Options) (Client, error) {
	client, err := newProvider(spec, o)
	if err != nil {
		return nil, err
	}
	if spec.Record != "" {
		return newRecorder(client, spec.Record, o)
	}
	return client, nil
}

func newProvider(spec api.ModelSpec, o Options) (Client, error) {
	switch spec.Provider {
	case api.ProviderOpenAI, "":
		return newOpenAI(spec, o)
	case api.ProviderAnthropic:
		return newAnthropic(spec, o)
	case api.ProviderFixture:
		return newFixture(spec.Fixture, o)
	case api.ProviderEcho:
		return echo{}, nil
	}
	return nil, fmt.Errorf("unknown provider %q; use openai, anthropic, fixture or echo", spec.Provider)
}

// Ping is the smallest request there is, to learn whether a model answers at all.
func Ping(model string) Request {
	return Request{Model: model, MaxTokens: 1, Messages: []Message{{Role: User, Content: "ping"}}}
}
