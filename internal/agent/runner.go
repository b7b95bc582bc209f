package agent

import (
	"context"
	"log/slog"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/base/secret"
)

// Runner holds what the runs of a process share. Only Tools is required. It is safe for concurrent use.
type Runner struct {
	Tools *tools.Registry
	// Secrets are removed from whatever is journalled, logged or returned.
	Secrets *secret.Resolver
	Log     *slog.Logger
	// CacheDir holds the response cache; empty turns it off.
	CacheDir string
	// HookEnv returns the environment of an agent's hooks; nil gives them this process's.
	HookEnv func(api.Hooks) []string
}

// Run carries a run to its end. If ctx ends first, the error is its cause.
// [IsOutage], [IsPermanent] and [Resumable] say what to do about any other.
func (runner Runner) Run(ctx context.Context, req Request) (Result, error) {
	r := newRun(ctx, runner, req)
	defer r.clock.stop()
	err := r.execute()
	result, err := r.finish(ctx, err)
	result.Window = r.window.size
	result.Conversation = r.conversation(err != nil)
	return result, err
}

// Replay executes req.History.Past again with no model, tool, hook or cache. The error
// is a [*Divergence] if the run no longer makes the requests that it made, and
// otherwise the one with which the run failed.
func Replay(ctx context.Context, req Request) (Result, error) {
	r := newRun(ctx, Runner{}, Request{Task: req.Task, History: History{Past: req.History.Past}})
	defer r.clock.stop()
	r.journal.replaying = true
	r.journal.strict = req.Definition.Layout >= notesLayout
	err := r.execute()
	if diverged := r.journal.checkConsumed(); diverged != nil {
		err = diverged
	}
	return r.result, err
}
