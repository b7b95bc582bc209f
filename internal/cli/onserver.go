package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/agent/document"
	"leather/internal/cli/chat"
	"leather/internal/cli/console"
	"leather/internal/serve/client"
	"leather/internal/spec/config"
	"leather/internal/work"
)

// localFlags are those of run and chat that change an agent, which on a server only its own files do.
var localFlags = []string{
	"filename", "set", "values", "system", "system-prompt", "allow-tool", "yolo", "workdir", "max-iterations",
	"model", "llm-endpoint", "verbose", "dev", "dry-run", "stub", "input", "var", "item",
}

// serverChoice is what the flags say about running an agent on a server.
type serverChoice struct {
	// named says that this command line has named a server. The setting is not enough, as scripts that have it
	// for other commands count on run to use this machine's files, tools and outputs.
	named bool
	// localFlag is one of localFlags that was given, if any.
	localFlag string
}

func serverChoiceOf(s *config.Settings, cmd *cobra.Command) serverChoice {
	choice := serverChoice{named: s.Server != "" && cmd.Flags().Changed("server")}
	for _, name := range localFlags {
		if cmd.Flags().Changed(name) {
			choice.localFlag = "--" + name
		}
	}
	return choice
}

// takes reports whether the server runs an agent, which may be "".
func (c serverChoice) takes(agent string) (bool, error) {
	local := c.localFlag
	kind, _, qualified := strings.Cut(agent, "/")
	if namesFile(agent) || qualified && api.FindKind(kind) != api.FindKind(api.KindAgent) {
		local = agent
	}
	if c.named && local != "" {
		return false, usagef("--server runs agent/NAME as the server has it, so it does not take %s", local)
	}
	return c.named, nil
}

// openRemote returns the server's agent of a name or, with "", the only one that it offers.
func (r agentRunner) openRemote(ctx context.Context, f *agentFlags, name string, view *chat.View) (*chat.Remote, error) {
	c, err := r.conn.connect(ctx, existing, false)
	if err != nil {
		return nil, err
	}
	remote := &chat.Remote{Client: c, Agent: recordRef(api.KindAgent, name), View: view, ReasoningEffort: f.ReasoningEffort}
	if name == "" {
		remote.Agent, err = onlyAgentOf(ctx, c)
	}
	return remote, err
}

func onlyAgentOf(ctx context.Context, c *client.Client) (api.Ref, error) {
	self, err := c.Self(ctx)
	if err != nil {
		return api.Ref{}, err
	}
	var names []string
	for _, ref := range self.Offered {
		if ref.Kind == api.KindAgent {
			names = append(names, ref.Name)
		}
	}
	switch len(names) {
	case 0:
		return api.Ref{}, usagef("%s offers this token no agent; expose one, or name one with --agent", c.Where())
	case 1:
		return api.Ref{Kind: api.KindAgent, Name: names[0]}, nil
	}
	return api.Ref{}, usagef("choose one of the server's agents with --agent: %s", strings.Join(names, ", "))
}

// runOnServer has the server's agent answer a task, which may be "", with stdin and the attached files as its input.
func (r agentRunner) runOnServer(ctx context.Context, f *runFlags, name, task string) error {
	view := newView(r.streams, r.secrets, &f.agentFlags, false)
	remote, err := r.openRemote(ctx, &f.agentFlags, name, view)
	if err != nil {
		return err
	}
	turn := chat.Turn{Message: task}
	turn.Attached, err = chat.Attach(ctx, f.attached...)
	if err != nil {
		return err
	}
	piped, err := readStdin(ctx, r.streams, f)
	if err != nil {
		return err
	}
	if strings.TrimSpace(string(piped)) != "" {
		turn.Attached = append(turn.Attached, chat.Attachment{File: document.File{Content: piped}})
	}
	for range r.settings.Loop {
		report, err := remote.Answer(ctx, turn)
		if ctx.Err() != nil {
			return &exitError{130, errors.New("interrupted")}
		}
		if r.settings.Stats {
			view.Note("tokens: %s", console.Tokens(report.Result.Usage))
		}
		if err := r.printRemoteOutcome(f.format, report, err); err != nil {
			return err
		}
	}
	return nil
}

// printRemoteOutcome is printOutcome without the tool calls, which a server keeps to itself.
func (r agentRunner) printRemoteOutcome(format string, report work.Report, failure error) error {
	if errors.Is(failure, client.ErrUnfinished) {
		return &exitError{exitUnfinished, failure}
	}
	if format != "json" || report.Run == nil {
		return printOutcome(r.streams, r.secrets, format, report, failure)
	}
	result := report.Result
	o := outcome{Run: report.Run.Name, Agent: report.Run.Agent, Answer: result.Output, Usage: result.Usage}
	o.Warnings = result.Warnings
	if failure != nil {
		o.Error = failure.Error()
	}
	return errors.Join(failure, r.streams.PrintJSONLine(o))
}
