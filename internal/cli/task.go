package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/cli/chat"
	"leather/internal/cli/console"
	"leather/internal/cli/output"
	"leather/internal/work"
)

// task answers one message, with no conversation before or after.
func (r agentRunner) task(ctx context.Context, f *runFlags, message string) error {
	view := newView(r.streams, r.secrets, &f.agentFlags, false)
	p, err := r.openAssistant(ctx, &f.agentFlags, view)
	if err != nil {
		return err
	}
	defer p.Runtime.Close()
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
	once.Ask = newAsker(r.streams, r.secrets).approve
	if once.Documents, err = chat.ReadFiles(ctx, f.attached...); err != nil {
		return err
	}
	if err := addStdin(ctx, r.streams, f, &once); err != nil {
		return err
	}
	for range r.settings.Loop {
		report, err := p.Runtime.Run(ctx, once)
		r.streams.Progress.Clear()
		if r.settings.Stats {
			view.Note("tokens: %s", console.Tokens(report.Result.Usage))
		}
		if err := printOutcome(r.streams, r.secrets, f.format, report, err); err != nil {
			return err
		}
	}
	return nil
}

// outcome is what run -o json prints.
type outcome struct {
	Run       string        `json:"run"`
	Agent     string        `json:"agent"`
	Answer    string        `json:"answer"`
	Error     string        `json:"error,omitempty"`
	Warnings  []string      `json:"warnings,omitempty"`
	Usage     api.Usage     `json:"usage"`
	ToolCalls []outcomeCall `json:"toolCalls,omitzero"`
}

type outcomeCall struct {
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`
	Error     string          `json:"error,omitempty"`
}

// printOutcome prints what a run came to, and returns its error.
func printOutcome(streams *output.Streams, secrets *secret.Resolver, format string, r work.Report, failure error) error {
	switch {
	case format == "json" && r.Run != nil:
	case failure != nil:
		return failure
	default:
		return streams.PrintAnswer(r.Result.Output)
	}
	printErr := streams.PrintJSONLine(outcomeOf(secrets, r, failure))
	return cmp.Or(failure, printErr)
}

func outcomeOf(secrets *secret.Resolver, r work.Report, failure error) outcome {
	o := outcome{
		Run: r.Run.Name, Agent: r.Definition.Name, Answer: r.Result.Output, Usage: r.Result.Usage, ToolCalls: []outcomeCall{},
	}
	o.Warnings = r.Result.Warnings
	if failure != nil {
		o.Error = secrets.Scrub(failure.Error())
	}
	for _, turn := range r.Result.Turns {
		for _, call := range turn.ToolCalls {
			o.ToolCalls = append(o.ToolCalls, outcomeCall{call.Name, json.RawMessage(call.Args), call.Error})
		}
	}
	return o
}
