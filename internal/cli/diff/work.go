package diff

import (
	"slices"

	"leather/api"
	"leather/internal/agent/tools"
)

// work says which commands, hosts, secrets and outputs come and go, and which steps lose their approval.
// The tools of steps are told of as an agent's are.
func (r *Report) work(ref api.Ref) {
	if r.after.Get(ref) == nil || !r.edited[ref] {
		return
	}
	was, now := workOf(r.before.Get(ref)), workOf(r.after.Get(ref))
	had, has := reachesOf(was, tools.Withheld(r.before)), reachesOf(now, tools.Withheld(r.after))
	for i, one := range has {
		switch {
		case slices.ContainsFunc(has[:i], one.isLike):
		case !slices.ContainsFunc(had, one.isLike):
			r.gains(ref, one)
		case !same(outputsLike(had, one), outputsLike(has, one)):
			r.say(ref, "changes what or when it "+one.verb+" %s", one.target)
		}
	}
	for i, one := range had {
		if one.secret == "" && !slices.ContainsFunc(had[:i], one.isLike) && !slices.ContainsFunc(has, one.isLike) {
			r.say(ref, "no longer "+one.verb+" %s", one.target)
		}
	}
	r.approvals(ref, was.Steps, now.Steps)
}

func (r *Report) gains(ref api.Ref, one reach) {
	switch {
	case one.secret != "":
		r.warn(ref, "gives the secret %s to %s", one.secret, one.target)
	case one.approved:
		r.say(ref, one.verb+" %s, after approval", one.target)
	case one.inside:
		r.say(ref, one.verb+" %s", one.target)
	default:
		r.warn(ref, one.verb+" %s", one.target)
	}
}

func outputsLike(all []reach, one reach) (outputs []*api.Output) {
	for _, other := range all {
		if other.output != nil && other.isLike(one) {
			outputs = append(outputs, other.output)
		}
	}
	return outputs
}

// approvals warns of each step that does unasked what a person had to approve.
// A step is known again by its label or, as it may have moved, by what it is aimed at.
func (r *Report) approvals(ref api.Ref, was, now []api.Step) {
	for i, step := range now {
		var asked, unasked bool
		for j, old := range was {
			sameLabel, sameTarget := old.Label(j) == step.Label(i), targetOf(old) == targetOf(step)
			asked = asked || old.Approve && old.Action() == step.Action() && (sameLabel || sameTarget)
			unasked = unasked || !old.Approve && sameTarget && (old.Name != "" && sameLabel || same(old, step))
		}
		switch {
		case asked && !unasked && !step.Approve:
			r.warn(ref, "no longer needs approval for step %s", step.Label(i))
		case unasked && !asked && step.Approve:
			r.say(ref, "now needs approval for step %s", step.Label(i))
		}
	}
}

// workOf returns the work of obj, which may be nil. A Curing's output in the form of an object is spelled as a list.
func workOf(obj api.Object) api.Work {
	if obj == nil {
		return api.Work{}
	}
	work, _ := api.WorkOf(obj)
	curing, ok := obj.(*api.Curing)
	if !ok {
		return work
	}
	out := curing.Spec.Output
	for _, branch := range out.Branches {
		work.Outputs = append(work.Outputs, api.Output{Type: api.OutputQueue, Queue: branch.Queue, When: branch.When})
	}
	if out.Queue != "" {
		work.Outputs = append(work.Outputs, api.Output{Type: api.OutputQueue, Queue: out.Queue})
	}
	if out.Notify != "" {
		work.Outputs = append(work.Outputs, api.Output{Type: api.OutputNotify, Backend: out.Notify, On: out.On})
	}
	return work
}
