package tools

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"leather/mcp"
)

// Stubs answer calls in the place of the tools.
type Stubs struct {
	// Answer is given the tool's name as the model sees it.
	Answer func(ctx context.Context, tool string, args json.RawMessage) (string, error)
	// InferTools makes up the tool list of an MCP server that is not connected,
	// from the names in Known and in the library. Without it that is an outage.
	InferTools bool
	// Known maps names of the form server__tool to their schemas, which may be nil.
	Known map[string]json.RawMessage
}

// DryRun returns a registry that offers the same tools as r, and runs none of them.
// Only a call that [ReadsPrompt] is answered as ever.
func (r *Registry) DryRun(stubs Stubs) *Registry {
	return &Registry{opts: r.opts, builtins: r.builtins, stubs: &stubs, descriptions: r.descriptions}
}

// WithDescriptions returns a registry for dry runs whose inferred tools have descriptions, by names of the form server__tool.
func (r *Registry) WithDescriptions(tools map[string]string) *Registry {
	return &Registry{opts: r.opts, builtins: r.builtins, stubs: r.stubs, descriptions: tools}
}

// ReadsPrompt reports whether a call to a built-in tool only fetches the text of
// the agent's own skills, which is as much a part of its revision as its prompt is.
func ReadsPrompt(tool string, args json.RawMessage) bool {
	var read struct{ File string }
	return tool == "list_skills" ||
		(tool == "read_skill" || tool == "load_skill") && json.Unmarshal(args, &read) == nil && read.File == ""
}

// inferredTools returns the tools that a server is said to have.
func (b *binder) inferredTools(server string) (listed []mcp.Tool) {
	known := b.registry.stubs.Known
	names := slices.Concat(slices.Collect(maps.Keys(known)), b.scope.Tools)
	for _, toolset := range b.lib.Toolsets {
		names = append(names, toolset.Tools...)
	}
	for _, skill := range b.lib.Skills {
		for _, t := range skill.Tools {
			if t.MCP != nil {
				names = append(names, qualify(t.MCP.Server, t.MCP.Tool))
			}
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if tool, ok := strings.CutPrefix(name, server+separator); ok && !isGlob(name) {
			listed = append(listed, mcp.Tool{Name: tool, Description: b.registry.descriptions[name], Schema: known[name]})
		}
	}
	return listed
}
