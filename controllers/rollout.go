package controllers

import (
	"errors"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/tools"
	"leather/internal/spec/rollout"
	"leather/reconciler"
	"leather/store"
)

// advance takes the agent's declared revision into its history, and lets it serve if it may.
// It returns the condition Progressing, or nil for an agent that simply runs as declared.
func (s *System) advance(p *reconciler.Pass, a *api.Agent) (*api.Condition, error) {
	gates := gatesOf(p, a.Name)
	for i, gate := range gates {
		// Read as a dependency, since its status says why a verdict is late.
		if now, ok := p.Get(gate.Ref()).(*api.Eval); ok {
			gates[i] = now
		}
	}
	candidate, _, err := s.candidate(p, a)
	if err != nil {
		return nil, err
	}
	flushed := p.Flush()
	state, err := rollout.Read(s.opts.Store.Read(p.Context()), a.Name)
	if err != nil {
		return nil, err
	}
	if steered := len(gates) > 0 || state.Undo != nil; s.opts.Node.Leader() && state.Preview(candidate, gates) {
		if err := p.Coherent(); err != nil {
			return nil, err
		}
		write := func(r store.Reader) (*store.RolloutChange, error) {
			if s.opts.Node.Leads(r) != nil {
				return nil, nil //nolint:nilerr // it is for the new leader to write
			}
			stored, change, err := rollout.Update(r, a.Name, candidate, func(stored *rollout.State) error {
				stored.Advance(candidate, gates, s.opts.Store.Now())
				return nil
			})
			if steered && err == nil {
				state = stored
			}
			return change, err
		}
		switch {
		case !steered:
			p.Later(write) // it is only history, so no work waits for it
		case !flushed:
			return nil, errors.New("the store takes no writes, so the rollout waits")
		default:
			if err := s.opts.Store.UpdateRollout(p.Context(), write); err != nil {
				return nil, err
			}
		}
	}
	if a.Status.Candidate = ""; len(gates) == 0 && state.Undo == nil {
		return nil, nil
	}
	if state.Declared != state.Serving {
		a.Status.Candidate = state.Declared
	}
	progress := state.Progress(gates)
	p.Announce(state.Serving + " " + state.Declared)
	p.Progress(progress)
	return &progress, nil
}

func gatesOf(p *reconciler.Pass, name string) []*api.Eval {
	return rollout.Gates(p.About(api.Ref{Kind: api.KindAgent, Name: name}), name)
}

func (s *System) basis(p *reconciler.Pass, a *api.Agent) agent.Basis {
	return agent.Basis{Catalog: usable{p, s.sources}, Agent: a, Defaults: s.defaults()}
}

// serving is the view in which each agent is the revision that takes its work.
func (s *System) serving(p *reconciler.Pass) agent.View {
	return rollout.Serving(s.opts.Store.Read(p.Context()), func(name string) []*api.Eval { return gatesOf(p, name) })
}

// candidate returns the agent as it is declared and, unless that has a fault, the definition to judge it by.
func (s *System) candidate(p *reconciler.Pass, a *api.Agent) (*rollout.Candidate, *agent.Definition, error) {
	c := rollout.Capture(s.basis(p, a))
	def := c.Definition
	if def == nil {
		return c, nil, nil
	}
	if err := needTools(p, def.Library); errors.Is(err, reconciler.ErrUnsettled) {
		return nil, nil, err
	}
	_, _, err := def.Check(s.registry)
	if u, ok := errors.AsType[*tools.Unavailable](err); ok && u.Reason == tools.ReasonMCPServerNotReady {
		err = nil
	}
	if err == nil && len(def.Subagents) > 0 {
		// Two gated agents that list each other must not wait for each other's first verdict.
		team := func(declared agent.Basis, extra tools.Scope) (agent.Basis, error) {
			if b, err := s.serving(p)(declared, extra); err == nil {
				return b, nil
			}
			return declared, nil
		}
		def, err = agent.Resolver{Catalog: usable{p, s.sources}, Defaults: s.defaults(), TeamView: team}.Resolve(a, nil)
	}
	c.Blame(err)
	return c, def, nil
}
