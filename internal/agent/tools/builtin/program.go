package builtin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"leather/internal/agent/tools"
	"leather/internal/base/proc"
	"leather/internal/base/proc/sandbox"
	"leather/internal/base/secret"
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

// programTools run programs, in a sandbox unless the user has lifted it.
type programTools struct {
	settings func() Settings
	guard    *guard
	scrubber *secret.Resolver
	// writing is held while a program's changes are committed. It is shared with [fileTools].
	writing *sync.Mutex
	// checkSandbox is [sandbox.Check], and enforceable holds the policies that have passed it.
	checkSandbox func(sandbox.Policy, string) error
	enforceable  sync.Map
	// withTimeout starts a program's time.
	withTimeout func(context.Context, time.Duration) (context.Context, context.CancelFunc)
}

func (pt *programTools) list() []tools.Builtin {
	// A call whose arguments do not decode is refused, so it carries no risk.
	risk := func(ctx context.Context, raw json.RawMessage) string {
		var p Program
		_ = json.Unmarshal(raw, &p)
		return pt.risk(ctx, p)
	}
	shell := func(ctx context.Context, p Program) (string, error) {
		if len(p.Args) > 0 {
			return "", errors.New("shell takes no args; put the whole line in command")
		}
		return pt.execute(ctx, p.throughShell())
	}
	args := argument{name: "args", Type: "array", Items: &argument{Type: "string"}, Description: "Its arguments."}
	cwd := optional("cwd", "string", "Where it runs. Default: the work directory.")
	timeout := optional("timeout_seconds", "integer", fmt.Sprintf("Default %d, at most %d.", defaultSeconds, maxSeconds))
	return []tools.Builtin{
		define(tools.Builtin{Name: "execute_program", Risk: risk,
			Description: "Run a program, with no shell. Returns its exit code and output."},
			pt.execute, required("command", "The program alone, without arguments."), args, cwd, timeout),
		define(tools.Builtin{Name: "shell", Risk: risk,
			Description: "Run a command line with sh -c. Returns its exit code and output."},
			shell, required("command", "The command line."), cwd, timeout),
	}
}

func (pt *programTools) execute(ctx context.Context, p Program) (string, error) {
	seconds, err := parseCount("timeout_seconds", p.Timeout, maxSeconds)
	if err != nil {
		return "", err
	}
	w := tools.WorkspaceOf(ctx)
	cmd, err := pt.command(ctx, p)
	if err != nil {
		return "", err
	}
	seconds = cmp.Or(seconds, defaultSeconds)
	risk := pt.sandboxRisk(w)
	switch {
	case risk != "" && !tools.IsApproved(ctx):
		return "", fmt.Errorf("this call needs approval (%s)", risk)
	case risk != "" || unconfined(w):
		return pt.run(ctx, cmd, seconds).report(p)
	}
	return pt.runConfined(ctx, p, cmd, seconds)
}

func (pt *programTools) runConfined(ctx context.Context, p Program, cmd *proc.Command, seconds int) (string, error) {
	cmd.Env = append(cmd.Env, sandboxVariables...)
	c, err := pt.confine(ctx, cmd, p.Read)
	if err != nil {
		return "", fmt.Errorf("prepare the sandbox: %w", err)
	}
	defer c.box.Close()
	ran := pt.run(ctx, cmd, seconds)
	if failure := c.box.Failure(); ran.err == nil && failure != nil {
		ran.err = fmt.Errorf("%s ended with %w", p.Command, failure)
	}
	failed := ran.err != nil || ran.exit != nil
	ran.printed += c.refusals(cmd.Env, ran.printed, failed, pt.guard.withheld())
	pt.writing.Lock()
	note, dropped := c.commit()
	pt.writing.Unlock()
	ran.printed += note
	result, err := ran.report(p)
	switch {
	case dropped == nil:
		return result, err
	case err != nil:
		return "", fmt.Errorf("%w\n%w", dropped, err)
	}
	return "", fmt.Errorf("%w\n%s", dropped, result)
}

// execution is what came of running a program.
type execution struct {
	printed string
	// exit is set if the program ended without success.
	exit *proc.ExitError
	// err is set if the program did not start or had to be killed.
	err error
}

func (pt *programTools) run(ctx context.Context, cmd *proc.Command, seconds int) execution {
	limited, cancel := pt.withTimeout(ctx, time.Duration(seconds)*time.Second)
	defer cancel()
	stdout := &proc.Buffer{Limit: maxStreamBytes + spareBytes}
	stderr := &proc.Buffer{Limit: maxStreamBytes + spareBytes}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	err := proc.Run(limited, *cmd)
	printed := pt.section("stdout", stdout) + pt.section("stderr", stderr)
	exit, started := errors.AsType[*proc.ExitError](err)
	switch {
	case err == nil, started && exit.State.Exited():
		return execution{printed: printed, exit: exit}
	case ctx.Err() != nil:
		return execution{err: context.Cause(ctx)}
	case limited.Err() != nil:
		return execution{printed: printed, err: fmt.Errorf("timed out after %d s and was killed", seconds)}
	case !started:
		return execution{err: fmt.Errorf("start the program: %w", err)}
	}
	return execution{printed: printed, exit: exit}
}

// report returns what the model is told of the program.
func (e execution) report(p Program) (string, error) {
	switch {
	case e.err != nil:
		return "", fmt.Errorf("%w%s", e.err, e.printed)
	case e.exit == nil:
		return "exit code 0" + e.printed, nil
	case !e.exit.State.Exited():
		return "", fmt.Errorf("%s ended with %w%s", p.Command, e.exit, e.printed)
	}
	return fmt.Sprintf("exit code %d%s", e.exit.State.ExitCode(), e.printed), nil
}

func (pt *programTools) command(ctx context.Context, p Program) (*proc.Command, error) {
	w := tools.WorkspaceOf(ctx)
	if err := checkDir(ctx, p.Cwd); err != nil {
		return nil, fmt.Errorf("cwd: %w", err)
	}
	dir := absolute(w.Dir, p.Cwd)
	path, err := proc.LookPath(p.Command, dir)
	if err != nil && strings.Contains(p.Command, " ") {
		return nil, fmt.Errorf("there is no program %q; command is the program alone, and args its arguments", p.Command)
	} else if err != nil {
		return nil, err
	}
	env := slices.Concat(pt.environment(w), []string{"PWD=" + filepath.Clean(dir)}, p.Env)
	return &proc.Command{
		Path: path, Args: p.Args, Dir: dir, Env: env,
		Isolation: proc.OwnSession, KillBackground: true, OutputGrace: outputGrace,
	}, nil
}

// environment returns the variables that a program inherits.
func (pt *programTools) environment(w tools.Workspace) []string {
	for _, name := range w.Sandbox.Env {
		pt.scrubber.Env(name) // This has the value scrubbed if it is named like a credential.
	}
	withheld := pt.guard.withheld()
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

func (pt *programTools) section(name string, printed *proc.Buffer) string {
	text := printed.String()
	if text == "" {
		return ""
	}
	text, shortened := truncate(pt.scrubber, text, maxStreamBytes)
	text = strings.TrimSuffix(text, "\n")
	if shortened || printed.Dropped() {
		text += fmt.Sprintf("\n[%s cut at %d KiB]", name, maxStreamBytes>>10)
	}
	return "\n" + name + ":\n" + text
}
