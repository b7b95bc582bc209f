package agent

import (
	"slices"

	"leather/api"
	"leather/internal/agent/tools"
)

// serverInstructions returns what the run's MCP servers add to the system prompt.
// It is journalled, since a server may say something else to a later attempt.
func (r *run) serverInstructions() (string, error) {
	if step := r.journal.take(StepInstructions); step != nil {
		return step.Text, nil
	}
	if !r.journal.live() || len(r.def.Servers()) == 0 {
		return "", nil
	}
	var all []*tools.Tool
	for _, scope := range r.def.scopes() {
		// A scope that cannot be bound says so at the turn that needs it.
		if set, err := r.runner.Tools.Bind(r.def.Library, scope, r.def.OptionalTools); err == nil {
			r.def.filterTools(set)
			all = append(all, set.Tools...)
		} else if IsOutage(err) {
			return "", err
		}
	}
	text := r.scrub(r.runner.Tools.Instructions(r.def.Library, all))
	if text != "" {
		r.journal.add(Step{Kind: StepInstructions, Text: text})
	}
	return text, nil
}

// skillIndex returns the index of the on-demand skills, if the entries bring any.
func (r *run) skillIndex(entries []string) string {
	if !r.def.Library.Brings(entries...) || r.def.Only != nil && !slices.Contains(r.def.Only, "read_skill") {
		return ""
	}
	return r.def.Library.Pack.Index
}

// turnIndex returns the index for a turn with skills of its own, unless the system prompt has it.
func (r *run) turnIndex(t api.Turn) string {
	if r.def.Library.Brings(r.def.Scope.Skills...) {
		return ""
	}
	return r.skillIndex(t.Skills)
}
