package agent

import (
	"context"
	"encoding/json"
	"time"

	"leather/internal/agent/document"
	"leather/internal/base/expr"
	"leather/llm"
)

// Request is one attempt at a run. To resume, repeat it with History.Past set.
type Request struct {
	Task
	Model    Model
	History  History
	Guards   Guards
	Observer Observer
}

// Task is what a run is asked to do.
type Task struct {
	Definition *Definition
	Inputs     []Input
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
	// Scope gives the values of placeholders such as {{input.title}}. Nil has only the input.
	Scope expr.Source
	// Strict makes it a fault that a prompt has a placeholder which nothing fills in.
	Strict bool
	// Started is when the first attempt began, and the value of {{now}}.
	Started time.Time
	// Timeout bounds each attempt, as the definition's does; 0 is no bound.
	Timeout time.Duration
}

// Input is a hide that a run reads.
type Input struct {
	ID, Kind, Source string
	// From is the curing that produced it, shown in a fan-in.
	From string
	// Name is that of the file that it came from, if any.
	Name string `json:",omitempty"`
	// Content is its text.
	Content []byte
	Images  []llm.Image `json:",omitempty"`
	// Warnings say what was guessed or left out when it was converted.
	Warnings []string `json:",omitempty"`
}

// With returns the input with a document as its content.
func (in Input) With(d *document.Document) Input {
	in.Name, in.Content, in.Images, in.Warnings = d.Name, []byte(d.Text), d.Images, d.Warnings
	return in
}

// History holds the steps of earlier attempts, and says where the new ones go.
type History struct {
	// Past is what earlier attempts journalled.
	Past []Step
	// Journal takes the steps that follow Past; nil keeps none.
	Journal Journal
	// LeaveLast leaves the last steps of a success in [Result.Last], for the caller to store with the outcome.
	LeaveLast bool
}

// Guards are asked before a run acts, and can stop it. Each may be nil.
type Guards struct {
	// Approve decides a call while the run's clock is paused. If it returns
	// [ErrParked], the resumed run asks again. Nil denies every call.
	Approve func(ctx context.Context, c Call) (Decision, error)
	// Confirm is asked right before each tool call and hook, while the clock is paused.
	// It returns an error if this process no longer owns the run, and that ends the attempt.
	Confirm func() error
	// Spend is told of the tokens of each new reply, and of 0 before each request.
	// It returns an error if a budget shared with other runs is exceeded, and that ends the run.
	Spend func(tokens int64) error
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

// Observer is told what a run does. Each function may be nil.
type Observer struct {
	// OnEvent is called on the goroutine of [Runner.Run]. It is not called for the steps of earlier attempts.
	OnEvent func(Event)
	// OnText is given the text of each reply as it grows, and at last whole. See [llm.Request.OnText].
	OnText func(soFar string)
	// OnHook is told of each hook that has run, and why it failed. A failed hook does not fail the run.
	OnHook func(name string, failure error)
}
