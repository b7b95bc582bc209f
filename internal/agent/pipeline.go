package agent

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/base/textx"
)

// ResolveSteps returns the definition of a Curing or a Lifecycle that has steps. It has no agent and no model of its own.
// resolve returns the definition of each agent that a step runs, and its error is returned as it is.
func (r Resolver) ResolveSteps(obj api.Object, resolve func(agent string) (*Definition, error)) (*Definition, error) {
	work, _ := api.WorkOf(obj)
	origin := obj.Head().Origin
	d := &Definition{
		Layout: currentLayout, Name: obj.Head().Name, BaseDir: origin.BaseDir, Commit: origin.Commit,
		Steps: work.Steps, Agents: map[string]*Definition{},
		Scope: tools.Scope{Tools: work.Tools()}, Workspace: tools.Workspace{Dir: origin.BaseDir},
	}
	if l, ok := obj.(*api.Lifecycle); ok {
		d.Schedule, d.TimeZone, d.Tags = l.Spec.Schedule, l.Spec.TimeZone, l.Spec.Tags
	}
	d.Library = tools.Collect(r.Catalog, d.Scope)
	steps, _ := json.Marshal(d.Steps) // Nothing in a spec that was read from a file fails to encode.
	hashed := fmt.Appendf(nil, "%s %q", textx.CanonicalJSON(steps), d.Library.Hash())
	for _, name := range work.Agents() {
		resolved, err := resolve(name)
		if err != nil {
			return nil, err
		}
		member := *resolved
		member.Schedule, member.TimeZone = d.Schedule, d.TimeZone
		d.Agents[name] = &member
		hashed = fmt.Appendf(hashed, " %q", member.Revision)
	}
	d.Revision = shortHash(hashed)
	return d, nil
}

// HasSteps reports whether the definition is a pipeline's, and not an agent's.
func (d *Definition) HasSteps() bool { return len(d.Steps) > 0 }

// StepAgents returns the definitions of the agents that a run starts by itself: those of its steps by name, or else d.
func (d *Definition) StepAgents() (agents []*Definition) {
	if !d.HasSteps() {
		return []*Definition{d}
	}
	for _, name := range slices.Sorted(maps.Keys(d.Agents)) {
		agents = append(agents, d.Agents[name])
	}
	return agents
}
