// Package agent runs the loop between a model and its tools.
//
// A run is a function of its definition, its inputs and what the outside world
// answered. Those answers are journalled, so resuming and replaying are the same
// code as running: it starts from the top, and takes each answer from the
// journal for as long as there is one. Start reading at [Run] and run.go.
package agent

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/llm"
)

// Model answers a run's requests.
type Model interface {
	// Complete calls waiting before it queues for a slot, and resume when it
	// has one. The run's clock stands still in between.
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

// Input is a hide that a run reads.
type Input struct {
	ID, Kind, Source string
	// From is the curing that produced it, shown in a fan-in.
	From    string
	Content []byte
}

// Call is a tool call that needs a person's approval.
type Call struct {
	// Key is unique in the run, and the same after a resume.
	Key       string
	Tool      string
	Arguments json.RawMessage
	// Timeout is how long the toolset lets the call wait for a decision.
	Timeout time.Duration
	// Risk says what is dangerous about this call; it is empty if only a toolset asks for approval.
	Risk string
}

// Decision is a person's answer to a [Call].
type Decision struct {
	Approved bool
	Reason   string
}

// Request is one attempt at a run. To resume, repeat it with Past set.
type Request struct {
	Definition *Definition
	Model      Model
	Bench      *tools.Bench

	Inputs []Input
	// PageSize is the most bytes of an input that a request may hold; 0 leaves it to the window.
	PageSize int
	// FanIn heads each input with its number and producer.
	FanIn bool
	// Message is the user's own text. Like Vars, it is never expanded.
	Message string
	// Chat, if set, is the conversation that Message continues.
	Chat *Chat
	// Vars override the definition's parameters.
	Vars map[string]string
	// Started is when the first attempt began, and the value of {{now}}.
	Started time.Time
	// Timeout bounds this attempt, as the definition's does; 0 is no bound.
	Timeout time.Duration

	// Journal takes the steps that follow Past; nil keeps none.
	Journal Journal
	// LeaveLast leaves the last steps of a success in [Result.Last], for the caller to store with the outcome.
	LeaveLast bool
	// Past is what earlier attempts journalled.
	Past []Step
	// Approve decides a call while the clock stands still. If it returns
	// [ErrParked], the resumed run asks again. Nil denies every call.
	Approve func(ctx context.Context, c Call) (Decision, error)
	// Confirm, if set, is asked last thing before each tool call and hook, while the
	// clock stands still. Its error, that the run is no longer this process's, ends the attempt.
	Confirm func() error

	// Spend, if set, is told of the tokens of each new reply, and of 0 before each
	// request. Its error, that a budget shared with other runs is exceeded, ends the run.
	Spend func(tokens int64) error

	// CacheDir holds the response cache; empty turns it off.
	CacheDir string
	// HookEnv is the environment of hooks; nil is this process's.
	HookEnv []string
	// HookEnded, if set, is told of each hook that has run, and why it failed. A failed hook does not fail the run.
	HookEnded func(name string, failure error)
	// Scrub removes secrets from whatever is journalled, logged or returned.
	Scrub func(string) string
	// HasWeakSecret, if set, reports whether Scrub removes an ordinary word.
	HasWeakSecret func() bool
	Log           *slog.Logger
	// Observe is told what happens, on the goroutine of [Run]. It does not hear of Past.
	Observe func(Event)
	// Stream is given the text of each reply as it grows, and at last whole. See [llm.Request.OnText].
	Stream func(soFar string)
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
	// Last are the steps that the journal has yet to get. See [Request.LeaveLast].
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

// Run carries a run to its end. If ctx ends first, the error is its cause.
// [IsOutage], [IsPermanent] and [Resumable] say what to do about any other.
func Run(ctx context.Context, req Request) (Result, error) {
	r := newRun(ctx, req)
	defer r.clock.stop()
	result, err := r.conclude(ctx, r.execute())
	result.Window = r.window.size
	result.Conversation = r.conversation(err != nil)
	return result, err
}

// Replay executes req.Past again with no model, tool, hook or cache. The error
// is a [*Divergence] if the run no longer makes the requests that it made, and
// otherwise the one with which the run failed.
func Replay(ctx context.Context, req Request) (Result, error) {
	req.Journal, req.Observe, req.Log, req.CacheDir = nil, nil, nil, ""
	r := newRun(ctx, req)
	defer r.clock.stop()
	r.journal.replaying = true
	r.journal.strict = req.Definition.Layout == currentLayout
	err := r.execute()
	if diverged := r.journal.exhausted(); diverged != nil {
		err = diverged
	}
	return r.result, err
}
