package builtin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"leather/internal/agent/tools"
	"leather/internal/base/proc"
)

const (
	defaultSeconds = 30
	maxSeconds     = 120
	maxStreamBytes = 256 << 10
	// spareBytes is kept past the limit, so that a secret that straddles it is still whole when scrubbed.
	spareBytes = 8 << 10
	// outputGrace is how long a child left in the background may keep the output open.
	outputGrace = time.Second
)

// Program is the arguments of execute_program.
type Program struct {
	// Command is looked up in PATH or, if it has a slash, starts at Cwd.
	Command string   `json:"command"`
	Args    []string `json:"args"`
	// Cwd is inside the work directory, which is the default.
	Cwd     string      `json:"cwd"`
	Timeout json.Number `json:"timeout_seconds"`
	// Env is added to the environment, as KEY=value.
	Env []string `json:"-"`
	// Read are further directories that it may read.
	Read []string `json:"-"`
}

func (p Program) throughShell() Program {
	p.Command, p.Args = "sh", []string{"-c", p.Command}
	return p
}

func (k *Provider) programTools() []tools.Builtin {
	// A call whose arguments do not decode is refused, so it carries no risk.
	risk := func(ctx context.Context, raw json.RawMessage) string {
		var p Program
		_ = json.Unmarshal(raw, &p)
		return k.Risk(ctx, p)
	}
	shell := func(ctx context.Context, p Program) (string, error) {
		if len(p.Args) > 0 {
			return "", errors.New("shell takes no args; put the whole line in command")
		}
		return k.Execute(ctx, p.throughShell())
	}
	args := argument{name: "args", Type: "array", Items: &argument{Type: "string"}, Description: "Its arguments."}
	cwd := optional("cwd", "string", "Where it runs. Default: the work directory.")
	timeout := optional("timeout_seconds", "integer", fmt.Sprintf("Default %d, at most %d.", defaultSeconds, maxSeconds))
	return []tools.Builtin{
		define(tools.Builtin{Name: "execute_program", Risk: risk, Description: "Run a program, with no shell. Returns its exit code and output."},
			k.Execute, required("command", "The program alone, without arguments."), args, cwd, timeout),
		define(tools.Builtin{Name: "shell", Risk: risk, Description: "Run a command line with sh -c. Returns its exit code and output."},
			shell, required("command", "The command line."), cwd, timeout),
	}
}

// Execute runs a program in the sandbox, and returns its exit code and output.
// An exit code other than 0 is no error. A tool that calls it passes on [Kit.Risk].
func (k *Provider) Execute(ctx context.Context, p Program) (string, error) {
	seconds, err := whole("timeout_seconds", p.Timeout, maxSeconds)
	if err != nil {
		return "", err
	}
	w := tools.WorkspaceOf(ctx)
	cmd, err := k.command(ctx, p)
	if err != nil {
		return "", err
	}
	seconds = cmp.Or(seconds, defaultSeconds)
	risk := k.sandboxRisk(w)
	switch {
	case risk != "" && !tools.IsApproved(ctx):
		return "", fmt.Errorf("this call needs approval (%s)", risk)
	case risk != "" || unconfined(w):
		printed, err := k.run(ctx, cmd, seconds)
		return outcome(p, cmd.ProcessState, printed, err)
	}
	return k.runConfined(ctx, p, cmd, seconds)
}

func (k *Provider) runConfined(ctx context.Context, p Program, cmd *exec.Cmd, seconds int) (string, error) {
	cmd.Env = append(cmd.Env, sandboxVariables...)
	c, err := k.confine(ctx, cmd, p.Read)
	if err != nil {
		return "", fmt.Errorf("prepare the sandbox: %w", err)
	}
	defer c.Close()
	printed, err := k.run(ctx, cmd, seconds)
	if failure := c.Failure(); err == nil && failure != nil {
		err = fmt.Errorf("%s ended with %w", p.Command, failure)
	}
	printed += c.refusals(cmd.Env, printed, err != nil || !cmd.ProcessState.Success(), k.withheld())
	k.writing.Lock()
	dropped := c.commit()
	k.writing.Unlock()
	result, err := outcome(p, cmd.ProcessState, printed, err)
	switch {
	case dropped == nil:
		return result, err
	case err != nil:
		return "", fmt.Errorf("%w\n%w", dropped, err)
	}
	return "", fmt.Errorf("%w\n%s", dropped, result)
}

