package agent

import (
	"leather/api"
	"leather/internal/agent/tools"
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
		extra = tools.TuningScope(job.Spec.Tuning)
	}
	seen, err := own(b, extra)
	if err != nil {
		return nil, err
	}
	d, err := resolveAlone(seen.Catalog, seen.Agent, job, seen.Defaults)
	if err == nil {
		err = d.recruit(b, team)
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}
