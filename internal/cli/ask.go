package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/base/secret"
	"leather/internal/cli/console"
	"leather/internal/cli/output"
)

// asker puts questions to a person.
type asker struct {
	streams *output.Streams
	secrets *secret.Resolver
	ask     func(ctx context.Context, question string) (string, error)
}

// newAsker asks on stderr and reads a line of stdin, which is empty at the end of input.
func newAsker(streams *output.Streams, secrets *secret.Resolver) asker {
	var asking sync.Mutex // subagents may ask at the same time
	return asker{streams, secrets, func(ctx context.Context, question string) (string, error) {
		asking.Lock()
		defer asking.Unlock()
		resume := streams.Progress.Pause()
		defer resume()
		fmt.Fprint(streams.ErrOut, question)
		line, err := awaitRead(ctx, func() (string, error) { return readLine(streams.In) })
		if err != nil || !output.IsTerminal(streams.In) {
			fmt.Fprintln(streams.ErrOut) // no line end was echoed
		}
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return strings.TrimRight(line, "\r"), err
	}}
}

// readLine reads nothing past the line, as the rest may belong to the script that runs leather.
func readLine(r io.Reader) (string, error) {
	var line []byte
	next := make([]byte, 1)
	for {
		_, err := io.ReadFull(r, next)
		if err != nil || next[0] == '\n' {
			return string(line), err
		}
		line = append(line, next[0])
	}
}

// parameters asks for each parameter that has no value.
func (a asker) parameters(ctx context.Context, def *agent.Definition) (vars map[string]string, err error) {
	vars = map[string]string{}
	for _, name := range def.EmptyParameters() {
		if vars[name], err = a.ask(ctx, name+": "); err != nil {
			return nil, err
		}
	}
	return vars, nil
}

// approve asks a person at a terminal. Piped input never approves a call.
func (a asker) approve(ctx context.Context, call agent.Call) (d agent.Decision, by string, err error) {
	if !output.IsTerminal(a.streams.In) {
		const why = "it needs approval, and there is no terminal to ask at"
		a.streams.Warnf("the call of %s is denied: %s", console.OneLine(call.Tool), why)
		return agent.Decision{Reason: why}, "leather", nil
	}
	if call.Risk != "" {
		a.streams.Warn(console.OneLine(call.Risk))
	}
	tool, arguments := console.OneLine(call.Tool), a.secrets.Scrub(string(call.Arguments))
	question := fmt.Sprintf("Allow %s %s? [y/N] ", tool, console.OneLine(arguments))
	if api.IsStep(call.Tool) {
		question = fmt.Sprintf("%s:\n%s\nAllow %[1]s? [y/N] ", tool, showPlan(json.RawMessage(arguments)))
	}
	answer, err := a.ask(ctx, question)
	d.Approved = isYes(answer)
	if !d.Approved {
		d.Reason = "the user said no"
	}
	return d, userName(), err
}

// showPlan returns what a step will run or send, indented, and with the line breaks of a script or a body.
func showPlan(plan json.RawMessage) string {
	text, err := output.Outline(plan)
	if err != nil {
		text = string(plan)
	}
	return output.Indent(console.Plain(text), "  ")
}

func isYes(answer string) bool {
	answer = strings.ToLower(strings.TrimSpace(answer))
	return answer == "y" || answer == "yes"
}
