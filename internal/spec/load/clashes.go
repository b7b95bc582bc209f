package load

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/agent/tools"
)

// scopesOf returns the tools that an agent names, as a job, which may be nil, overrides them.
func scopesOf(agent *api.Agent, job *api.Lifecycle) []tools.Scope {
	base, turns := tools.TuningScope(agent.Spec.Tuning), agent.Spec.Turns
	if job != nil {
		if len(job.Spec.Skills) > 0 {
			base.Skills = job.Spec.Skills
		}
		if len(job.Spec.Toolsets) > 0 {
			base.Toolsets = job.Spec.Toolsets
		}
		if len(job.Spec.Tools) > 0 {
			base.Tools = job.Spec.Tools
		}
		if len(job.Spec.Prompts) > 0 {
			turns = nil
		}
	}
	scopes := []tools.Scope{base}
	for _, turn := range turns {
		scopes = append(scopes, tools.TurnScope(turn))
	}
	return scopes
}

// clashes reports the agents and jobs that have two tools of one name.
func (c *checker) clashes() {
	if !c.sharedNames {
		return
	}
	for _, obj := range c.all.List(api.KindAgent) {
		c.reportClashes(obj, tools.Clashes(c.all, scopesOf(obj.(*api.Agent), nil)...))
	}
	for _, obj := range c.all.List(api.KindLifecycle) {
		job := obj.(*api.Lifecycle)
		agent := api.Lookup[*api.Agent](c.all, api.KindAgent, job.Spec.Agent)
		if agent == nil {
			continue
		}
		found := tools.Clashes(c.all, scopesOf(agent, job)...)
		for name := range tools.Clashes(c.all, scopesOf(agent, nil)...) {
			delete(found, name)
		}
		c.reportClashes(job, found)
	}
}

// reportClashes reports in the user's file or, if that is not among those checked, in the file of one of the skills.
func (c *checker) reportClashes(user api.Object, clashes map[string][]string) {
	for _, name := range slices.Sorted(maps.Keys(clashes)) {
		var places []string
		at, field := user, "spec.skills"
		for _, skillName := range clashes[name] {
			skill := api.Lookup[*api.Skill](c.all, api.KindSkill, skillName)
			places = append(places, fmt.Sprintf("%s at %s:%d", skill.Ref(), skill.Origin.File, skill.Origin.Line))
			if c.decls[at.Ref()] == nil && c.decls[skill.Ref()] != nil {
				i := slices.IndexFunc(skill.Spec.Tools, func(t api.Tool) bool { return t.Name == name })
				at = skill
				field = fmt.Sprintf("spec.tools[%d].name", i)
			}
		}
		if c.decls[at.Ref()] != nil {
			c.add(at, field, false, "%s gets a tool %q from both %s; rename one, or name only one of the skills",
				user.Ref(), name, strings.Join(places, " and "))
		}
	}
}
