package agent

import "leather/internal/agent/tools"

// Canary is a candidate revision that takes a share of its agent's items.
type Canary struct {
	// Trial identifies the stage of the rollout.
	Trial      int
	Definition *Definition
}

// HasCanary reports whether one of the agents that a run starts by itself has a canary.
func (d *Definition) HasCanary() bool {
	for _, member := range d.Agents {
		if member.Canary != nil {
			return true
		}
	}
	return d.Canary != nil
}

// HadEffect reports whether a journal shows the call of a tool that is not known to be read-only.
func (d *Definition) HadEffect(registry *tools.Registry, journal []Step) bool {
	return d.MayChange(registry, startedCalls(journal)...)
}

// MayChange reports whether one of the named tools is not known to be read-only.
func (d *Definition) MayChange(registry *tools.Registry, called ...string) bool {
	if len(called) == 0 {
		return false
	}
	all, _ := d.allTools(registry) // A tool that cannot be bound now is not known to be read-only.
	return mayChange(called, &tools.Set{Tools: all})
}

func startedCalls(journal []Step) (names []string) {
	for _, s := range journal {
		if s.Kind == StepStart {
			names = append(names, s.Name)
		}
	}
	return names
}
