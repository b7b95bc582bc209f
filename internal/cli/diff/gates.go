package diff

import (
	"cmp"
	"slices"

	"leather/api"
	"leather/internal/agent"
)

// gate says whether an Eval stands between an agent's change and its work.
func (r *Report) gate(ref api.Ref, was, now *runner) {
	gates, earlier := r.after.gates(ref.Name), r.before.gates(ref.Name)
	for _, name := range earlier {
		if !slices.Contains(gates, name) {
			r.warn(ref, "is no longer gated by %s", name)
		}
	}
	var status api.AgentStatus
	if was != nil {
		status = was.obj.(*api.Agent).Status
	}
	if was != nil && was.def != nil { // A first revision goes through no stages.
		gates, earlier = withRollout(gates, now), withRollout(earlier, was)
	}
	switch gated := len(gates) > 0; {
	case now.def == nil:
	case was == nil || was.def == nil:
		if gated {
			r.say(ref, "is gated by %s: this revision takes no work until it passes", list(gates))
		}
	case !ownRevisionChanges(was, now):
		switch {
		case gated && (r.edited[ref] || len(r.causes(ref, was, now)) > 0):
			r.say(ref, "is not gated for this: %s checks only a new revision of its own", list(gates))
		case !gated && len(earlier) > 0 && status.Candidate != "":
			r.warn(ref, "has no gate left to hold back its candidate %s", status.Candidate)
		case gated && !slices.Equal(gates, earlier):
			r.say(ref, "is gated by %s from now on", list(gates))
		}
	case now.def.Revision == status.Revision:
		r.say(ref, "is declared again as the revision that serves")
	case !gated:
		r.say(ref, "is gated by no Eval: the new revision serves at once")
	case status.Revision == "" && status.Candidate != "":
		r.say(ref, "is gated by %s: no revision serves yet, so work waits until this one passes", list(gates))
	default:
		if needed, what := r.breaksServing(was.def, now.def); what != "" {
			r.warn(ref, "is gated by %s: as %s "+what+", work waits until the new revision passes", list(gates), needed.String())
		} else {
			r.say(ref, "is gated by %s: the serving revision keeps working until the new one passes", list(gates))
		}
	}
}

// withRollout adds an agent's rollout, if it has one, to the names of its gates.
func withRollout(gates []string, r *runner) []string {
	if r.obj.(*api.Agent).Spec.Rollout == nil {
		return gates
	}
	return append(gates, "its rollout")
}

// breaksServing says what the change does to a resource that the old revision cannot run without, if anything.
// It predicts what rollout.Serving will find.
func (r *Report) breaksServing(was, now *agent.Definition) (needed api.Ref, what string) {
	needed = api.Ref{Kind: api.KindModel, Name: was.ModelRef}
	from, to := api.Lookup[*api.Model](r.before, needed.Kind, needed.Name), api.Lookup[*api.Model](r.after, needed.Kind, needed.Name)
	switch {
	case to == nil:
		return needed, "is removed"
	case cmp.Or(to.Spec.Provider, api.ProviderOpenAI) != was.Provider:
		return needed, "changes its provider"
	case now.ModelRef == was.ModelRef && now.Model != was.Model && to.Spec.Endpoint != from.Spec.Endpoint:
		return needed, "moves to another endpoint while the model id changes"
	}
	for _, name := range was.Library.Servers() {
		needed = api.Ref{Kind: api.KindMCPServer, Name: name}
		if r.before.Get(needed) != nil && r.after.Get(needed) == nil {
			return needed, "is removed"
		}
	}
	return api.Ref{}, ""
}

// ownRevisionChanges leaves out an agent's subagents, which have gates of their own.
func ownRevisionChanges(was, now *runner) bool {
	a, b := was.obj.(*api.Agent).Spec.Revised(), now.obj.(*api.Agent).Spec.Revised()
	return !same(a, b) || was.def.Library.Hash() != now.def.Library.Hash() || was.def.Provider != now.def.Provider ||
		was.def.Model != now.def.Model
}

// ungated names what changes in a lifecycle's runs without making a revision of its agent.
func (r *Report) ungated(ref api.Ref, was, now *runner) {
	a, b := was.job.Spec, now.job.Spec
	if a.Prompt != b.Prompt || !slices.Equal(a.Prompts, b.Prompts) {
		r.warn(ref, "changes its own prompt, which is not gated: no Eval checks it")
	}
	if !same(a.Tuning, b.Tuning) {
		r.warn(ref, "changes what it overrides in its agent, which is not gated")
	}
	var own []string
	for _, member := range now.def.Library.Members() {
		if r.edited[member] && !slices.Contains(r.after.runners[agentRef(now.agent)].uses, member) {
			own = append(own, member.String())
		}
	}
	if len(own) > 0 {
		r.warn(ref, "names %s itself, so that change is not gated", list(own))
	}
}
