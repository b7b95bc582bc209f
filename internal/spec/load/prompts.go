package load

import (
	"maps"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/agent/prompt"
	"leather/internal/agent/tools"
	"leather/internal/spec/load/node"
	"leather/internal/spec/load/short"
)

// prompts checks the placeholders in the prompts and hooks of the result's resources.
func (c *checker) prompts() {
	for _, obj := range c.Objects {
		var known []string
		var open bool
		for _, t := range api.Texts(obj) {
			strays := straysOf(t.Field)
			if strays == nil || !strings.Contains(t.Text, "{{") {
				continue
			}
			if known == nil {
				known, open = c.variables(obj)
			}
			for _, stray := range strays(t.Text, known) {
				if !open || stray.Env != "" {
					c.reportStray(obj, t.Path, stray)
				}
			}
		}
	}
}

// straysOf returns what finds the strays in a field, or nil if it is no prompt or hook.
func straysOf(field string) func(text string, known []string) []prompt.Stray {
	switch field {
	case "systemPrompt", "prompt", "prompts", "systemPromptAppend", "key":
		return prompt.Strays
	case "preRun", "postSuccess", "postError":
		return func(command string, known []string) []prompt.Stray {
			return prompt.StraysInCommand(command, append(slices.Clone(known), "error"))
		}
	case "parameters":
		// A parameter is data, apart from the built-in variables.
		return func(value string, _ []string) []prompt.Stray { return prompt.StraysInCommand(value, prompt.Builtins) }
	}
	return nil
}

func (c *checker) reportStray(obj api.Object, path string, stray prompt.Stray) {
	mayBeText := stray.Env == "" && stray.Nearest == ""
	message := stray.String()
	if mayBeText {
		message += "; give it one in parameters, or put it in `backticks` if it is text"
	}
	c.add(obj, path, mayBeText, "%s", message)
	p := &c.found[len(c.found)-1]
	p.Line = lineOf(stray.Text, p.File, p.Line)
}

// lineOf returns the first line of a file, from the given one on, that holds text.
func lineOf(text, file string, from int) int {
	data, err := readFile(file)
	if err != nil {
		return from
	}
	for i, line := range strings.Split(node.Text(data, new(node.Report)), "\n") {
		if i+1 >= from && strings.Contains(line, text) {
			return i + 1
		}
	}
	return from
}

// variables returns those that some run may have when it fills in obj's prompts.
// They are open if the payload of a queue's item adds to them, or if a broken lifecycle or skill file may.
func (c *checker) variables(obj api.Object) (known []string, open bool) {
	known = slices.Clone(prompt.Builtins)
	open = slices.ContainsFunc(c.broken, func(f *file) bool {
		return f.form == 0 || f.form&(short.Lifecycle|short.Skill) != 0
	})
	addRules := func(rules []api.Extract) {
		for _, rule := range rules {
			known = append(known, rule.Store)
		}
	}
	addRun := func(agent *api.Agent, job *api.Lifecycle) {
		library := tools.Collect(c.all, scopesOf(agent, job)...)
		if _, used := library.Skill(obj.Head().Name); obj.Ref().Kind == api.KindSkill && !used {
			return
		}
		for _, spec := range library.Skills {
			known = slices.AppendSeq(known, maps.Keys(spec.Parameters))
		}
		addRules(library.Rules)
		known = slices.AppendSeq(known, maps.Keys(agent.Spec.Parameters))
		if job != nil {
			known = slices.AppendSeq(known, maps.Keys(job.Spec.Parameters))
			open = open || job.Spec.QueueInput != ""
		}
	}
	switch obj := obj.(type) {
	case *api.Lifecycle:
		agent := api.Lookup[*api.Agent](c.all, api.KindAgent, obj.Spec.Agent)
		if agent == nil {
			return known, true
		}
		addRun(agent, obj)
	case *api.Agent:
		c.eachRun(obj, addRun)
		known = append(known, c.evalVariables(obj.Name)...)
	case *api.Skill:
		known = slices.AppendSeq(known, maps.Keys(obj.Spec.Parameters))
		addRules(obj.Spec.Extract)
		for _, agent := range c.all.List(api.KindAgent) {
			c.eachRun(agent.(*api.Agent), addRun)
		}
	}
	slices.Sort(known)
	return slices.Compact(known), open
}

// eachRun visits an agent alone, and then under each of its jobs.
func (c *checker) eachRun(agent *api.Agent, visit func(*api.Agent, *api.Lifecycle)) {
	visit(agent, nil)
	for _, obj := range c.all.List(api.KindLifecycle) {
		if job := obj.(*api.Lifecycle); job.Spec.Agent == agent.Name {
			visit(agent, job)
		}
	}
}

func (c *checker) evalVariables(agent string) (names []string) {
	for _, obj := range c.all.List(api.KindEval) {
		if spec := obj.(*api.Eval).Spec; spec.Agent == agent {
			for _, one := range spec.Cases {
				names = slices.AppendSeq(names, maps.Keys(api.ObjectFields(one.Vars)))
			}
		}
	}
	return names
}
