package pipeline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"leather/api"
	"leather/internal/agent/prompt"
	"leather/internal/base/expr"
	"leather/internal/base/proc"
	"leather/internal/base/textx"
	"leather/internal/work/request"
)

const (
	// KeyVariable holds a call's idempotency key in the environment of its program.
	KeyVariable = "LEATHER_IDEMPOTENCY_KEY"

	// maxArgumentBytes is about the most that Linux takes in one argument or variable.
	maxArgumentBytes = 120 << 10
	stderrBytes      = 64 << 10
	// excerptBytes is how much of what a failed call has said its error shows.
	excerptBytes = 2000
)

func (a Actions) run(ctx context.Context, dir string, call *Call) (Data, error) {
	words, values, err := fillCommand(request.Filler(ctx, call.Scope, request.Resolved{Resolver: a.Secrets}), call.Step.Run)
	if err != nil {
		return Data{}, inField("run", err)
	}
	input, err := call.Input()
	if err != nil {
		return Data{}, err
	}
	path, err := proc.LookPath(words[0], dir)
	if err != nil {
		return Data{}, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stdout, stderr := &proc.Buffer{Limit: MaxResultBytes, Full: stop}, &proc.Buffer{Limit: stderrBytes}
	err = proc.Run(ctx, proc.Command{
		Path: path, Name: words[0], Args: words[1:], Dir: dir,
		Env:   slices.Concat(a.Env(call.Step.Run.String()), values, []string{KeyVariable + "=" + call.Key}),
		Stdin: bytes.NewReader(input.Content), Stdout: stdout, Stderr: stderr, OutputGrace: time.Second,
		Isolation: proc.OwnSession, TermGrace: 2 * time.Second,
	})
	if stdout.Dropped() {
		return Data{}, errTooLarge
	}
	if err != nil {
		said := a.Secrets.Scrub(strings.TrimSpace(stderr.String() + "\n" + stdout.String()))
		return Data{}, errors.New(strings.TrimSuffix(fmt.Sprintf("%v: %s", err, textx.Excerpt(said, excerptBytes)), ": "))
	}
	return Data{Content: []byte(stdout.String())}, nil
}

// fillCommand returns a program with its arguments, and the variables that hold the values of a script.
func fillCommand(f expr.Filler, command api.Command) (words, env []string, err error) {
	if command.Script == "" {
		words, err = fillArguments(f, command.Args)
		return words, nil, err
	}
	parts, err := f.Parts(command.Script)
	if err != nil {
		return nil, nil, err
	}
	for _, part := range parts {
		if err := checkWord(part.Text); err != nil {
			return nil, nil, err
		}
	}
	script, env := prompt.ShellParts(parts)
	return []string{"sh", "-c", script}, env, nil
}

func fillArguments(f expr.Filler, templates []string) (words []string, err error) {
	for i, template := range templates {
		parts, err := f.Parts(template)
		if err != nil {
			return nil, err
		}
		word := expr.Join(parts, func(value string) string { return value })
		if err := checkWord(word); err != nil {
			return nil, err
		}
		if startsWithDataDash(parts) && !slices.Contains(templates[:i], "--") {
			return nil, fmt.Errorf("%s gives %.40q, which %s would take for an option; "+
				"put -- before it, or join it to its option, as in --message=%[1]s", template, word, templates[0])
		}
		words = append(words, word)
	}
	return words, nil
}

// startsWithDataDash reports whether the first character of a word is a dash that a value has brought.
func startsWithDataDash(parts []expr.Part) bool {
	first := slices.IndexFunc(parts, func(p expr.Part) bool { return p.Text != "" })
	return first >= 0 && parts[first].IsData && strings.HasPrefix(parts[first].Text, "-")
}

func checkWord(word string) error {
	switch {
	case len(word) > maxArgumentBytes:
		return fmt.Errorf("a value is longer than the limit of %d KiB for an argument; pass it as the input", maxArgumentBytes>>10)
	case strings.Contains(word, "\x00"):
		return errors.New("a value holds a NUL character, which no argument can; pass it as the input")
	}
	return nil
}

func planCommand(f expr.Filler, command api.Command) (p Plan, err error) {
	if command.Script == "" {
		p.Command, err = fillArguments(f, command.Args)
		return p, inField("run", err)
	}
	template, err := expr.ParseTemplate(command.Script)
	if err != nil {
		return p, inField("run", err)
	}
	p.Script, p.Values = command.Script, map[string]string{}
	for _, segment := range template {
		if segment.Expression == nil {
			continue
		}
		value, err := f.Source.Value(segment.Expression)
		if err != nil {
			return p, inField("run", err)
		}
		p.Values[segment.Expression.String()] = expr.Text(value)
	}
	return p, nil
}
