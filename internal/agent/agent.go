// Package agent runs the loop between a model and its tools.
//
// A run is a function of its definition, its inputs and what the outside world
// answered. Those answers are journalled, so resuming and replaying are the same
// code as running: it starts from the top, and takes each answer from the
// journal for as long as there is one. Start reading at [Runner.Run] and run.go.
package agent

import (
	"context"
	"time"

	"leather/api"
	"leather/llm"
)

// Model answers a run's requests.
type Model interface {
	// Complete calls waiting before it queues for a slot, and resume when it
	// has one. The run's clock is paused in between.
	Complete(ctx context.Context, req llm.Request, waiting func() (resume func())) (*llm.Reply, error)
	// Capabilities returns what the server says of a model id. If it cannot be asked, nothing is known.
	Capabilities(ctx context.Context, modelID string) llm.Capabilities
}

// Direct returns a [Model] that calls the client with no admission.
func Direct(client llm.Client) Model { return direct{client} }

type direct struct{ client llm.Client }

func (d direct) Complete(ctx context.Context, req llm.Request, _ func() func()) (*llm.Reply, error) {
	return d.client.Complete(ctx, req)
}

func (d direct) Capabilities(ctx context.Context, modelID string) llm.Capabilities {
	capabilities, _ := llm.Describe(ctx, d.client, modelID) // the call that follows meets the same fault
	return capabilities
}

// Result is what a run produced. All but Output is set after a failure too.
type Result struct {
	Output string
	// Usage covers the whole run, Past included. It is an estimate for calls
	// on which the server reported none.
	Usage  api.Usage
	Cached bool
	// Warnings are reasons to doubt Output.
	Warnings []string
	// Window is the tokens that a request could hold, as the run came to know it.
	Window int
	// SystemPrompt is the agent's own, without the text of its skills.
	SystemPrompt string
	Turns        []TurnRecord
	// Conversation is what the next turn of a [Chat] continues from. It holds no secrets.
	Conversation []llm.Message
	// Last are the steps that the journal has yet to get. See [History.LeaveLast].
	Last []Step
}

// TurnRecord is one user turn and its answer.
type TurnRecord struct {
	Prompt, Response string
	// Usage is that of the turn's last model call.
	Usage     api.Usage
	ToolCalls []ToolRecord
}

// ToolRecord is one tool call and its outcome.
type ToolRecord struct {
	Name string
	// Args is JSON text.
	Args, Content, Error string
	Replayed             bool
	Duration             time.Duration
	// Invalid marks a call that no tool could take: its name was not offered, or its arguments were not JSON.
	Invalid bool
}
