package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sys/unix"

	"leather/api"
	"leather/internal/chat"
	"leather/internal/console"
	"leather/internal/work"
)

const (
	maxStdinBytes = 16 << 20
	// stdinPatience is how long a pipe may stay silent before it counts as one that was only inherited.
	stdinPatience = 3 * time.Second
)

// namesFile reports whether an argument is, or can only be meant as, a file.
func namesFile(arg string) bool {
	if hasFileEnding(arg) {
		return true
	}
	info, err := os.Stat(arg)
	return err == nil && !info.IsDir()
}

func hasFileEnding(arg string) bool {
	return slices.Contains([]string{".md", ".yaml", ".yml"}, filepath.Ext(arg))
}

func namesResource(arg string) bool {
	prefix, name, _ := strings.Cut(arg, "/")
	kind := api.FindKind(prefix)
	return name != "" && kind != nil && (kind.Name == api.KindAgent || kind.Name == api.KindLifecycle)
}

// isTask tells a task from a file, a directory, KIND/NAME and a mistyped path.
func isTask(arg string) bool {
	pathLike := strings.Contains(arg, "/") && !strings.Contains(arg, "://") && !strings.ContainsFunc(arg, unicode.IsSpace)
	return !namesFile(arg) && !isDir(arg) && (!pathLike || strings.LastIndex(arg, "/") == 0)
}

// task answers one message, with no conversation before or after.
func (e *env) task(ctx context.Context, f *runFlags, message string) error {
	view := e.newView(&f.agentFlags, false)
	p, err := e.openPartner(ctx, &f.agentFlags, view)
	if err != nil {
		return err
	}
	defer p.Runner.Close()
	if f.agent == "" && p.Catalog().Get(api.Ref{Kind: api.KindAgent, Name: message}) != nil {
		return fmt.Errorf("there is no file %s; for the agent of that name, use leather run agent/%[1]s", message)
	}
	def, err := p.Ready(ctx)
	if err != nil {
		return err
	}
	if message, err = p.Message(message); err != nil {
		return err
	}
	once := p.Turn(def, message)
	once.Ask = e.newAsker().approve
	if once.Stdin, err = e.readStdin(ctx, f); err != nil {
		return err
	}
	for range e.settings.Loop {
		report, err := p.Runner.Run(ctx, once)
		if e.settings.Stats {
			view.Note("tokens: %s", console.Tokens(report.Result.Usage))
		}
		if err := e.printOutcome(f.format, report, err); err != nil {
			return err
		}
	}
	return nil
}

// readStdin returns what is piped or redirected in.
func (e *env) readStdin(ctx context.Context, f *runFlags) (string, error) {
	if file, ok := e.stdin.(*os.File); ok && !f.awaitStdin {
		if isDevice(file) {
			return "", nil
		}
		if silent(ctx, file) {
			e.warn(fmt.Sprintf("nothing came on stdin within %s, so it is left out; to wait for it, add the argument -", stdinPatience))
			return "", nil
		}
	}
	data, err := await(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(chat.Text(e.stdin), maxStdinBytes+1)) })
	switch {
	case errors.Is(err, unix.EBADF): // nohup leaves a stdin that cannot be read
	case err != nil:
		return "", fmt.Errorf("read stdin: %w", err)
	case len(data) > maxStdinBytes:
		return "", fmt.Errorf("stdin is larger than the limit of %d MiB", maxStdinBytes>>20)
	case strings.TrimSpace(string(data)) != "":
		return strings.ReplaceAll(string(data), "\r\n", "\n"), nil
	}
	return "", nil
}

// silent reports whether a file has neither data nor an end within stdinPatience.
func silent(ctx context.Context, file *os.File) bool {
	const stepMillis = 100
	for began := time.Now(); time.Since(began) < stdinPatience; {
		if poll(file, stepMillis) != 0 || ctx.Err() != nil {
			return false
		}
	}
	return true
}

// poll waits for a file to have data or to end, and returns the events that came.
func poll(file *os.File, millis int) int16 {
	fds := []unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLIN}}
	_, _ = unix.Poll(fds, millis) // a signal only ends the wait early
	return fds[0].Revents
}

// outcome is what run -o json prints.
type outcome struct {
	Run       string        `json:"run"`
	Agent     string        `json:"agent"`
	Answer    string        `json:"answer"`
	Error     string        `json:"error,omitempty"`
	Usage     api.Usage     `json:"usage"`
	ToolCalls []outcomeCall `json:"toolCalls"`
}

type outcomeCall struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	Error     string          `json:"error,omitempty"`
}

// printOutcome prints what a run came to, and returns its error.
func (e *env) printOutcome(format string, r work.Report, failure error) error {
	switch {
	case format == "json" && r.Run != nil:
	case failure != nil:
		return failure
	default:
		return e.printAnswer(r.Result.Output)
	}
	o := outcome{Run: r.Run.Name, Agent: r.Definition.Name, Answer: r.Result.Output, Usage: r.Result.Usage, ToolCalls: []outcomeCall{}}
	if failure != nil {
		o.Error = e.secrets.Scrub(failure.Error())
	}
	for _, turn := range r.Result.Turns {
		for _, call := range turn.ToolCalls {
			o.ToolCalls = append(o.ToolCalls, outcomeCall{call.Name, json.RawMessage(call.Args), call.Error})
		}
	}
	enc := json.NewEncoder(e.out)
	enc.SetEscapeHTML(false)
	return cmp.Or(failure, enc.Encode(o))
}
