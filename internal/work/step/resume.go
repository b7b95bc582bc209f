package step

import "leather/internal/agent"

// reopen readies a definition that was read from the store, with the help of the one that is in use now.
func (s *Agent) reopen(stored, current *agent.Definition) {
	// The current skills come before the catalog's, which may hold a candidate that is refused.
	for _, member := range stored.Members() {
		for _, serving := range current.Members() {
			member.Library.Share(serving.Library)
		}
	}
	stored.Library.Reopen(s.Catalog)
	s.replaceDeadModels(stored, current)
}

// replaceDeadModels moves a stored definition and its team to the models that their agents name now, where their own
// take no calls. A run that began with a wrong model id would otherwise wait for it long after it was corrected.
func (s *Agent) replaceDeadModels(stored, current *agent.Definition) {
	for _, member := range stored.Members() {
		for _, now := range current.Members() {
			if now.Agent == member.Agent && !s.canServe(member) {
				member.ModelRef, member.Provider, member.Model = now.ModelRef, now.Provider, now.Model
			}
		}
	}
}

func (s *Agent) canServe(def *agent.Definition) bool {
	serving, _ := s.Models.Serving(def.ModelRef, def.Model)
	return serving != "" && !s.lacksTools(def)
}

// lacksTools reports whether a definition has tools, and its model is known to take none.
func (s *Agent) lacksTools(def *agent.Definition) bool {
	if s.Models.CheckTools(def.ModelRef, def.Model) == nil {
		return false
	}
	toolNames, _, _ := def.Check(s.Runner.Tools) // The run reports any fault.
	return len(toolNames) > 0
}
