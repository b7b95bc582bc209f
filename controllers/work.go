package controllers

import (
	"leather/api"
	"leather/internal/agent"
	"leather/reconciler"
)

// resolvedWork is what a run of a Curing or a Lifecycle would be given.
type resolvedWork struct {
	def *agent.Definition
	// agents are those that it runs: none, one, or one for each that its steps name.
	agents []resolvedAgent
}

func (a resolvedAgent) asWork() resolvedWork {
	return resolvedWork{def: a.def, agents: []resolvedAgent{a}}
}

// resolveWork resolves the agent or the steps of a Curing or a Lifecycle, and checks that all which they need is ready.
// job, which may be nil, is laid over the one agent.
func (r *agentResolver) resolveWork(p *reconciler.Pass, obj api.Object, job *api.Lifecycle) (resolved resolvedWork, err error) {
	work, _ := api.WorkOf(obj)
	if work.Agent != "" {
		one, err := r.resolveForJob(p, work.Agent, job)
		return one.asWork(), err
	}
	resolved.def, err = r.declared(p).ResolveSteps(obj, func(name string) (*agent.Definition, error) {
		one, err := r.resolveForJob(p, name, nil)
		resolved.agents = append(resolved.agents, one)
		return one.def, err
	})
	if err != nil {
		return resolved, err
	}
	if err := p.CheckConsistent(); err != nil {
		return resolved, err
	}
	if err := r.files.checkFor(p, resolved.def, obj); err != nil {
		return resolved, err
	}
	_, err = r.checkTools(p, resolved.def)
	return resolved, err
}
