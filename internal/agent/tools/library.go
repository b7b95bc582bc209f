// Package tools turns the skills, toolsets and tool names of an agent into
// tools that can be called, and holds the policy over them.
//
// [Collect] copies what an agent reaches into a [Library]; [Registry.Bind] resolves
// one [Scope] of it against the running MCP servers.
package tools

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"

	"leather/api"
	"leather/llm"
)

// Scope is the tools of an agent or of one turn, as its spec names them.
type Scope struct{ Skills, Toolsets, Tools []string }

// TurnScope returns the tools that a turn names for itself.
func TurnScope(t api.Turn) Scope {
	return Scope{Skills: t.Skills, Toolsets: t.Toolsets, Tools: t.Tools}
}

// TuningScope returns the tools that an Agent or a Lifecycle names for all turns.
func TuningScope(t api.Tuning) Scope {
	return Scope{Skills: t.Skills, Toolsets: t.Toolsets, Tools: t.Tools}
}

// Empty reports whether the scope names nothing.
func (s Scope) Empty() bool { return len(s.Skills)+len(s.Toolsets)+len(s.Tools) == 0 }

// Library is the skills and toolsets that one agent can reach. A run is stored
// with it, as JSON, and resumes on it.
type Library struct {
	Skills   map[string]api.SkillSpec   `json:"skills,omitempty"`
	Toolsets map[string]api.ToolsetSpec `json:"toolsets,omitempty"`
	Rules    []api.Extract              `json:"rules,omitempty"`
	// Pack is nil if the agent reads no skill on demand.
	Pack *Pack `json:"pack,omitempty"`

	// ServerNotes is the instructions in the resource of each MCP server needed.
	ServerNotes map[string]string `json:"serverNotes,omitempty"`
	// BaseDirs is the base directory of each skill.
	BaseDirs map[string]string `json:"baseDirs,omitempty"`
	// Parent is the library of a subagent's parent, whose approval rules hold here too.
	Parent *Library `json:"above,omitempty"`
	// Declared says, of each MCP server needed, whether its resource exists.
	Declared map[string]bool `json:"declared,omitempty"`
	// Nearest holds a suggestion for each thing that was missing, such as skill/gti.
	Nearest map[string]string `json:"nearest,omitempty"`
}

// Collect copies what the scopes reach, including each skill that defines a tool
// they name. It never fails: [Registry.Bind] reports what is missing.
func Collect(cat api.Catalog, scopes ...Scope) *Library { return collect(cat, scopes).library }

// Clashes returns each tool that the scopes reach in more than one skill, with the names of those skills.
func Clashes(cat api.Catalog, scopes ...Scope) map[string][]string {
	reached := collect(cat, scopes).reached
	maps.DeleteFunc(reached, func(_ string, skills []string) bool { return len(skills) < 2 })
	return reached
}

func collect(cat api.Catalog, scopes []Scope) *collector {
	c := &collector{cat: cat, reached: map[string][]string{}, library: &Library{
		Skills: map[string]api.SkillSpec{}, Toolsets: map[string]api.ToolsetSpec{},
		BaseDirs: map[string]string{}, Declared: map[string]bool{}, Nearest: map[string]string{}, ServerNotes: map[string]string{},
	}}
	var entries, skills []string
	for _, scope := range scopes {
		skills = append(skills, scope.Skills...)
		for _, name := range scope.Skills {
			if skill, ok := c.get(api.KindSkill, name).(*api.Skill); ok {
				c.take(skill, "*")
			}
		}
		for _, name := range scope.Toolsets {
			if toolset, ok := c.get(api.KindToolset, name).(*api.Toolset); ok {
				c.library.Toolsets[name] = toolset.Spec
				entries = append(entries, toolset.Spec.Tools...)
			}
		}
		entries = append(entries, scope.Tools...)
	}
	c.library.Pack = newPack(cat, c.onDemand(skills))
	if len(entries) == 0 && len(c.reached) == 0 {
		return c
	}
	c.named = maps.Clone(c.reached)
	// Any skill may define a tool that an entry names, or a rule about one.
	for _, obj := range cat.List(api.KindSkill) {
		c.all = append(c.all, obj.(*api.Skill))
	}
	for _, entry := range entries {
		c.follow(entry)
	}
	for _, skill := range c.all {
		for _, rule := range skill.Spec.Extract {
			ownTool := slices.ContainsFunc(skill.Spec.Tools, func(t api.Tool) bool { return t.Name == rule.Tool })
			if ownTool && !slices.Contains(c.reached[rule.Tool], skill.Name) {
				continue // If the agent has a tool of that name, it is another skill's.
			}
			if c.reached[rule.Tool] != nil || isQualified(rule.Tool) && matchAny(entries, rule.Tool) {
				c.library.Rules = append(c.library.Rules, rule)
			}
		}
	}
	for name := range c.library.Declared {
		if s := api.Lookup[*api.MCPServer](cat, api.KindMCPServer, name); s != nil && s.Spec.Instructions != "" {
			c.library.ServerNotes[name] = s.Spec.Instructions
		}
	}
	return c
}

