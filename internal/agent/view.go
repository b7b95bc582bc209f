package agent

import (
	"math"
	"slices"

	"leather/api"
	"leather/internal/tools"
)

// Basis is what one agent is resolved from.
type Basis struct {
	Catalog  api.Catalog
	Agent    *api.Agent
	Defaults Defaults
}

// Alone resolves the agent without its team. Its Revision is then the agent's own.
func (b Basis) Alone() (*Definition, error) { return resolveAlone(b.Catalog, b.Agent, nil, b.Defaults) }

// View replaces an agent as it is declared with the agent that is to run. extra is what the caller will add to its tools.
type View func(declared Basis, extra tools.Scope) (Basis, error)

// Declared is the [View] that replaces nothing.
func Declared(b Basis, _ tools.Scope) (Basis, error) { return b, nil }

// ResolveThrough is [Resolve] with the agent seen through own, and each member of its team through team.
func ResolveThrough(b Basis, job *api.Lifecycle, own, team View) (*Definition, error) {
	var extra tools.Scope
	if job != nil {
		extra = tools.Scope{Skills: job.Spec.Skills, Toolsets: job.Spec.Toolsets, Tools: job.Spec.Tools}
	}
	seen, err := own(b, extra)
	if err != nil {
		return nil, err
	}
	d, err := resolveAlone(seen.Catalog, seen.Agent, job, seen.Defaults)
	if err != nil || len(d.Subagents) == 0 {
		return d, err
	}
	d.Team = map[string]*Definition{}
	b.Defaults.Timeout, b.Defaults.ToolRounds = 0, math.MaxInt32
	for names := slices.Clone(d.Subagents); len(names) > 0; names = names[1:] {
		name := names[0]
		if d.Team[name] != nil {
			continue
		}
		if b.Agent = api.Lookup[*api.Agent](b.Catalog, api.KindAgent, name); b.Agent == nil || api.IsSuspended(b.Agent) {
			lacking := api.Set{}
			if b.Agent != nil {
				lacking = api.NewSet(b.Agent)
			}
			return nil, (&Definition{Subagents: names[:1]}).recruit(lacking, b.Defaults) // which says why
		}
		if seen, err = team(b, tools.Scope{}); err == nil {
			d.Team[name], err = seen.Alone()
		}
		if err != nil {
			return nil, ofSubagent(name, err)
		}
		d.Team[name].Description, names = seen.Agent.Spec.Description, append(names, d.Team[name].Subagents...)
	}
	// With its team complete, recruit only adds their revisions to d's.
	return d, d.recruit(b.Catalog, b.Defaults)
}
