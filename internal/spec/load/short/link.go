package short

import (
	"reflect"

	"leather/api"
)

// Links settles what short files leave to one another: a lifecycle's jobs
// replace the schedule in their agent's front matter and inherit from it, and a
// curing may name a job as its agent.
type Links struct {
	// BrokenBy returns the fault of a broken file, of one of those forms or else of
	// any, that may say something about name.
	BrokenBy func(forms Form, name string) string

	agents    map[string]*Decl
	jobs      map[string]*api.Lifecycle
	scheduled map[string]bool // agents that some Lifecycle names
}

// Add makes declarations known. All must be added before Resolve is called.
func (l *Links) Add(decls []*Decl) {
	if l.agents == nil {
		l.agents, l.jobs, l.scheduled = map[string]*Decl{}, map[string]*api.Lifecycle{}, map[string]bool{}
	}
	for _, d := range decls {
		switch obj := d.Object.(type) {
		case *api.Agent:
			l.agents[obj.Name] = d
		case *api.Lifecycle:
			if d.implied {
				continue
			}
			l.scheduled[obj.Spec.Agent] = true
			if d.Short {
				l.jobs[obj.Name] = obj
			}
		}
	}
}

// Resolve returns d's resource, or nil if another replaces it. If fault is set,
// the resource depends on a file with that fault and may be wrong.
func (l *Links) Resolve(d *Decl) (resolved api.Object, fault string) {
	if !d.Short {
		return d.Object, ""
	}
	switch obj := d.Object.(type) {
	case *api.Lifecycle:
		if !d.implied {
			return l.job(d, *obj)
		}
		if l.scheduled[obj.Name] {
			return nil, ""
		}
		return obj, l.BrokenBy(0, obj.Name)
	case *api.Curing:
		if obj.Spec.Lifecycle != "" || obj.Spec.Agent == "" {
			break
		}
		job := l.jobs[obj.Spec.Agent]
		if job == nil {
			return obj, l.BrokenBy(Lifecycle, obj.Spec.Agent)
		}
		linked := *obj
		linked.Spec.Agent, linked.Spec.Lifecycle = job.Spec.Agent, job.Name
		return d.stable(&linked), ""
	}
	return d.Object, ""
}

func (l *Links) job(d *Decl, job api.Lifecycle) (resolved api.Object, fault string) {
	if job.Spec.Agent == "" {
		return d.Object, ""
	}
	agent := l.agents[job.Spec.Agent]
	if agent == nil {
		return d.Object, l.BrokenBy(Agent, job.Spec.Agent)
	}
	suspend := d.enabled == nil && agent.enabled != nil && !*agent.enabled
	input := job.Spec.QueueInput == "" && agent.queueInput != ""
	if !suspend && !input {
		return d.Object, ""
	}
	job.Spec.Suspend = job.Spec.Suspend || suspend
	if input {
		job.Spec.QueueInput = agent.queueInput
	}
	return d.stable(&job), ""
}

// stable returns the same pointer for as long as the resource is the same.
func (d *Decl) stable(obj api.Object) api.Object {
	if !reflect.DeepEqual(obj, d.linked) {
		d.linked = obj
	}
	return d.linked
}
