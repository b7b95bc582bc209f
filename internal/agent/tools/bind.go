package tools

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"leather/api"
	"leather/llm"
	"leather/mcp"
)

// The reasons of an [Unavailable].
const (
	ReasonSkillNotFound     = "SkillNotFound"
	ReasonToolsetNotFound   = "ToolsetNotFound"
	ReasonToolNotFound      = "ToolNotFound"
	ReasonMCPServerNotFound = "MCPServerNotFound"
	ReasonMCPServerNotReady = "MCPServerNotReady"
	ReasonDuplicateTool     = "DuplicateTool"
)

// Unavailable is why a scope cannot be bound.
type Unavailable struct {
	// Ref is the Skill, Toolset or MCPServer to wait for. It is zero if the fault is a tool's name.
	Ref     api.Ref
	Reason  string
	Message string
}

func (u *Unavailable) Error() string { return u.Message }

// Set is the tools of one scope.
type Set struct {
	// Tools are in the order in which the scope names them.
	Tools []*Tool
	// Missing is what an optional scope went without, such as skill/git or tool/grep.
	Missing []string
	// Warnings name the requireApproval and idempotent entries that match no tool.
	Warnings []string
}

// Find returns the tool with a name, as the model sees it or as it is written, or nil.
func (s *Set) Find(name string) *Tool {
	name = llm.WireName(name)
	for _, t := range s.Tools {
		if t.Name == name {
			return t
		}
	}
	return nil
}

// Bind resolves a scope of l. The error is an [*Unavailable]. With optional,
// what does not exist is left out instead; a server that exists but is down is
// an error even so, since work should wait out an outage.
func (b *Registry) Bind(l *Library, s Scope, optional bool) (*Set, error) {
	r := &binder{registry: b, lib: l, scope: s, optional: optional, set: &Set{}, skills: slices.Sorted(maps.Keys(l.Skills))}
	for _, name := range s.Skills {
		r.skill(name)
	}
	for _, name := range s.Toolsets {
		toolset, ok := l.Toolsets[name]
		if !ok {
			r.lackResource(api.KindToolset, name, ReasonToolsetNotFound)
		}
		members := r.resolve(toolset.Tools)
		r.add(members...)
		r.checkPolicy(name, members)
	}
	r.add(r.resolve(s.Tools)...)
	if r.fault != nil {
		return nil, r.fault
	}
	for _, t := range r.set.Tools {
		l.applyPolicy(t)
	}
	return r.set, nil
}

// binder is the state of one Bind.
type binder struct {
	registry *Registry
	lib      *Library
	scope    Scope
	skills   []string
	optional bool
	set      *Set
	fault    *Unavailable // the first
	// madeUp says that a server's list holds stand-ins, so a glob may well match none.
	madeUp bool
}

func (r *binder) fail(u *Unavailable) { r.fault = cmp.Or(r.fault, u) }

// lack records that something does not exist.
func (r *binder) lack(label, suggestion string, u *Unavailable) {
	if suggestion != "" {
		u.Message += fmt.Sprintf("; did you mean %q?", suggestion)
	}
	if !r.optional {
		r.fail(u)
	} else if !slices.Contains(r.set.Missing, label) {
		r.set.Missing = append(r.set.Missing, label)
	}
}

func (r *binder) lackResource(kind, name, reason string) {
	ref := api.Ref{Kind: kind, Name: name}
	r.lack(ref.String(), r.lib.Nearest[ref.String()], &Unavailable{ref, reason, fmt.Sprintf("%s %q not found", strings.ToLower(kind), name)})
}

func (r *binder) lackTool(name, suggestion, why string) {
	r.lack(toolLabel(name), suggestion, &Unavailable{Reason: ReasonToolNotFound, Message: fmt.Sprintf("tool %q not found%s", name, why)})
}

func (r *binder) add(tools ...*Tool) {
	for _, t := range tools {
		if other := r.set.Find(t.Name); other == nil {
			r.set.Tools = append(r.set.Tools, t)
		} else if other.origin != t.origin {
			r.fail(&Unavailable{Reason: ReasonDuplicateTool, Message: fmt.Sprintf("tool %q is defined by both %s and %s; rename one", t.spec.Name, other.origin, t.origin)})
		}
	}
}

