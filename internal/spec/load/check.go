package load

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/base/cron"
	"leather/internal/base/secret"
	"leather/internal/base/textx"
	"leather/mcp"
)

// Check returns what is wrong between the resources of r: references that lead
// nowhere, tools that an agent has twice, unknown variables, queues that nothing
// consumes, cycles, and faults in the files of shell-mcp. known is what exists besides, or nil.
// r.Problems are not repeated.
func Check(r *Result, known api.Catalog) []Problem {
	c := &checker{Result: r, all: api.Set{}, tools: map[string]bool{}, names: map[string][]string{}}
	for _, kind := range api.Kinds() {
		if known != nil && !kind.Record {
			maps.Copy(c.all, api.NewSet(known.List(kind.Name)...))
		}
	}
	maps.Copy(c.all, api.NewSet(r.Objects...))
	c.indexTools()
	for _, obj := range r.Objects {
		c.references(obj)
	}
	c.clashes()
	c.prompts()
	c.flow()
	return sorted(c.found)
}

type checker struct {
	*Result
	all   api.Set
	tools map[string]bool     // the names of the skills' tools
	names map[string][]string // by kind, filled on demand
	found []Problem
	// sharedNames says that two skills define a tool of one name.
	sharedNames bool
}

func (c *checker) add(obj api.Object, field string, warning bool, format string, args ...any) {
	origin := obj.Head().Origin
	p := Problem{File: origin.File, Line: origin.Line, Key: strings.TrimPrefix(field, "spec."), Message: fmt.Sprintf(format, args...), Warning: warning}
	if d := c.decls[obj.Ref()]; d != nil {
		p.Line, p.Key = d.Position(field)
	}
	c.found = append(c.found, p)
}

func (c *checker) references(obj api.Object) {
	if t := tuning(obj); t != nil {
		c.scope(obj, "spec", tools.TuningScope(*t), t.OptionalTools)
	}
	switch spec := obj.SpecValue().(type) {
	case *api.AgentSpec:
		c.need(obj, "spec.modelRef", api.KindModel, spec.ModelRef, false)
		for i, name := range spec.Subagents {
			c.need(obj, fmt.Sprintf("spec.subagents[%d]", i), api.KindAgent, name, false)
		}
		for i, turn := range spec.Turns {
			c.scope(obj, fmt.Sprintf("spec.turns[%d]", i), tools.TurnScope(turn), spec.OptionalTools)
		}
	case *api.LifecycleSpec:
		c.need(obj, "spec.agent", api.KindAgent, spec.Agent, false)
		for i, o := range spec.Output {
			c.need(obj, fmt.Sprintf("spec.output[%d].backend", i), api.KindNotifier, o.Backend, true)
		}
		if d := c.decls[obj.Ref()]; d != nil && d.Short && !d.Written("spec.dayMatch") && cron.BothDayFields(spec.Schedule) {
			c.add(obj, "spec.schedule", true, "sets a day of the month and a weekday, and in a short file both must match, unlike in cron; set day_match to both or either")
		}
	case *api.CuringSpec:
		c.need(obj, "spec.agent", api.KindAgent, spec.Agent, false)
		c.need(obj, "spec.lifecycle", api.KindLifecycle, spec.Lifecycle, false)
		c.need(obj, "spec.output.notify", api.KindNotifier, spec.Output.Notify, true)
		if job := api.Lookup[*api.Lifecycle](c.all, api.KindLifecycle, spec.Lifecycle); job != nil && job.Spec.Agent != spec.Agent {
			c.add(obj, "spec.lifecycle", false, "%s runs agent %q, not %q", job.Ref(), job.Spec.Agent, spec.Agent)
		}
	case *api.EvalSpec:
		c.eval(obj, spec)
	case *api.RouteSpec:
		c.need(obj, "spec.curing", api.KindCuring, spec.Curing, false)
	case *api.ModelSpec:
		c.need(obj, "spec.fallback", api.KindModel, spec.Fallback, false)
	case *api.ToolsetSpec:
		c.scope(obj, "spec", tools.Scope{Tools: spec.Tools}, false)
	case *api.SkillSpec:
		for i, tool := range spec.Tools {
			if tool.MCP != nil {
				c.need(obj, fmt.Sprintf("spec.tools[%d].mcp.server", i), api.KindMCPServer, tool.MCP.Server, c.optionalTools)
			}
		}
	case *api.MCPServerSpec:
		c.shellTools(obj, spec)
	}
}

func (c *checker) scope(obj api.Object, field string, names tools.Scope, optional bool) {
	for i, name := range names.Skills {
		matches := func(s api.Object) bool { return tools.MatchSkill(name, s.(*api.Skill)) }
		if name != "*" && (!tools.IsSkillGlob(name) || !slices.ContainsFunc(c.all.List(api.KindSkill), matches)) {
			c.need(obj, fmt.Sprintf("%s.skills[%d]", field, i), api.KindSkill, name, optional)
		}
	}
	for i, name := range names.Toolsets {
		c.need(obj, fmt.Sprintf("%s.toolsets[%d]", field, i), api.KindToolset, name, optional)
	}
	for i, name := range names.Tools {
		at := fmt.Sprintf("%s.tools[%d]", field, i)
		if c.hasTool(name) {
			continue
		}
		if server, _, ok := strings.Cut(name, "__"); ok && !strings.ContainsAny(server, "*?[") {
			c.need(obj, at, api.KindMCPServer, server, optional)
		} else if !c.excused(name) {
			c.add(obj, at, optional, "no skill has a tool %q%s", name, c.suggestTool(name))
		}
	}
}

// eval checks what an Eval names. An unknown tool only warns, as a case may guard against one that has been removed.
func (c *checker) eval(obj api.Object, spec *api.EvalSpec) {
	c.need(obj, "spec.agent", api.KindAgent, spec.Agent, false)
	seen := map[api.Ref]bool{}
	first := func(kind, name string) bool {
		ref := api.Ref{Kind: kind, Name: name}
		defer func() { seen[ref] = true }()
		return !seen[ref]
	}
	for i, one := range spec.Cases {
		at := fmt.Sprintf("spec.cases[%d]", i)
		field := func(key string) string {
			if d := c.decls[obj.Ref()]; d != nil && !d.Written(at) {
				return "spec.casesFile"
			}
			return at + key
		}
		if j := one.Expect.Judge; j != nil && first(api.KindModel, j.ModelRef) {
			c.need(obj, field(".expect.judge.modelRef"), api.KindModel, j.ModelRef, false)
		}
		names := slices.Concat(one.Expect.ToolCalled, one.Expect.ToolNotCalled)
		for _, stub := range one.Stubs {
			names = append(names, stub.Tool)
		}
		for _, name := range names {
			if first("tool", name) && name != "*" && !strings.HasPrefix(name, "hide_") && !c.hasTool(name) && !c.excused(name) {
				hint := cmp.Or(c.suggestTool(name), "; an MCP tool is written server__tool")
				c.add(obj, field(".name"), true, "case %q names the tool %q, which does not exist%s", one.Name, name, hint)
			}
		}
	}
}

func (c *checker) suggestTool(name string) string {
	return textx.Suggest(name, append(slices.Sorted(maps.Keys(c.tools)), tools.BuiltinNames()...))
}

// hasTool takes a server's word for its tools, as they are known only once it runs.
func (c *checker) hasTool(glob string) bool {
	if c.tools[glob] || len(tools.MatchBuiltins(glob)) > 0 {
		return true
	}
	matches := func(pattern, name string) bool {
		ok, _ := path.Match(pattern, name)
		return ok
	}
	for _, server := range c.namesOf(api.KindMCPServer) {
		if pattern, _, _ := strings.Cut(glob, "__"); strings.HasPrefix(glob, server+"__") || pattern != server && matches(pattern, server) {
			return true
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(c.tools)), func(name string) bool { return matches(glob, name) })
}

func (c *checker) need(obj api.Object, field, kind, name string, optional bool) {
	ref := api.Ref{Kind: kind, Name: name}
	if name == "" || c.all[ref] != nil || c.Held[ref] != "" || c.excused(name) || kind == api.KindModel && name == api.DefaultModel {
		return
	}
	c.add(obj, field, optional, "%s %q is not found%s", strings.ToLower(kind), name, textx.Suggest(name, c.namesOf(kind)))
}

// excused reports whether a broken file may declare name: one fault is one problem.
func (c *checker) excused(name string) bool {
	return slices.ContainsFunc(c.broken, func(f *file) bool { return slices.Contains(f.mentions, name) })
}

func (c *checker) namesOf(kind string) []string {
	if _, ok := c.names[kind]; !ok {
		c.names[kind] = nil
		for _, obj := range c.all.List(kind) {
			c.names[kind] = append(c.names[kind], obj.Head().Name)
		}
	}
	return c.names[kind]
}

func (c *checker) indexTools() {
	for _, obj := range c.all.List(api.KindSkill) {
		for _, tool := range obj.(*api.Skill).Spec.Tools {
			c.sharedNames = c.sharedNames || c.tools[tool.Name]
			c.tools[tool.Name] = true
		}
	}
}

func (c *checker) shellTools(obj api.Object, spec *api.MCPServerSpec) {
	if filepath.Base(spec.Command) != "shell-mcp" {
		return
	}
	for i, arg := range spec.Args {
		if filepath.Ext(arg.Text) != ".json" || strings.Contains(arg.Text, "{{") {
			continue
		}
		file := secret.Path(obj.Head().Origin.BaseDir, arg.Text)
		data, err := readFile(file)
		if err != nil {
			// It may be written later, or exist only where the server runs.
			field := fmt.Sprintf("spec.args[%d]", i)
			if d := c.decls[obj.Ref()]; d != nil && !d.Written(field) {
				field = "spec.command"
			}
			c.add(obj, field, true, "%s", readProblem(file, err))
			continue
		}
		for _, p := range mcp.CheckShellTools(data) {
			c.found = append(c.found, Problem{File: file, Line: p.Line, Message: p.Message})
		}
	}
}
