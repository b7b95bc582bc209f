package agent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/agent/tools"
)

// The reasons for which a listed subagent keeps its parent from running.
const (
	ReasonSubagentNotFound = "SubagentNotFound"
	ReasonSubagentNotReady = "SubagentNotReady"
)

// CreateSubagent is the tool without which the other [SubagentTools] have nothing to work on.
const CreateSubagent = "create_subagent"

// SubagentTools are the built-in tools that an Agent gets by listing subagents.
var SubagentTools = []string{
	CreateSubagent, "run_subagent", "await_subagent", "list_subagents", "read_subagent", "cancel_subagent",
}

// resolveTeam resolves every Agent that d lists, and those that they list. Lists may form a cycle.
func (d *Definition) resolveTeam(b Basis, view View) error {
	// What a subagent does not set for itself is left to the subagent limits.
	b.Defaults.Timeout, b.Defaults.ToolRounds = 0, math.MaxInt32
	for names := slices.Clone(d.Subagents); len(names) > 0; names = names[1:] {
		ref := api.Ref{Kind: api.KindAgent, Name: names[0]}
		if d.Team[ref.Name] != nil {
			continue
		}
		b.Agent = api.Lookup[*api.Agent](b.Catalog, ref.Kind, ref.Name)
		switch {
		case b.Agent == nil:
			return &tools.Unavailable{Ref: ref, Reason: ReasonSubagentNotFound, Message: fmt.Sprintf("subagent %q not found", ref.Name)}
		case api.IsSuspended(b.Agent):
			message := fmt.Sprintf("subagent %q is suspended; undo that with leather resume %s", ref.Name, ref)
			return &tools.Unavailable{Reason: ReasonSubagentNotReady, Message: message}
		}
		seen, err := view(b, tools.Scope{})
		if err != nil {
			return ofSubagent(ref.Name, err)
		}
		member, err := resolveAlone(seen, nil)
		if err != nil {
			return ofSubagent(ref.Name, err)
		}
		if d.Team == nil {
			d.Team = map[string]*Definition{}
		}
		member.Description = seen.Agent.Spec.Description
		d.Team[ref.Name] = member
		names = append(names, member.Subagents...)
	}
	for _, member := range d.Members()[1:] {
		d.Revision = shortHash([]byte(d.Revision + member.Revision))
	}
	return nil
}

// ofSubagent says whose fault a [*tools.Unavailable] is.
func ofSubagent(name string, err error) error {
	u, ok := errors.AsType[*tools.Unavailable](err)
	if !ok {
		return err
	}
	return &tools.Unavailable{Ref: u.Ref, Reason: u.Reason, Message: fmt.Sprintf("subagent %q: %s", name, u.Message)}
}

// Members returns d and then its team, by name. A pipeline's are the agents of its steps, each followed by its own team.
func (d *Definition) Members() []*Definition {
	members := []*Definition{d}
	for _, name := range slices.Sorted(maps.Keys(d.Agents)) {
		members = append(members, d.Agents[name].Members()...)
	}
	for _, name := range slices.Sorted(maps.Keys(d.Team)) {
		members = append(members, d.Team[name])
	}
	return members
}

func (d *Definition) checkTeam(b *tools.Registry) error {
	for _, name := range slices.Sorted(maps.Keys(d.Team)) {
		if _, _, err := d.Team[name].Check(b); err != nil {
			return ofSubagent(d.Team[name].Agent, err)
		}
	}
	return nil
}

// subagentPrompt tells the model of the Agents that it may start.
func (d *Definition) subagentPrompt() string {
	if len(d.Subagents) == 0 {
		return ""
	}
	lines := []string{"These agents can work for you. Give one's name as `agent` to create_subagent:"}
	for _, name := range d.Subagents {
		lines = append(lines, "- "+name+": "+cmp.Or(d.Team[name].Description, "(no description)"))
	}
	return strings.Join(lines, "\n")
}

// filterTools removes the tools that a subagent is not given.
func (d *Definition) filterTools(set *tools.Set) {
	set.Tools = slices.DeleteFunc(set.Tools, func(t *tools.Tool) bool { return d.Only != nil && !slices.Contains(d.Only, t.Name) })
}
