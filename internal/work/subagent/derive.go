package subagent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"leather/internal/agent"
	"leather/internal/agent/tools"
)

const systemPrompt = "You are a subagent: another agent has handed you one task. You cannot ask it anything. " +
	"Do the task, with your tools if it needs them, and reply with the result alone, complete and brief."

// depth returns how many ancestors the children have.
func (s *Supervisor) depth() int { return strings.Count(s.path(), "-") + 1 }

// path returns what the parent's name adds to the root's, such as -1-2.
func (s *Supervisor) path() string { return strings.TrimPrefix(s.parent.Run, s.parent.Root) }

// derive returns the definition that a child runs with.
func (s *Supervisor) derive(caller agent.Caller, args createArgs) (*agent.Definition, error) {
	listed := s.parent.Definition.Subagents
	if args.Agent == "" && slices.Contains(listed, args.Name) {
		args.Agent = args.Name
	}
	var d agent.Definition
	var err error
	switch {
	case args.Agent == "":
		d = s.adHoc(caller)
	case slices.Contains(listed, args.Agent):
		d, err = s.declared(args.Agent)
	default:
		err = fmt.Errorf("agent %q is not one that you may start; those are: %s", args.Agent, joinNames(listed))
	}
	if err != nil {
		return nil, err
	}
	if args.AllowedTools != nil {
		// A listed Agent would bring back tools that were just taken away.
		d.Subagents = nil
		d.Only, err = narrow(d.Only, args.AllowedTools)
		if err != nil {
			return nil, err
		}
	}
	if s.depth() >= s.parent.Limits.MaxDepth {
		d.Subagents = nil
		d.Only = slices.DeleteFunc(d.Only, func(name string) bool { return slices.Contains(agent.SubagentTools, name) })
	}
	if len(d.Subagents) > 0 {
		d.Team = s.parent.Definition.Team
	}
	// A listed Agent works where its parent does, in the sandbox that its own file gives it.
	d.Workspace.Dir, d.Workspace.Yolo = s.parent.Definition.Workspace.Dir, s.parent.Definition.Workspace.Yolo
	d.ToolRounds, d.WrapUp = min(d.ToolRounds, s.parent.Limits.MaxIterations), true
	return &d, nil
}

// adHoc returns the parent's model and tools, without its prompts, hooks or form of answer.
func (s *Supervisor) adHoc(caller agent.Caller) agent.Definition {
	p := s.parent.Definition
	name := strings.TrimSuffix(p.Agent, "/subagent") + "/subagent"
	return agent.Definition{
		Layout: p.Layout,
		Name:   name, Agent: name, Revision: p.Revision, Commit: p.Commit, BaseDir: p.BaseDir, Tags: p.Tags, TimeZone: p.TimeZone,
		SystemPrompt: systemPrompt, Parameters: p.Parameters,
		ModelRef: p.ModelRef, Provider: p.Provider, Model: cmp.Or(s.parent.Limits.Model, p.Model), Recorded: p.Recorded,
		Temperature: p.Temperature, TopP: p.TopP, Thinking: p.Thinking,
		ReasoningEffort: cmp.Or(s.parent.Limits.ReasoningEffort, p.ReasoningEffort),
		MaxTokens:       p.MaxTokens, ContextWindow: p.ContextWindow, Reserve: p.Reserve,
		SummarizeThreshold: p.SummarizeThreshold, ResultPaging: p.ResultPaging,
		ToolTimeout: p.ToolTimeout, ToolRounds: s.parent.Limits.MaxIterations, Workspace: p.Workspace,
		Scope: caller.Scope, Only: caller.Tools, OptionalTools: p.OptionalTools, Library: p.Library, Subagents: p.Subagents,
	}
}

// declared returns a listed Agent as it was when the root began, under its parent's approval rules.
func (s *Supervisor) declared(name string) (agent.Definition, error) {
	d := *s.parent.Definition.Team[name]
	d.Library = d.Library.Under(s.parent.Definition.Library)
	names, _, err := d.Check(s.parent.Tools)
	if agent.IsOutage(err) {
		err = &tools.Postponed{Cause: err}
	}
	d.Only = append([]string{}, names...)
	return d, err
}

// narrow returns those of the tools that the entries stand for. Each must stand for one.
func narrow(have, entries []string) ([]string, error) {
	for _, entry := range entries {
		if !slices.ContainsFunc(have, func(name string) bool { return tools.Match(entry, name) }) {
			return nil, fmt.Errorf("allowed_tools can only narrow, and %q is not among the subagent's tools: %s", entry, joinNames(have))
		}
	}
	return slices.DeleteFunc(append([]string{}, have...), func(name string) bool {
		return !slices.ContainsFunc(entries, func(entry string) bool { return tools.Match(entry, name) })
	}), nil
}

func joinNames(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }
