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
	if known != nil {
		c.all = api.NewSet(api.All(known)...)
	}
	maps.Copy(c.all, api.NewSet(r.Objects...))
	c.indexTools()
	for _, obj := range r.Objects {
		for _, ref := range api.References(obj) {
			c.reference(obj, ref)
		}
		for _, fault := range api.ValidateIn(obj, c.all) {
			c.add(obj, fault.Path, false, "%s", fault.Message)
		}
	}
	checkEach(c, c.dayMatch)
	checkEach(c, c.unevenStep)
	checkEach(c, c.caseTools)
	checkEach(c, c.shellTools)
	checkEach(c, c.undeclaredArguments)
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

// checkEach calls check with the result's resources of one type.
func checkEach[T api.Object](c *checker, check func(T)) {
	for _, obj := range c.Objects {
		if typed, ok := obj.(T); ok {
			check(typed)
		}
	}
}

func (c *checker) add(obj api.Object, field string, warning bool, format string, args ...any) {
	origin := obj.Head().Origin
	p := Problem{File: origin.File, Line: origin.Line, Key: strings.TrimPrefix(field, "spec."), Warning: warning}
	p.Message = fmt.Sprintf(format, args...)
	if d := c.decls[obj.Ref()]; d != nil {
		// A case that the file does not hold came from its casesFile.
		if start, _, _ := strings.Cut(field, "]"); strings.HasPrefix(field, "spec.cases[") && !d.Written(start+"]") {
			field = "spec.casesFile"
		}
		p.Line, p.Key = d.Position(field)
	}
	c.found = append(c.found, p)
}

// reference reports a name that leads nowhere.
func (c *checker) reference(obj api.Object, ref api.Reference) {
	switch {
	case ref.Kind == api.KindTool:
		c.toolReference(obj, ref)
	case ref.Kind == api.KindSkill && c.isSkillPattern(ref.Name):
	default:
		c.need(obj, ref.Path, ref.Kind, ref.Name, ref.Optional || ref.Kind == api.KindMCPServer && c.optionalTools)
	}
}

// isSkillPattern reports whether name is a glob that matches a skill, or is the one that matches all.
func (c *checker) isSkillPattern(name string) bool {
	matches := func(s api.Object) bool { return tools.MatchSkill(name, s.(*api.Skill)) }
	return name == "*" || tools.IsSkillGlob(name) && slices.ContainsFunc(c.all.List(api.KindSkill), matches)
}

func (c *checker) toolReference(obj api.Object, ref api.Reference) {
	if c.hasTool(ref.Name) {
		return
	}
	if server, _, ok := strings.Cut(ref.Name, "__"); ok && !strings.ContainsAny(server, "*?[") {
		c.need(obj, ref.Path, api.KindMCPServer, server, ref.Optional)
	} else if !c.mayBeInBrokenFile(ref.Name) {
		c.add(obj, ref.Path, ref.Optional, "no skill has a tool %q%s", ref.Name, c.suggestTool(ref.Name))
	}
}

// dayMatch warns of a schedule that means something else in a short file than it does in cron.
func (c *checker) dayMatch(l *api.Lifecycle) {
	if d := c.decls[l.Ref()]; d != nil && d.Short && !d.Written("spec.dayMatch") && cron.BothDayFields(l.Spec.Schedule) {
		c.add(l, "spec.schedule", true, "sets a day of the month and a weekday, and in a short file both must match, "+
			"unlike in cron; set day_match to both or either")
	}
}

func (c *checker) unevenStep(l *api.Lifecycle) {
	if warning := cron.UnevenStep(l.Spec.Schedule); warning != "" {
		c.add(l, "spec.schedule", true, "%s", warning)
	}
}

// caseTools only warns of an unknown tool in an Eval, as a case may guard against one that has been removed.
func (c *checker) caseTools(e *api.Eval) {
	seen := map[string]bool{"*": true, "": true} // The stub of a step names no tool.
	for i, one := range e.Spec.Cases {
		names := slices.Concat(one.Expect.ToolCalled, one.Expect.ToolNotCalled)
		for _, stub := range one.Stubs {
			names = append(names, stub.Tool)
		}
		for _, name := range names {
			if !seen[name] && !strings.HasPrefix(name, "hide_") && !c.hasTool(name) && !c.mayBeInBrokenFile(name) {
				hint := cmp.Or(c.suggestTool(name), "; an MCP tool is written server__tool")
				field := fmt.Sprintf("spec.cases[%d].name", i)
				c.add(e, field, true, "case %q names the tool %q, which does not exist%s", one.Name, name, hint)
			}
			seen[name] = true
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
		pattern, _, _ := strings.Cut(glob, "__")
		if strings.HasPrefix(glob, server+"__") || pattern != server && matches(pattern, server) {
			return true
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Keys(c.tools)), func(name string) bool { return matches(glob, name) })
}

func (c *checker) need(obj api.Object, field, kind, name string, optional bool) {
	ref := api.Ref{Kind: kind, Name: name}
	if name == "" || c.all[ref] != nil || c.Held[ref] != "" || c.mayBeInBrokenFile(name) ||
		kind == api.KindModel && name == api.DefaultModel {
		return
	}
	c.add(obj, field, optional, "%s %q is not found%s", strings.ToLower(kind), name, textx.Suggest(name, c.namesOf(kind)))
}

// mayBeInBrokenFile reports whether a broken file may declare name.
// Its fault has been reported, and a missing name is no second one.
func (c *checker) mayBeInBrokenFile(name string) bool {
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

func (c *checker) shellTools(obj *api.MCPServer) {
	if filepath.Base(obj.Spec.Command) != "shell-mcp" {
		return
	}
	workDir := secret.Path(obj.Origin.BaseDir, obj.Spec.WorkDir)
	for i, arg := range obj.Spec.Args {
		if filepath.Ext(arg.Text) != ".json" || strings.Contains(arg.Text, "{{") {
			continue
		}
		file := secret.Path(workDir, arg.Text)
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
