package work

import "leather/internal/agent"

// repoint moves a resumed definition and its team to the models that their agents name now, where their own
// take no calls. A run that began with a wrong model id would otherwise wait for it long after it was corrected.
func (e *Engine) repoint(def, current *agent.Definition) {
	for _, member := range def.Members() {
		for _, now := range current.Members() {
			if now.Agent == member.Agent && !e.canServe(member) {
				member.ModelRef, member.Provider, member.Model = now.ModelRef, now.Provider, now.Model
			}
		}
	}
}

func (e *Engine) canServe(def *agent.Definition) bool {
	serving, _ := e.Models.Serving(def.ModelRef, def.Model)
	return serving != "" && !e.lacksTools(def)
}

// lacksTools reports whether a definition has tools, and its model is known to take none.
func (e *Engine) lacksTools(def *agent.Definition) bool {
	if e.Models.CheckTools(def.ModelRef, def.Model) == nil {
		return false
	}
	toolNames, _, _ := def.Check(e.Tools) // the run reports any fault
	return len(toolNames) > 0
}
