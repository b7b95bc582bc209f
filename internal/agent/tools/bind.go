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
func (r *Registry) Bind(l *Library, s Scope, optional bool) (*Set, error) {
	binding := &binder{registry: r, lib: l, scope: s, optional: optional, set: &Set{}, skills: slices.Sorted(maps.Keys(l.Skills))}
	for _, name := range s.Skills {
		binding.skill(name)
	}
	for _, name := range s.Toolsets {
		toolset, ok := l.Toolsets[name]
		if !ok {
			binding.missingResource(api.KindToolset, name, ReasonToolsetNotFound)
		}
		members := binding.resolve(toolset.Tools)
		binding.add(members...)
		binding.checkPolicy(name, members)
	}
	binding.add(binding.resolve(s.Tools)...)
	if binding.err != nil {
		return nil, binding.err
	}
	for _, t := range binding.set.Tools {
		l.applyPolicy(t)
	}
	return binding.set, nil
}

// binder is the state of one Bind.
type binder struct {
	registry *Registry
	lib      *Library
	scope    Scope
	skills   []string
	optional bool
	set      *Set
	err      *Unavailable // the first
	// inferred says that a server's list holds inferred tools, so a glob may well match none.
	inferred bool
}

func (b *binder) fail(u *Unavailable) { b.err = cmp.Or(b.err, u) }

// recordMissing records that something does not exist.
func (b *binder) recordMissing(label, suggestion string, u *Unavailable) {
	if suggestion != "" {
		u.Message += fmt.Sprintf("; did you mean %q?", suggestion)
	}
	if !b.optional {
		b.fail(u)
	} else if !slices.Contains(b.set.Missing, label) {
		b.set.Missing = append(b.set.Missing, label)
	}
}

func (b *binder) missingResource(kind, name, reason string) {
	ref := api.Ref{Kind: kind, Name: name}
	b.recordMissing(ref.String(), b.lib.Nearest[ref.String()],
		&Unavailable{ref, reason, fmt.Sprintf("%s %q not found", strings.ToLower(kind), name)})
}

func (b *binder) missingTool(name, suggestion, why string) {
	b.recordMissing(toolLabel(name), suggestion, &Unavailable{
		Reason: ReasonToolNotFound, Message: fmt.Sprintf("tool %q not found%s", name, why),
	})
}

func (b *binder) add(tools ...*Tool) {
	for _, t := range tools {
		if other := b.set.Find(t.Name); other == nil {
			b.set.Tools = append(b.set.Tools, t)
		} else if other.origin != t.origin {
			message := fmt.Sprintf("tool %q is defined by both %s and %s; rename one", t.spec.Name, other.origin, t.origin)
			b.fail(&Unavailable{Reason: ReasonDuplicateTool, Message: message})
		}
	}
}

// listed returns the tools of a server, or false after recording why it has none.
func (b *binder) listed(server string) ([]mcp.Tool, bool) {
	why := "it is not running"
	if running := b.registry.opts.Servers(server); running != nil {
		state := running.State()
		if state.Connected || state.Reconnecting {
			return state.Tools, true
		}
		why = "it is starting"
		if state.Err != nil {
			why = b.registry.opts.Secrets.Scrub(state.Err.Error())
		}
	} else if !b.lib.Declared[server] {
		b.missingResource(api.KindMCPServer, server, ReasonMCPServerNotFound)
		return nil, false
	}
	if stubs := b.registry.stubs; stubs != nil && stubs.InferTools {
		b.inferred = true
		return b.inferredTools(server), true
	}
	b.fail(&Unavailable{
		api.Ref{Kind: api.KindMCPServer, Name: server}, ReasonMCPServerNotReady,
		fmt.Sprintf("mcpserver %q is not ready: %s", server, why),
	})
	return nil, false
}

// skill binds one entry of a scope's skills.
func (b *binder) skill(entry string) {
	spec, named := b.lib.Skills[entry]
	for _, tool := range spec.Tools {
		b.add(b.skillTool(entry, tool)...)
	}
	switch {
	case b.lib.Brings(entry):
		b.add(b.builtinTools(entry, packTools)...)
	case !named && entry != "*":
		b.missingResource(api.KindSkill, entry, ReasonSkillNotFound)
	}
}

// skillTool returns the one tool that spec defines, or none if its MCP tool is not there.
func (b *binder) skillTool(skill string, spec api.Tool) []*Tool {
	var remote mcp.Tool
	if spec.MCP != nil {
		listed, ok := b.listed(spec.MCP.Server)
		if !ok {
			return nil
		}
		i := slices.IndexFunc(listed, func(t mcp.Tool) bool { return t.Name == spec.MCP.Tool })
		if i < 0 {
			why := fmt.Sprintf(": mcpserver %q has no tool %q", spec.MCP.Server, spec.MCP.Tool)
			b.missingTool(spec.Name, nearestTool(spec.MCP.Tool, listed), why)
			return nil
		}
		remote = listed[i]
	}
	t := b.registry.newTool(api.Ref{Kind: api.KindSkill, Name: skill}, spec, remote)
	t.baseDir, t.allowedEnv = b.lib.BaseDirs[skill], b.lib.Skills[skill].RequiredEnv
	return []*Tool{t}
}

// resolve returns the tools that names and globs stand for.
func (b *binder) resolve(entries []string) (tools []*Tool) {
	for _, entry := range entries {
		builtins := MatchBuiltins(entry)
		defined := len(builtins) > 0
		for _, skill := range b.skills {
			for _, spec := range b.lib.Skills[skill].Tools {
				if match(entry, spec.Name) {
					defined = true
					tools = append(tools, b.skillTool(skill, spec)...)
				}
			}
		}
		tools = append(tools, b.builtinTools(entry, builtins)...)
		if !defined || isGlob(entry) {
			tools = append(tools, b.serverTools(entry, !defined)...)
		}
	}
	return tools
}

// serverTools returns the MCP tools that entry matches. If needed, finding none is a fault.
func (b *binder) serverTools(entry string, needed bool) (tools []*Tool) {
	parts := serverParts(entry)
	suggestion := b.lib.Nearest[toolLabel(entry)]
	why := ""
	for _, server := range b.lib.Servers() {
		// Of the servers that do not exist, only one that entry names outright is its concern.
		if !matchAny(parts, server) || !b.lib.Declared[server] && (!needed || parts[0] != server) {
			continue
		}
		listed, ok := b.listed(server)
		needed = needed && ok
		for _, remote := range listed {
			if name := qualify(server, remote.Name); match(entry, name) {
				spec := api.Tool{Name: name, MCP: &api.MCPTool{Server: server, Tool: remote.Name}}
				tools = append(tools, b.registry.newTool(api.Ref{Kind: api.KindMCPServer, Name: server}, spec, remote))
			}
		}
		why = fmt.Sprintf(" on mcpserver %q", server)
		if near := nearestTool(strings.TrimPrefix(entry, server+separator), listed); near != "" {
			suggestion = qualify(server, near)
		}
	}
	if needed && len(tools) == 0 && (!b.inferred || len(parts) == 0) {
		if len(parts) == 0 && suggestion == "" {
			why = " in any skill; an MCP tool is written server__tool"
		}
		b.missingTool(entry, suggestion, why)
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
