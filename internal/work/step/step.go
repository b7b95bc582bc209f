// Package step is what a run does between its lease and its outcome. [Step] is all that a consumer knows of it.
//
// [Pipeline] is that of every run: it builds the scope, and gives the steps of package pipeline their journal and approvals.
// [Agent] runs the agent loop for it. It journals the loop in the store, and gives it its models, approvals and subagents.
package step

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/base/expr"
	"leather/internal/work/pipeline"
	"leather/internal/work/retry"
	"leather/store"
)

// The causes with which an attempt's context ends.
var (
	ErrStopping  = errors.New("the server stopped during the run")
	ErrCancelled = errors.New("cancelled")
)

// Step does the work of a run.
type Step interface {
	// Run makes one attempt. It goes on from the run's journal, and repeats nothing that is recorded there.
	// [retry.Decide] says what its error means, and a [*ParkedError] asks for an approval.
	Run(ctx context.Context, attempt *Attempt) (Result, error)
}

// Attempt is one try at a stored run.
type Attempt struct {
	Run *api.Run
	// Owner is the Curing or the Lifecycle that has taken the run. A command's run has none.
	Owner api.Ref
	Items []*store.Item
	// Inputs are those of the run's hides that have been read already.
	Inputs []store.Input
	// Recipe is what the run was started with.
	Recipe Recipe
	// Origin is the run's [Origin] as it is stored, if it has one.
	Origin json.RawMessage
	// Reopened says that the run had been given up, and its item has been requeued.
	Reopened bool
	// Current is set if the run is resumed. It is the definition that a new run would get.
	Current  *agent.Definition
	Timeout  time.Duration
	Priority int
	// MaxAttempts is how many the run may spend, and 0 for ever.
	MaxAttempts int
	// Confirm, if set, returns an error once the run is no longer this process's. It is asked before anything is done to the world.
	Confirm func(context.Context) error
	// Cancel ends the attempt's context.
	Cancel context.CancelCauseFunc
	// FeedEvent is the event on the feed that the run's own events belong to.
	FeedEvent int64
	// Stream, if set, is [agent.Observer.OnText] for a run that someone follows from afar.
	Stream func(soFar string)
	// Terminal is set if a command waits for the run.
	Terminal *Terminal

	// scope is what the agent's prompts and hooks are filled from.
	scope expr.Source
	// parent is set for the run of an agent step. It holds the items, and so is the one that parks.
	parent *api.Run
}

// Decide says what an error of the attempt means, where it may spend maxAttempts.
func (a *Attempt) Decide(ctx context.Context, err error, maxAttempts int) retry.Decision {
	return retry.Decide(retry.Attempt{
		Err: err, Interrupted: ctx.Err() != nil, Attended: a.Terminal != nil, Earlier: a.Run.Attempts, Max: maxAttempts,
	})
}

// Terminal is the command that waits for a run. Each field may be nil.
type Terminal struct {
	// Stream is [agent.Observer.OnText].
	Stream func(soFar string)
	// Watch is told what the run and its subagents do, as [Telemetry.Watch] is.
	Watch func(*api.Run, agent.Event)
	// Ask decides a call that needs approval, and says who did. Nil denies it.
	Ask func(context.Context, agent.Call) (d agent.Decision, by string, err error)
	// Model replaces the pool's.
	Model agent.Model
	// OnStep is [pipeline.Run.Watch].
	OnStep func(agent.Step)
	// StandIn makes it a dry run.
	StandIn *StandIn
}

func (t *Terminal) showStep(entry agent.Step) {
	if t.OnStep != nil {
		t.OnStep(entry.Shown())
	}
}

// Result is what an attempt has come to.
type Result struct {
	Output string
	// MediaType is that of the output, if it is known. NoOutput says that every step was skipped.
	MediaType string
	NoOutput  bool
	// Unknown is set if a dry run cannot tell the output.
	Unknown *pipeline.Unknown
	// Scope is what the outputs are filled from, and Key what the run's state is remembered by.
	Scope expr.Scope
	Key   string
	// BeganToWait says that a step has met an outage, and had not before.
	BeganToWait bool
	// Cached says that the output is an earlier run's.
	Cached bool
	// Warnings are reasons to doubt the output.
	Warnings []string
	// Unsaved is the end of the journal, which is stored together with the outcome.
	Unsaved store.Progress
	// Traceparent places what comes of the output in the run's trace, if it has one.
	Traceparent string
	// Transcript is what an agent has said and done, for whoever reports on the run.
	Transcript agent.Result
}

// ParkedError says that a run cannot go on until an approval is decided.
type ParkedError struct{ Approval *api.Approval }

func (e *ParkedError) Error() string { return e.Approval.Subject() + " needs approval" }

// Unwrap returns [agent.ErrParked].
func (e *ParkedError) Unwrap() error { return agent.ErrParked }
