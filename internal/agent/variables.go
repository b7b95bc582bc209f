package agent

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"leather/internal/agent/prompt"
)

// Variables returns the built-ins, overridden by parameters, overridden by the task's.
func (t Task) Variables() map[string]string {
	vars, _ := t.variables() // [Runner.Run] reports the error
	return vars
}

// variables fails on a parameter that is past a limit, which it leaves as written.
func (t Task) variables() (vars map[string]string, fault error) {
	now := t.Started.In(t.Definition.Zone())
	builtin := map[string]string{
		"agent_name": t.Definition.Name, "schedule": t.Definition.Schedule,
		"now": now.Format(time.DateTime), "tags": strings.Join(t.Definition.Tags, ", "),
	}
	vars = maps.Clone(builtin)
	maps.Copy(vars, t.Vars)
	for name, value := range t.Definition.Parameters {
		if _, given := t.Vars[name]; given {
			continue
		}
		var err error
		vars[name], err = prompt.Render(value, builtin)
		if err != nil {
			fault = permanentf("fill in parameter %q: %v", name, err)
		}
	}
	return vars, fault
}

// checkSpelling fails a run that has yet to begin if one of its prompts misspells a variable, so that it wastes no call.
func (r *run) checkSpelling() error {
	if len(r.history.Past) > 0 {
		return nil
	}
	known := slices.Sorted(maps.Keys(r.vars))
	for _, rule := range r.def.Library.Extracts() {
		known = append(known, rule.Store)
	}
	texts := []string{r.def.SystemPrompt, r.def.Cache.Key}
	for _, turn := range r.def.Turns {
		texts = append(texts, turn.Prompt)
	}
	for _, text := range texts {
		for _, stray := range prompt.Strays(text, known) {
			if stray.Nearest != "" {
				return permanentf("fill in a prompt: %s", stray)
			}
		}
	}
	return nil
}

// render fills in a prompt. One that is past a limit ends the run before the next call of the model.
func (r *run) render(text string) string {
	for _, stray := range prompt.Strays(text, slices.Sorted(maps.Keys(r.vars))) {
		r.warn(stray.String())
	}
	text, err := prompt.Render(text, r.vars)
	if err != nil {
		r.renderErr = permanentf("fill in a prompt: %v", err)
	}
	return text
}

// extract keeps parts of a successful result as variables.
func (r *run) extract(tool, result string) {
	for _, rule := range r.def.Library.Extracts() {
		if rule.Tool != tool {
			continue
		}
		pattern, err := regexp.Compile("(?m)" + rule.Pattern)
		if err != nil {
			continue // Validation refuses such a skill.
		}
		if m := pattern.FindStringSubmatch(result); len(m) > 1 {
			r.vars[rule.Store] = m[1]
			r.observe(Event{Kind: EventExtract, Name: rule.Store, Text: m[1]})
		}
	}
}
