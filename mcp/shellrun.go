package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"leather/internal/base/proc"
	"leather/internal/base/textx"
)

const (
	defaultOutputCap      = 4000
	defaultTimeoutSeconds = 30
	// Keeps a huge timeout from overflowing a Duration.
	maxTimeoutSeconds = 1e9
)

var shellPlaceholder = regexp.MustCompile(`\{\{([^{}]+)\}\}`)

// commandLine checks the arguments and fills them in. One pass over the
// template means that a value is never read as a template itself.
func (t *shellTool) commandLine(given map[string]json.RawMessage) ([]string, error) {
	values := map[string]string{}
	maps.Copy(values, t.Defaults)
	for name, raw := range given {
		if string(raw) != "null" {
			values[name] = textx.FromJSON(raw)
		}
	}
	for _, name := range t.Required {
		if _, ok := values[name]; !ok {
			return nil, fmt.Errorf("missing required argument %q", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.compiled)) {
		if !t.compiled[name].MatchString(values[name]) {
			return nil, fmt.Errorf("argument %q does not match the pattern %s", name, t.Patterns[name])
		}
	}
	args := make([]string, len(t.Args))
	for i, arg := range t.Args {
		args[i] = shellPlaceholder.ReplaceAllStringFunc(arg, func(placeholder string) string {
			key := placeholder[2 : len(placeholder)-2]
			if strings.HasPrefix(key, "env.") || strings.HasPrefix(key, "env:") {
				return os.Getenv(key[len("env."):])
			}
			if value, ok := values[key]; ok {
				return value
			}
			return placeholder
		})
	}
	return args, nil
}

// withTimeoutCause is replaced by a test that chooses when a command's time starts.
var withTimeoutCause = context.WithTimeoutCause

// run returns what the tool's command printed.
func (s *shell) run(ctx context.Context, t *shellTool, given map[string]json.RawMessage) (string, error) {
	args, err := t.commandLine(given)
	if err != nil {
		return "", err
	}
	path, err := findExecutable(t.Command, "")
	if _, missing := errors.AsType[notFoundError](err); missing && t.Optional {
		return t.Command + " is not installed", nil
	} else if err != nil {
		return "", err
	}
	timeout := time.Duration(min(cmp.Or(t.TimeoutSeconds, defaultTimeoutSeconds), maxTimeoutSeconds) * float64(time.Second))
	ctx, cancel := withTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
	defer cancel()

	limit := cmp.Or(t.OutputCapBytes, s.file.OutputCapBytes, defaultOutputCap)
	stdout, stderr := &proc.Buffer{Limit: limit}, &proc.Buffer{Limit: limit}
	cmd := proc.Command{Path: path, Name: t.Command, Args: args, Stdout: stdout, Stderr: stderr, OutputGrace: pipeGrace}
	err = s.commands.Run(ctx, cmd)
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		status := exit.Error()
		if exit.State.Exited() {
			status = fmt.Sprintf("exit %d", exit.State.ExitCode())
		}
		if said := cmp.Or(strings.TrimSpace(capped(stderr)), strings.TrimSpace(capped(stdout))); said != "" {
			status += ": " + said
		}
		return "", errors.New(status)
	} else if err != nil {
		return "", err
	}
	return capped(stdout), nil
}

// capped returns what a command printed. If that was too much, it ends at a whole line and says so.
func capped(printed *proc.Buffer) string {
	text := printed.String()
	if !printed.Dropped() {
		return text
	}
	if i := strings.LastIndexByte(text, '\n'); i > 0 {
		text = text[:i]
	}
	return strings.ToValidUTF8(text, "") + "\n[output capped]\n"
}
