package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/user"
	"strings"

	"leather/internal/agent"
)

// asker puts questions on stderr and reads their answers from stdin.
type asker struct {
	*env
	lines *bufio.Reader
}

func (e *env) newAsker() asker { return asker{e, bufio.NewReader(e.stdin)} }

// ask returns one line, which is empty at the end of input. A read cannot be
// called off, so once ctx has ended the command must end too.
func (a asker) ask(ctx context.Context, question string) (string, error) {
	fmt.Fprint(a.errOut, question)
	var line string
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = a.lines.ReadString('\n')
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case err := <-done:
		if err != nil || !isTerminal(a.stdin) {
			fmt.Fprintln(a.errOut) // no line end was echoed
		}
		if errors.Is(err, io.EOF) {
			err = nil
		}
		return strings.TrimRight(line, "\r\n"), err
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
	if !isTerminal(a.stdin) {
		const why = "it needs approval, and leather run has no terminal to ask at"
		a.warn(fmt.Sprintf("the call of %s is denied: %s", oneLine(call.Tool), why))
		return agent.Decision{Reason: why}, "leather run", nil
	}
	if call.Risk != "" {
		a.warn(oneLine(call.Risk))
	}
	answer, err := a.ask(ctx, fmt.Sprintf("Allow %s %s? [y/N] ", oneLine(call.Tool), oneLine(a.secrets.Scrub(string(call.Arguments)))))
	answer = strings.ToLower(strings.TrimSpace(answer))
	if d.Approved = answer == "y" || answer == "yes"; !d.Approved {
		d.Reason = "the user said no"
	}
	if u, err := user.Current(); err == nil {
		by = u.Username
	}
	return d, by, err
}
