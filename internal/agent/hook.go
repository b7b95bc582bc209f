package agent

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"leather/internal/bounded"
	"leather/internal/output"
	"leather/internal/prompt"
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
	env := r.HookEnv
	if env == nil {
		env = os.Environ()
	}
	printed := bounded.Buffer{Limit: 16 * hookOutputBytes}
	cmd := exec.CommandContext(ctx, "sh", "-c", script)
	cmd.Dir, cmd.Env = r.def.BaseDir, slices.Concat(env, values)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	finish, err := output.Capture(cmd, &printed, &printed, 100*time.Millisecond)
	if err == nil {
		err = cmd.Run()
		finish()
	}
	if cmd.ProcessState != nil && cmd.ProcessState.Success() {
		return nil
	}
	if ctx.Err() != nil {
		err = fmt.Errorf("killed after %s", hookTimeout)
	}
	shown := clip(r.clean(strings.TrimSpace(printed.String())), hookOutputBytes)
	r.Log.Warn("hook failed", "agent", r.def.Name, "hook", name, "error", err, "output", shown)
	return nil
}