// onDemand returns those entries of skills that may stand for instructions.
func (c *collector) onDemand(entries []string) []string {
	return slices.DeleteFunc(entries, func(entry string) bool {
		s := api.Lookup[*api.Skill](c.cat, api.KindSkill, entry)
		return !isGlob(entry) && (s == nil || !s.Spec.OnDemand())
	})
}

type collector struct {
	library *Library
	cat     api.Catalog
	all     []*api.Skill
	// reached has the skills in which each tool was reached. named is the part of it that came with the scopes' skills.
	reached, named map[string][]string
}

// get returns a resource or, having noted the nearest name, nil.
func (c *collector) get(kind, name string) api.Object {
	ref := api.Ref{Kind: kind, Name: name}
	obj := c.cat.Get(ref)
	if obj == nil {
		c.library.Nearest[ref.String()] = nearest(name, c.names(kind))
	}
	return obj
}

func (c *collector) names(kind string) (names []string) {
	for _, obj := range c.cat.List(kind) {
		names = append(names, obj.Head().Name)
	}
	return names
}

// take copies a skill, and reaches those of its tools that match.
func (c *collector) take(skill *api.Skill, glob string) {
	spec := skill.Spec
	spec.Instructions, spec.RoutingNotes = "", "" // the pack holds these
	spec.Tools = slices.DeleteFunc(slices.Clone(spec.Tools), func(t api.Tool) bool { return !c.offers(skill, t) })
	c.library.Skills[skill.Name], c.library.BaseDirs[skill.Name] = spec, skill.Origin.BaseDir
	for _, t := range spec.Tools {
		if match(glob, t.Name) {
			if !slices.Contains(c.reached[t.Name], skill.Name) {
				c.reached[t.Name] = append(c.reached[t.Name], skill.Name)
			}
			if t.MCP != nil {
				c.needServer(t.MCP.Server)
			}
		}
	}
}

// offers reports whether a tool's name means that skill's tool. It does not if it means one in a skill that the scopes name.
func (c *collector) offers(skill *api.Skill, t api.Tool) bool {
	return c.named[t.Name] == nil || slices.Contains(c.named[t.Name], skill.Name)
}

func (c *collector) needServer(name string) {
	c.library.Declared[name] = c.get(api.KindMCPServer, name) != nil
}

// follow reaches what one name or glob stands for.
func (c *collector) follow(entry string) {
	found := len(MatchBuiltins(entry)) > 0
	known := BuiltinNames()
	for _, skill := range c.all {
		for _, t := range skill.Spec.Tools {
			known = append(known, t.Name)
			if match(entry, t.Name) && c.offers(skill, t) {
				found = true
				c.take(skill, entry)
			}
		}
	}
	if found && !isGlob(entry) {
		return
	}
	parts := serverParts(entry)
	for _, part := range parts {
		servers := []string{part}
		if isGlob(part) {
			servers = c.names(api.KindMCPServer)
		}
		for _, name := range servers {
			if match(part, name) && c.cat.Get(api.Ref{Kind: api.KindMCPServer, Name: name}) != nil {
				c.library.Declared[name], found = true, true
			}
		}
	}
	if found {
		return
	}
	c.library.Nearest[toolLabel(entry)] = nearest(entry, known)
	if len(parts) > 0 && !isGlob(parts[0]) {
		c.needServer(parts[0])
	}
}

// Hash identifies the specs. Where they were loaded from, and which tools the
// MCP servers list, is no part of it.
func (l *Library) Hash() string {
	// Specs were decoded from JSON or YAML, so they encode.
	data, _ := json.Marshal(Library{Skills: l.Skills, Toolsets: l.Toolsets, Rules: l.Rules})
	if l.Pack != nil {
		data = append(data, l.Pack.Digest...)
	}
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Skill returns a skill's spec.
func (l *Library) Skill(name string) (api.SkillSpec, bool) {
	spec, ok := l.Skills[name]
	return spec, ok
}

// Extracts returns the rules, of whichever skill, about tools that the agent
// can reach. Each names its tool as [Tool.Name] does.
func (l *Library) Extracts() []api.Extract {
	rules := slices.Clone(l.Rules)
	for i := range rules {
		rules[i].Tool = llm.WireName(rules[i].Tool)
	}
	return rules
}

// Servers returns the names of the MCPServers needed, sorted, whether or not they exist.
func (l *Library) Servers() []string { return slices.Sorted(maps.Keys(l.Declared)) }

// Members returns the skills and toolsets in the library, sorted.
func (l *Library) Members() []api.Ref {
	var refs []api.Ref
	for _, name := range slices.Sorted(maps.Keys(l.Skills)) {
		refs = append(refs, api.Ref{Kind: api.KindSkill, Name: name})
	}
	for _, name := range slices.Sorted(maps.Keys(l.Toolsets)) {
		refs = append(refs, api.Ref{Kind: api.KindToolset, Name: name})
	}
	return refs
}
