package chat

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"leather/internal/agent"
	"leather/internal/agent/tools"
	"leather/internal/cli/console"
	"leather/internal/cli/output"
	"leather/llm"
)

// skillsListed is how many skills /help names.
const skillsListed = 20

type command struct {
	name, about string
	run         func(*Session, context.Context)
}

func commands() []command {
	return []command{
		{"attach", "Send the file whose path follows with your next message", nil},
		{"stats", "Show the turns, the size of the context and the tokens spent", (*Session).stats},
		{"show", "Print the context, as the model gets it", (*Session).show},
		{"reset", "Forget the conversation, and keep the system prompt", (*Session).reset},
		{"compact", "Replace the conversation with a summary", (*Session).compact},
		{"help", "Show this list", (*Session).help},
		{"quit", "Leave; so do /exit, exit, quit and Ctrl-D", nil},
	}
}

func (s *Session) stats(context.Context) {
	messages := s.context()
	size := strconv.Itoa(agent.Tokens(messages))
	if s.profile.Window > 0 {
		size += " of " + strconv.Itoa(s.profile.Window)
	}
	s.View.Print(fmt.Sprintf("agent:   %s\nmodel:   %s\nturns:   %d\ncontext: %s, about %s tokens, tools aside\ntokens:  %s\n",
		s.profile.Name, s.profile.Model, s.Record.Turns, output.Count(len(messages), "message"), size, console.Tokens(s.Record.Usage)))
}

func (s *Session) show(context.Context) {
	if len(s.context()) == 0 {
		s.View.Print("the context is empty\n")
	}
	for _, m := range s.context() {
		text := strings.TrimRight(m.Content, "\n")
		for _, call := range m.ToolCalls {
			text = strings.TrimPrefix(fmt.Sprintf("%s\ncalls %s %s", text, call.Name, call.Arguments), "\n")
		}
		s.View.Print(fmt.Sprintf("[%s] %s\n", m.Role, strings.ReplaceAll(text, "\n", "\n    ")))
	}
}

func (s *Session) reset(context.Context) {
	s.Record, s.Attached = Record{Setup: s.Record.Setup}, nil
	s.save()
	s.View.Print("conversation reset\n")
}

func (s *Session) compact(ctx context.Context) {
	if !slices.ContainsFunc(s.Record.Messages, func(m llm.Message) bool { return m.Role != llm.System }) {
		s.View.Print("there is nothing to compact\n")
		return
	}
	before := agent.Tokens(s.Record.Messages)
	compacted := s.turn(ctx, "", true)
	if compacted {
		s.View.Print(fmt.Sprintf("compacted from about %d to %d tokens\n", before, agent.Tokens(s.Record.Messages)))
	}
}

func (s *Session) help(context.Context) {
	var b strings.Builder
	row := func(name, about string) { fmt.Fprintf(&b, "%-13s %s\n", name, about) }
	for _, c := range commands() {
		row("/"+c.name, c.about)
	}
	row("/SKILL args", "Send a skill's instructions, with your arguments")
	row("Ctrl-C", "Stop the answer, or clear the line; on an empty line, leave")
	skills := s.Partner.Skills()
	if len(skills) > 0 {
		b.WriteString("\nSkills:\n")
	}
	for _, skill := range skills[:min(len(skills), skillsListed)] {
		row("/"+skill.Name, tools.Summary(skill, 64))
	}
	if more := len(skills) - skillsListed; more > 0 {
		fmt.Fprintf(&b, "and %d more; see leather skills list\n", more)
	}
	s.View.Print(b.String())
}

func (s *Session) completions() []string {
	names := []string{"/exit"}
	for _, c := range commands() {
		names = append(names, "/"+c.name)
	}
	for _, skill := range s.Partner.Skills() {
		names = append(names, "/"+skill.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
