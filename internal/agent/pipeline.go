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
		member := resolved.inPipeline(d)
		d.Agents[name] = member
		hashed = fmt.Appendf(hashed, " %q", member.Revision)
	}
	d.Revision = shortHash(hashed)
	return d, nil
}

// ResolveWork returns the definition of the agent or the steps of a Curing or a Lifecycle in the catalog.
// resolve, such as [Resolver.Resolve], gets each agent with the Lifecycle that is laid over it, or nil.
func (r Resolver) ResolveWork(
	obj api.Object, resolve func(*api.Agent, *api.Lifecycle) (*Definition, error),
) (*Definition, error) {
	job, err := LifecycleOf(r.Catalog, obj)
	if err != nil {
		return nil, err
	}
	named := func(name string, job *api.Lifecycle) (*Definition, error) {
		a := api.Lookup[*api.Agent](r.Catalog, api.KindAgent, name)
		if a == nil {
			return nil, fmt.Errorf("%s runs agent/%s, which is not declared", obj.Ref(), name)
		}
		return resolve(a, job)
	}
	if work, _ := api.WorkOf(obj); work.Agent != "" {
		return named(work.Agent, job)
	}
	return r.ResolveSteps(obj, func(name string) (*Definition, error) { return named(name, nil) })
}

// LifecycleOf returns a Lifecycle itself, and of a Curing the one that it names, or nil.
func LifecycleOf(cat api.Catalog, obj api.Object) (*api.Lifecycle, error) {
	curing, ok := obj.(*api.Curing)
	if !ok || curing.Spec.Lifecycle == "" {
		job, _ := obj.(*api.Lifecycle)
		return job, nil
	}
	job := api.Lookup[*api.Lifecycle](cat, api.KindLifecycle, curing.Spec.Lifecycle)
	if job == nil || job.Spec.Agent != curing.Spec.Agent {
		return nil, fmt.Errorf("%s takes lifecycle/%s, which is not declared for its agent", obj.Ref(), curing.Spec.Lifecycle)
	}
	return job, nil
}

// inPipeline returns a copy of an agent's definition that goes by the clock of a pipeline, as its canary does.
func (d *Definition) inPipeline(pipeline *Definition) *Definition {
	member := *d
	member.Schedule, member.TimeZone = pipeline.Schedule, pipeline.TimeZone
	if d.Canary != nil {
		member.Canary = &Canary{Trial: d.Canary.Trial, Definition: d.Canary.Definition.inPipeline(pipeline)}
	}
	return &member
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
