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
	"leather/internal/base/expr"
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
	err := r.execHook(name, command)
	if err != nil {
		r.journal.addDurable(Step{Kind: StepHookFailure, Name: name, Error: r.scrub(err.Error())})
	}
	if r.observer.OnHook != nil {
		r.observer.OnHook(name, err)
	}
	return nil
}

func (r *run) execHook(name, command string) error {
	script, values, err := r.fillHook(name, command)
	if err != nil {
		r.runner.Log.Warn("hook failed", "agent", r.def.Name, "hook", name, "error", err)
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.ctx), hookTimeout)
	defer cancel()
	env := os.Environ()
	if r.runner.HookEnv != nil {
		env = r.runner.HookEnv(r.def.Hooks)
	}
	printed := proc.Buffer{Limit: 16 * hookOutputBytes}
	err = proc.Run(ctx, proc.Command{
		Path: "sh", Args: []string{"-c", script}, Dir: r.def.BaseDir, Env: slices.Concat(env, values),
		Stdout: &printed, Stderr: &printed, OutputGrace: 100 * time.Millisecond,
		// This limit comes a little later than the context's, which can say what happened.
		Isolation: proc.OwnGroup, OrphanLimit: hookTimeout + time.Second,
	})
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("killed after %s", hookTimeout)
	}
	shown := clip(r.scrub(strings.TrimSpace(printed.String())), hookOutputBytes)
	r.runner.Log.Warn("hook failed", "agent", r.def.Name, "hook", name, "error", err, "output", shown)
	return errors.New(strings.TrimSuffix(fmt.Sprintf("%v: %s", err, shown), ": "))
}

// fillHook returns a hook's script, and the variables that hold its values. After a success, output is the answer.
func (r *run) fillHook(name, command string) (script string, values []string, err error) {
	source := r.task.scope()
	if name == postSuccess {
		source = expr.With(source, api.ScopeOutput, expr.Parse([]byte(r.result.Output)))
	}
	bound, err := prompt.Bind(command, r.vars, source, true)
	if err != nil {
		return "", nil, err
	}
	script, values = prompt.Shell(bound.Text, bound.Vars)
	return script, values, bound.Check(strings.Join(values, " "))
}

// HookCommand returns the command of the hook with a name, as [Observer.OnHook] gives it.
func HookCommand(hooks api.Hooks, name string) string {
	return map[string]string{preRun: hooks.PreRun, postSuccess: hooks.PostSuccess, postError: hooks.PostError}[name]
}
