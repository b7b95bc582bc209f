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

	"leather/internal/bounded"
	"leather/internal/output"
	"leather/internal/tools"
	"leather/internal/warden"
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
}

func (p Program) throughShell() Program {
	p.Command, p.Args = "sh", []string{"-c", p.Command}
	return p
}

func (k *Kit) programTools() []tools.Builtin {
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
func (k *Kit) Execute(ctx context.Context, p Program) (string, error) {
	seconds, err := whole("timeout_seconds", p.Timeout, maxSeconds)
	if err != nil {
		return "", err
	}
	seconds = cmp.Or(seconds, defaultSeconds)
	limited, cancel := k.withTimeout(ctx, time.Duration(seconds)*time.Second)
	defer cancel()
	cmd, err := k.command(limited, p)
	if err != nil {
		return "", err
	}
	stdout, stderr := &bounded.Buffer{Limit: maxStreamBytes + spareBytes}, &bounded.Buffer{Limit: maxStreamBytes + spareBytes}
	finish, err := output.Capture(cmd, stdout, stderr, outputGrace)
	if err != nil {
		return "", fmt.Errorf("start %s: %w", p.Command, err)
	}
	// A session of its own is a process group to kill, and has no way to the user's terminal.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	release, err := warden.Start(cmd)
	if err != nil {
		finish()
		return "", fmt.Errorf("start %s: %w", p.Command, err)
	}
	defer release()
	err = cmd.Wait()
	finish()
	_ = cmd.Cancel() // what it left in the background, if anything
	printed := k.section("stdout", stdout) + k.section("stderr", stderr)
	switch state := cmd.ProcessState; {
	case state != nil && state.Exited():
		return fmt.Sprintf("exit code %d%s", state.ExitCode(), printed), nil
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case limited.Err() != nil:
		return "", fmt.Errorf("timed out after %d s and was killed%s", seconds, printed)
	}
	return "", fmt.Errorf("%s ended with %w%s", p.Command, err, printed)
}

func (k *Kit) command(ctx context.Context, p Program) (*exec.Cmd, error) {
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
	cmd := exec.CommandContext(ctx, path, p.Args...)
	withheld := k.withheld()
	inherited := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(withheld, name)
	})
	cmd.Dir, cmd.Env = dir, slices.Concat(inherited, []string{"PWD=" + filepath.Clean(dir)}, p.Env)
	if w.Yolo {
		return cmd, nil
	}
	if err := k.sandbox(); err != nil {
		k.warned.Do(func() { k.opts.Log.Warn(Unconfined, "reason", err) })
	} else {
		confine(cmd, w.Dir)
	}
	return cmd, nil
}

// Unconfined says what it means that [CheckSandbox] fails.
const Unconfined = "executed programs are not sandboxed, and can write wherever this user can"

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

func (k *Kit) section(name string, printed *bounded.Buffer) string {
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