// listed returns the tools of a server, or false after recording why it has none.
func (r *binder) listed(server string) ([]mcp.Tool, bool) {
	why := "it is not running"
	if running := r.registry.opts.Servers(server); running != nil {
		state := running.State()
		if state.Connected || state.Reconnecting {
			return state.Tools, true
		}
		why = "it is starting"
		if state.Err != nil {
			why = r.registry.opts.Secrets.Scrub(state.Err.Error())
		}
	} else if !r.lib.Declared[server] {
		r.lackResource(api.KindMCPServer, server, ReasonMCPServerNotFound)
		return nil, false
	}
	if rehearsal := r.registry.stubs; rehearsal != nil && rehearsal.InferTools {
		r.madeUp = true
		return r.inferredTools(server), true
	}
	r.fail(&Unavailable{api.Ref{Kind: api.KindMCPServer, Name: server}, ReasonMCPServerNotReady, fmt.Sprintf("mcpserver %q is not ready: %s", server, why)})
	return nil, false
}

// skill binds one entry of a scope's skills.
func (r *binder) skill(entry string) {
	spec, named := r.lib.Skills[entry]
	for _, tool := range spec.Tools {
		r.add(r.skillTool(entry, tool)...)
	}
	switch {
	case r.lib.Brings(entry):
		r.add(r.builtinTools(entry, packTools)...)
	case !named && entry != "*":
		r.lackResource(api.KindSkill, entry, ReasonSkillNotFound)
	}
}

// skillTool returns the one tool that spec defines, or none if its MCP tool is not there.
func (r *binder) skillTool(skill string, spec api.Tool) []*Tool {
	var remote mcp.Tool
	if spec.MCP != nil {
		listed, ok := r.listed(spec.MCP.Server)
		if !ok {
			return nil
		}
		i := slices.IndexFunc(listed, func(t mcp.Tool) bool { return t.Name == spec.MCP.Tool })
		if i < 0 {
			why := fmt.Sprintf(": mcpserver %q has no tool %q", spec.MCP.Server, spec.MCP.Tool)
			r.lackTool(spec.Name, nearestTool(spec.MCP.Tool, listed), why)
			return nil
		}
		remote = listed[i]
	}
	t := r.registry.newTool(api.Ref{Kind: api.KindSkill, Name: skill}, spec, remote)
	t.baseDir, t.allowedEnv = r.lib.BaseDirs[skill], r.lib.Skills[skill].RequiredEnv
	return []*Tool{t}
}

// resolve returns the tools that names and globs stand for.
func (r *binder) resolve(entries []string) (tools []*Tool) {
	for _, entry := range entries {
		builtins := MatchBuiltins(entry)
		defined := len(builtins) > 0
		for _, skill := range r.skills {
			for _, spec := range r.lib.Skills[skill].Tools {
				if match(entry, spec.Name) {
					defined = true
					tools = append(tools, r.skillTool(skill, spec)...)
				}
			}
		}
		tools = append(tools, r.builtinTools(entry, builtins)...)
		if !defined || isGlob(entry) {
			tools = append(tools, r.serverTools(entry, !defined)...)
		}
	}
	return tools
}

// serverTools returns the MCP tools that entry matches. If needed, finding none is a fault.
func (r *binder) serverTools(entry string, needed bool) (tools []*Tool) {
	parts := serverParts(entry)
	suggestion, why := r.lib.Nearest[toolLabel(entry)], ""
	for _, server := range r.lib.Servers() {
		// Of the servers that do not exist, only one that entry names outright is its concern.
		if !matchAny(parts, server) || !r.lib.Declared[server] && (!needed || parts[0] != server) {
			continue
		}
		listed, ok := r.listed(server)
		needed = needed && ok
		for _, remote := range listed {
			if name := qualify(server, remote.Name); match(entry, name) {
				spec := api.Tool{Name: name, MCP: &api.MCPTool{Server: server, Tool: remote.Name}}
				tools = append(tools, r.registry.newTool(api.Ref{Kind: api.KindMCPServer, Name: server}, spec, remote))
			}
		}
		why = fmt.Sprintf(" on mcpserver %q", server)
		if near := nearestTool(strings.TrimPrefix(entry, server+separator), listed); near != "" {
			suggestion = qualify(server, near)
		}
	}
	if needed && len(tools) == 0 && (!r.madeUp || len(parts) == 0) {
		if len(parts) == 0 && suggestion == "" {
			why = " in any skill; an MCP tool is written server__tool"
		}
		r.lackTool(entry, suggestion, why)
	}
	return tools
}

func nearestTool(name string, listed []mcp.Tool) string {
	names := make([]string, len(listed))
	for i, t := range listed {
		names[i] = t.Name
	}
	return nearest(name, names)
}
