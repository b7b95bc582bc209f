package tools

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"leather/mcp"
)

// Rehearsal answers calls in the place of the tools.
type Rehearsal struct {
	// Answer is given the tool's name as the model sees it.
	Answer func(ctx context.Context, tool string, args json.RawMessage) (string, error)
	// StandIn makes up the tool list of an MCP server that is not connected,
	// from the names in Known and in the library. Without it that is an outage.
	StandIn bool
	// Known maps names of the form server__tool to their schemas, which may be nil.
	Known map[string]json.RawMessage
}

// Rehearse returns a bench that offers the same tools as b, and runs none of them.
// Only a call that [ReadsPrompt] is answered as ever.
func (b *Bench) Rehearse(r Rehearsal) *Bench {
	return &Bench{env: b.env, builtins: b.builtins, rehearsal: &r, described: b.described}
}

// Describing returns a bench for rehearsals whose stand-ins have descriptions, by names of the form server__tool.
func (b *Bench) Describing(tools map[string]string) *Bench {
	return &Bench{env: b.env, builtins: b.builtins, rehearsal: b.rehearsal, described: tools}
}

// ReadsPrompt reports whether a call to a built-in tool only fetches the text of
// the agent's own skills, which is as much a part of its revision as its prompt is.
func ReadsPrompt(tool string, args json.RawMessage) bool {
	var read struct{ File string }
	return tool == "list_skills" || (tool == "read_skill" || tool == "load_skill") && json.Unmarshal(args, &read) == nil && read.File == ""
}

// standIns returns the tools that a server is said to have.
func (r *binder) standIns(server string) (listed []mcp.Tool) {
	known := r.bench.rehearsal.Known
	names := slices.Concat(slices.Collect(maps.Keys(known)), r.scope.Tools)
	for _, toolset := range r.lib.Toolsets {
		names = append(names, toolset.Tools...)
	}
	for _, skill := range r.lib.Skills {
		for _, t := range skill.Tools {
			if t.MCP != nil {
				names = append(names, qualify(t.MCP.Server, t.MCP.Tool))
			}
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if tool, ok := strings.CutPrefix(name, server+separator); ok && !isGlob(name) {
			listed = append(listed, mcp.Tool{Name: tool, Description: r.bench.described[name], Schema: known[name]})
		}
	}
	return listed
}
