package app

import (
	"context"
	"fmt"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/eval"
	"leather/internal/agent/models"
	"leather/internal/work/budget"
)

// Harness returns what runs agents with no effect on the world. Their Models must have been through
// [Runtime.PrepareAlone]. If the runtime has a store, the calls count against their budgets and the Agent's.
func (r *Runtime) Harness(agentName string) eval.Harness {
	return eval.Harness{
		Tools: r.tools, Secrets: r.opts.Secrets, InferTools: true,
		Model: func(name string) agent.Model {
			client := r.models.Client(name, models.Caller{Interactive: true})
			client.ProbeOnTimeout = true // a server that hangs must not fail a case
			if r.opts.Store == nil {
				return client
			}
			return budget.Account{Budgets: r.engine.Budgets, Agent: agentName}.Model(client, name)
		},
	}
}

// PrepareAlone readies a Model without its fallback, whose answers would say nothing about it.
func (r *Runtime) PrepareAlone(name string) (*api.Model, error) {
	m := api.Lookup[*api.Model](r.opts.Catalog, api.KindModel, name)
	if m == nil {
		return nil, fmt.Errorf("model %q not found", name)
	}
	m = m.Copy().(*api.Model)
	m.Spec.Fallback = ""
	if err := r.models.Set(m); err != nil {
		return nil, fmt.Errorf("%s: %w", m.Ref(), err)
	}
	return m, nil
}

// ListTools starts the MCP servers of def's own tools, so that the model is told
// of them as in a real run. It returns why each of the others does not run.
func (r *Runtime) ListTools(ctx context.Context, def *agent.Definition) (down []error) {
	for _, name := range def.Library.Servers() {
		s := api.Lookup[*api.MCPServer](r.opts.Catalog, api.KindMCPServer, name)
		switch {
		case s == nil || r.mcpServers.Get(name) != nil:
		case api.IsSuspended(s):
			down = append(down, fmt.Errorf("%s is suspended", s.Ref()))
		default:
			if _, err := r.Connect(ctx, s); err != nil {
				down = append(down, fmt.Errorf("%s does not start: %w", s.Ref(), err))
			}
		}
	}
	return down
}
