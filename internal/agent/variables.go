package agent

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"leather/api"
	"leather/internal/agent/prompt"
	"leather/internal/base/expr"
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

// scope returns the source of the task's placeholders over the scope.
func (t Task) scope() expr.Source {
	if t.Scope != nil {
		return t.Scope
	}
	scope := expr.Scope{expr.Now: t.Started}
	if len(t.Inputs) == 1 {
		scope[api.ScopeInput] = expr.Lazy(func() (any, error) { return expr.Parse(t.Inputs[0].Content), nil })
	}
	return scope
}

// prompts returns the texts that are filled in for the model.
func (d *Definition) prompts() []string {
	texts := []string{d.SystemPrompt}
	for _, turn := range d.Turns {
		texts = append(texts, turn.Prompt)
	}
	return texts
}

// templates returns the prompts and the cache's key.
func (d *Definition) templates() []string { return append(d.prompts(), d.Cache.Key) }

func (d *Definition) hookCommands() []string {
	return []string{d.Hooks.PreRun, d.Hooks.PostSuccess, d.Hooks.PostError}
}

// MayReadScope reports whether a prompt or a hook of the definition or its team may have a placeholder over the scope.
func (d *Definition) MayReadScope() bool {
	return slices.ContainsFunc(d.Members(), func(member *Definition) bool {
		return slices.ContainsFunc(append(member.templates(), member.hookCommands()...), prompt.MayReadScope)
	})
}

// RecordScope returns the values that the prompts and hooks of the definition and its team take from a scope.
// Those that are missing are left out, for the run to report.
func (d *Definition) RecordScope(scope expr.Scope) expr.Recording {
	recorder := expr.Recorder{Scope: scope, Recording: expr.Recording{}}
	for _, member := range d.Members() {
		for _, text := range member.templates() {
			_, _ = prompt.Bind(text, member.Parameters, recorder, false)
		}
		for _, command := range member.hookCommands() {
			_, _ = prompt.Bind(command, member.Parameters, recorder, true)
		}
	}
	return recorder.Recording
}

// checkPrompts fails a run that has yet to begin if one of its prompts misspells a variable or lacks a value,
// so that it wastes no call.
func (r *run) checkPrompts() error {
	if len(r.history.Past) > 0 {
		return nil
	}
	vars := maps.Clone(r.vars)
	for _, rule := range r.def.Library.Extracts() {
		vars[rule.Store] = r.vars[rule.Store] // It may be set by the time that a later turn reads it.
	}
	known := slices.Sorted(maps.Keys(vars))
	for _, text := range r.def.templates() {
		for _, stray := range prompt.Strays(text, known) {
			if stray.Nearest != "" {
				return permanentf("fill in a prompt: %s", stray)
			}
		}
		if r.task.Strict || prompt.MayReadScope(text) {
			if _, _, err := r.fill(text, vars); err != nil {
				return err
			}
		}
	}
	return nil
}

// fill returns a prompt with its values, and the placeholders that are left in it.
func (r *run) fill(text string, vars map[string]string) (filled string, strays []prompt.Stray, err error) {
	bound, err := prompt.Bind(text, vars, r.promptScope, false)
	if err == nil {
		filled, err = prompt.Render(bound.Text, bound.Vars)
	}
	if err == nil {
		err = bound.Check(filled)
	}
	strays = prompt.Strays(bound.Text, slices.Sorted(maps.Keys(bound.Vars)))
	if err == nil && r.task.Strict && len(strays) > 0 {
		err = fmt.Errorf("%s has no value; give it one in parameters, or put it in `backticks` if it is text", strays[0].Text)
	}
	if err != nil && !IsOutage(err) {
		err = permanentf("fill in a prompt: %v", err)
	}
	return filled, strays, err
}

// render fills in a prompt. One that lacks a value or is past a limit ends the run before the next call of the model.
func (r *run) render(text string) string {
	filled, strays, err := r.fill(text, r.vars)
	if err != nil {
		r.renderErr = err
		return text
	}
	for _, stray := range strays {
		r.warn(stray.String())
	}
	return filled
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
