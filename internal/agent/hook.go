package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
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
	if was, err := r.journal.recall(StepHook); was != nil || err != nil {
		return err
	}
	return r.runHook(name, command)
}

// runHook fails only if the journal or [Request.Confirm] does. A hook that has started is let run to
// its end, even through a shutdown, as no later attempt will run it again.
func (r *run) runHook(name, command string) error {
	if command == "" {
		return nil
	}
	r.journal.keep(Step{Kind: StepHook, Name: name})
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
	cmd := exec.CommandContext(ctx, "sh", "-c", script)
	cmd.Dir, cmd.Env = r.def.BaseDir, slices.Concat(env, values)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := runLimited(cmd, &printed)
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("killed after %s", hookTimeout)
	}
	if err != nil {
		shown := clip(r.clean(strings.TrimSpace(printed.String())), hookOutputBytes)
		r.runner.Log.Warn("hook failed", "agent", r.def.Name, "hook", name, "error", err, "output", shown)
		err = errors.New(strings.TrimSuffix(fmt.Sprintf("%v: %s", err, shown), ": "))
		r.journal.keep(Step{Kind: StepHookFailure, Name: name, Error: err.Error()})
	}
	if r.observer.OnHook != nil {
		r.observer.OnHook(name, err)
	}
	return nil
}

// runLimited runs a hook's command, whose limit holds even if this process is killed.
func runLimited(cmd *exec.Cmd, printed io.Writer) error {
	finish, err := proc.Capture(cmd, printed, printed, 100*time.Millisecond)
	if err != nil {
		return err
	}
	defer finish()
	if err := cmd.Start(); err != nil {
		return err
	}
	// It comes a little later than the context's limit, which can say what happened.
	release := proc.Limit(cmd.Process.Pid, hookTimeout+time.Second)
	defer release()
	err = cmd.Wait()
	if cmd.ProcessState != nil && cmd.ProcessState.Success() {
		return nil
	}
	return err
}

// HookCommand returns the command of the hook with a name, as [Observer.OnHook] gives it.
func HookCommand(hooks api.Hooks, name string) string {
	return map[string]string{preRun: hooks.PreRun, postSuccess: hooks.PostSuccess, postError: hooks.PostError}[name]
}
