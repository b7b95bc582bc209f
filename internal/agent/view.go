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

// View replaces an agent as it is declared with the agent that is to run. extra is what the caller will add to its tools.
type View func(declared Basis, extra tools.Scope) (Basis, error)

// Declared is the [View] that replaces nothing.
func Declared(b Basis, _ tools.Scope) (Basis, error) { return b, nil }