// run returns what cmd printed, and an error if it did not start or had to be killed.
func (k *Provider) run(ctx context.Context, cmd *exec.Cmd, seconds int) (printed string, err error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	limited, cancel := k.withTimeout(ctx, time.Duration(seconds)*time.Second)
	defer cancel()
	stdout, stderr := &proc.Buffer{Limit: maxStreamBytes + spareBytes}, &proc.Buffer{Limit: maxStreamBytes + spareBytes}
	finish, err := proc.Capture(cmd, stdout, stderr, outputGrace)
	if err != nil {
		return "", fmt.Errorf("start the program: %w", err)
	}
	release, err := proc.Start(cmd)
	if err != nil {
		finish()
		return "", fmt.Errorf("start the program: %w", err)
	}
	defer release()
	kill := func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) } // The group may be gone.
	stop := context.AfterFunc(limited, kill)
	err = cmd.Wait()
	stop()
	finish()
	kill() // This ends what it left in the background, if anything.
	printed = k.section("stdout", stdout) + k.section("stderr", stderr)
	switch state := cmd.ProcessState; {
	case state == nil:
		return printed, err
	case state.Exited():
		return printed, nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case limited.Err() != nil:
		return printed, fmt.Errorf("timed out after %d s and was killed", seconds)
	}
	return printed, nil
}

// outcome is what the model is told of a program that has ended.
func outcome(p Program, state *os.ProcessState, printed string, err error) (string, error) {
	switch {
	case err != nil:
		return "", fmt.Errorf("%w%s", err, printed)
	case !state.Exited():
		return "", fmt.Errorf("%s ended with %s%s", p.Command, state, printed)
	}
	return fmt.Sprintf("exit code %d%s", state.ExitCode(), printed), nil
}

func (k *Provider) command(ctx context.Context, p Program) (*exec.Cmd, error) {
	w := tools.WorkspaceOf(ctx)
	if err := checkDir(ctx, p.Cwd); err != nil {
		return nil, fmt.Errorf("cwd: %w", err)
	}
	dir, path := absolute(w.Dir, p.Cwd), p.Command
	if strings.Contains(path, "/") {
		path = absolute(dir, path)
	}
	path, err := exec.LookPath(path)
	if err != nil && strings.Contains(p.Command, " ") {
		return nil, fmt.Errorf("there is no program %q; command is the program alone, and args its arguments", p.Command)
	} else if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, p.Args...)
	cmd.Dir, cmd.Env = dir, slices.Concat(k.environment(w), []string{"PWD=" + filepath.Clean(dir)}, p.Env)
	// A session of its own is a process group to kill, and has no way to the user's terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, nil
}

// environment returns the variables that a program inherits.
func (k *Provider) environment(w tools.Workspace) []string {
	for _, name := range w.Sandbox.Env {
		k.opts.Secrets.Env(name) // This has the value scrubbed if it is named like a credential.
	}
	withheld := k.withheld()
	return slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		return slices.Contains(withheld, name) || !unconfined(w) && !inherits(w.Sandbox, name, value)
	})
}

func checkDir(ctx context.Context, path string) error {
	p, err := locate(ctx, path)
	if err != nil {
		return err
	}
	defer p.Close()
	dir, err := p.dir("")
	if err != nil {
		return err
	}
	return dir.Close()
}

func (k *Provider) section(name string, printed *proc.Buffer) string {
	text := printed.String()
	if text == "" {
		return ""
	}
	text, shortened := k.cut(text, maxStreamBytes)
	if text = strings.TrimSuffix(text, "\n"); shortened || printed.Dropped() {
		text += fmt.Sprintf("\n[%s cut at %d KiB]", name, maxStreamBytes>>10)
	}
	return "\n" + name + ":\n" + text
}
