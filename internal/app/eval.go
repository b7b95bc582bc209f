package app

import (
	"context"
	"fmt"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/eval"
	"leather/internal/agent/models"
	"leather/internal/work"
)

// Harness returns what runs agents with no effect on the world. Their Models
// must have been through [Runner.PrepareAlone]. If the runner has a store, the calls count against their budgets and the Agent's.
func (r *Runner) Harness(agentName string) eval.Harness {
	return eval.Harness{
		Tools: r.registry, Secrets: r.opts.Secrets, InferTools: true,
		Model: func(name string) agent.Model {
			line := r.models.Client(name, models.Caller{Interactive: true})
			line.ProbeOnTimeout = true // a server that hangs must not fail a case
			if r.opts.Store == nil {
				return line
			}
			return work.Account{Store: r.opts.Store, Catalog: r.opts.Catalog, Agent: agentName}.Model(line, name)
		},
	}
}

// PrepareAlone readies a Model without its fallback, whose answers would say nothing about it.
func (r *Runner) PrepareAlone(name string) (*api.Model, error) {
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
// of them as it would be in earnest. It returns why each of the others does not run.
func (r *Runner) ListTools(ctx context.Context, def *agent.Definition) (down []error) {
	for _, name := range def.Library.Servers() {
		s := api.Lookup[*api.MCPServer](r.opts.Catalog, api.KindMCPServer, name)
		switch {
		case s == nil || r.running(name) != nil:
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
