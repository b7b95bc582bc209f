package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"leather/api"
	"leather/internal/agent/prompt"
	"leather/internal/base/proc"
)

const (
	preRun      = "pre_run"
	postSuccess = "post_success"
	postError   = "post_error"

	hookTimeout = 10 * time.Second
	// hookOutputBytes is how much of a failed hook's output is logged.
	hookOutputBytes = 1024
)

// hook runs a hook, unless an earlier attempt started it.
func (r *run) hook(name, command string) error {
	if command == "" {
		return nil
	}
	if was, err := r.journal.expect(StepHook); was != nil || err != nil {
		return err
	}
	return r.runHook(name, command)
}

// runHook fails only if the journal or [Guards.Confirm] does. A hook that has started runs to
// its end, even through a shutdown, as no later attempt will run it again.
func (r *run) runHook(name, command string) error {
	if command == "" {
		return nil
	}
	r.journal.addDurable(Step{Kind: StepHook, Name: name})
	if err := r.journal.flush(r.ctx); err != nil {
		return err
	}
	if err := r.confirm(); err != nil {
		return err
	}
	defer r.clock.pause()()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), hookTimeout)
	defer cancel()

	script, values := prompt.Shell(command, r.vars)
	env := os.Environ()
	if r.runner.HookEnv != nil {
		env = r.runner.HookEnv(r.def.Hooks)
	}
	printed := proc.Buffer{Limit: 16 * hookOutputBytes}
	err := proc.Run(ctx, proc.Command{
		Path: "sh", Args: []string{"-c", script}, Dir: r.def.BaseDir, Env: slices.Concat(env, values),
		Stdout: &printed, Stderr: &printed, OutputGrace: 100 * time.Millisecond,
		// This limit comes a little later than the context's, which can say what happened.
		Isolation: proc.OwnGroup, OrphanLimit: hookTimeout + time.Second,
	})
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("killed after %s", hookTimeout)
	}
	if err != nil {
		shown := clip(r.scrub(strings.TrimSpace(printed.String())), hookOutputBytes)
		r.runner.Log.Warn("hook failed", "agent", r.def.Name, "hook", name, "error", err, "output", shown)
		err = errors.New(strings.TrimSuffix(fmt.Sprintf("%v: %s", err, shown), ": "))
		r.journal.addDurable(Step{Kind: StepHookFailure, Name: name, Error: err.Error()})
	}
	if r.observer.OnHook != nil {
		r.observer.OnHook(name, err)
	}
	return nil
}

// HookCommand returns the command of the hook with a name, as [Observer.OnHook] gives it.
func HookCommand(hooks api.Hooks, name string) string {
	return map[string]string{preRun: hooks.PreRun, postSuccess: hooks.PostSuccess, postError: hooks.PostError}[name]
}
