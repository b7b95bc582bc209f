package diff

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/base/cron"
)

func (r *Report) say(about api.Ref, format string, values ...string) {
	r.consequences = append(r.consequences, consequence{about, false, format, values})
}

func (r *Report) warn(about api.Ref, format string, values ...string) {
	r.consequences = append(r.consequences, consequence{about, true, format, values})
}

func list(names []string) string { return strings.Join(names, ", ") }

// onEitherSide returns the resources of a kind that exist on either side, by name.
func (r *Report) onEitherSide(kind string) (refs []api.Ref) {
	for _, obj := range api.NewSet(append(r.before.List(kind), r.after.List(kind)...)...).List(kind) {
		refs = append(refs, obj.Ref())
	}
	return refs
}

// explainers holds what can be said of a change to one of these kinds, beyond what is said of any kind.
var explainers = map[string]func(*Report, api.Ref){
	api.KindLifecycle: (*Report).schedule,
	api.KindMCPServer: (*Report).mcpServer,
	api.KindWorker:    (*Report).worker,
	api.KindSource:    (*Report).source,
}

// explain adds the consequences of the change: first for what runs agents, then for the other resources, and last for queues.
func (r *Report) explain(queues []*api.Queue) {
	kinds := api.Kinds()
	slices.SortFunc(kinds, func(a, b *api.Kind) int { return strings.Compare(a.Name, b.Name) })
	for _, runsAgents := range []bool{true, false} {
		for _, kind := range kinds {
			if (kind.Runs != nil) == runsAgents {
				r.explainKind(kind)
			}
		}
	}
	for _, q := range queues {
		r.queue(q)
	}
}

func (r *Report) explainKind(kind *api.Kind) {
	for _, ref := range r.onEitherSide(kind.Name) {
		if r.before.runners[ref] != nil || r.after.runners[ref] != nil {
			r.runner(ref)
		} else {
			r.suspension(ref)
		}
		r.work(ref)
		if explain := explainers[kind.Name]; explain != nil {
			explain(r, ref)
		}
	}
}

func (r *Report) source(ref api.Ref) {
	if r.after.Get(ref) != nil && r.edited[ref] && !r.togglesSuspension(ref) && !slices.Contains(r.followed, ref) {
		r.warn(ref, "syncs anew; what it then applies is not shown here")
	}
}

// togglesSuspension reports whether the change suspends or resumes a resource.
func (r *Report) togglesSuspension(ref api.Ref) bool {
	now := r.after.Get(ref)
	return now != nil && suspendedBySpec(r.before.Get(ref)) != suspendedBySpec(now)
}

// suspension says so if the change suspends or resumes a resource.
func (r *Report) suspension(ref api.Ref) {
	now := r.after.Get(ref)
	switch {
	case !r.togglesSuspension(ref):
	case suspendedBySpec(now):
		r.warn(ref, "is suspended")
	case api.IsSuspended(now):
		r.say(ref, "stays suspended, until leather resume")
	default:
		r.say(ref, "resumes")
	}
}

func (r *Report) runner(ref api.Ref) {
	was, now := r.before.runners[ref], r.after.runners[ref]
	if now == nil {
		if ref.Kind != api.KindAgent {
			r.say(ref, "stops; runs in flight end first")
		}
		return
	}
	r.suspension(ref)
	toggled := r.togglesSuspension(ref)
	switch {
	case now.fault != nil && (was == nil || was.fault == nil || was.fault.Error() != now.fault.Error()):
		r.warn(ref, "cannot run: %s", now.fault.Error())
	case now.fault != nil:
	case was == nil:
		if ref.Kind != api.KindAgent && !toggled {
			r.say(ref, "starts, with %s", now.String())
		}
	case was.fault != nil:
		r.say(ref, "can run again")
	case ref.Kind == api.KindAgent:
		r.revision(ref, was, now)
	default:
		r.job(ref, was, now, toggled)
	}
	if ref.Kind == api.KindAgent {
		r.gate(ref, was, now)
		r.sandbox(ref)
	}
	if ref.Kind == api.KindAgent || !r.sharesAgentTools(was, now) {
		r.tools(ref, was, now)
	}
}

// causes returns the other resources whose edits reach a runner.
func (r *Report) causes(ref api.Ref, was, now *runner) (names []string) {
	for _, used := range slices.Concat(was.uses, now.uses) {
		if r.edited[used] && used != ref {
			names = append(names, used.String())
		}
	}
	if len(names) == 0 && !r.edited[ref] && was.def.Revision != now.def.Revision {
		// Skills that are read on demand, or that hold a rule, are no members of a library.
		for edited := range r.edited {
			if edited.Kind == api.KindSkill {
				names = append(names, edited.String())
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (r *Report) revision(ref api.Ref, was, now *runner) {
	causes, revised := r.causes(ref, was, now), was.def.Revision != now.def.Revision
	// A connection is no part of a revision.
	revisers := slices.DeleteFunc(slices.Clone(causes), func(name string) bool { return strings.HasPrefix(name, "mcpserver/") })
	switch {
	case revised && len(revisers) > 0:
		r.say(ref, "gets a new revision, through %s", list(revisers))
	case revised:
		r.say(ref, "gets a new revision")
	case len(causes) > 0:
		r.say(ref, "is affected through %s, and keeps its revision", list(causes))
	}
}

func (r *Report) job(ref api.Ref, was, now *runner, toggled bool) {
	causes := r.causes(ref, was, now)
	switch {
	case was.agent != now.agent:
		r.say(ref, "runs %s instead of %s", now.String(), was.String())
	case len(causes) > 0:
		r.say(ref, "is affected through %s", list(causes))
	case r.edited[ref] && !toggled:
		r.say(ref, "takes its new spec from its next run")
	}
	if added := without(workOf(now.obj).Agents(), workOf(was.obj).Agents()); len(added) > 0 && now.agent == "" {
		r.say(ref, "gains steps that run the agents %s", list(added))
	}
	if ref.Kind == api.KindLifecycle && was.job != nil && now.job != nil {
		r.ungated(ref, was, now)
	}
}

// sharesAgentTools reports whether what is said of its agent's tools holds for a curing or lifecycle.
func (r *Report) sharesAgentTools(was, now *runner) bool {
	shares := func(w side, job *runner) bool {
		a := w.runners[agentRef(now.agent)]
		return job == nil || job.def == nil || a != nil && maps.Equal(job.tools, a.tools)
	}
	return shares(r.before, was) && shares(r.after, now)
}

func (r *Report) tools(ref api.Ref, was, now *runner) {
	var had map[string]bool
	if was != nil {
		had = was.tools
	}
	if now.tools == nil {
		return
	}
	var free, guarded, lost, released, held []string
	for _, name := range slices.Sorted(maps.Keys(now.tools)) {
		waited, kept := had[name]
		switch waits := now.tools[name]; {
		case !kept && waits:
			guarded = append(guarded, name)
		case !kept:
			free = append(free, name)
		case waited && !waits:
			released = append(released, name)
		case waits && !waited:
			held = append(held, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(had)) {
		if _, kept := now.tools[name]; !kept {
			lost = append(lost, name)
		}
	}
	for _, line := range []struct {
		tell   func(api.Ref, string, ...string)
		format string
		names  []string
	}{
		{r.warn, "gains tools: %s", free},
		{r.say, "gains tools that need approval: %s", guarded},
		{r.say, "loses tools: %s", lost},
		{r.warn, "no longer needs approval for %s", released},
		{r.say, "now needs approval for %s", held},
	} {
		if len(line.names) > 0 {
			line.tell(ref, line.format, list(line.names))
		}
	}
}

func (r *Report) schedule(ref api.Ref) {
	was, next := nextRun(r.before.Get(ref), r.now), nextRun(r.after.Get(ref), r.now)
	show := func(t time.Time) string { return t.Format("Mon 2006-01-02 15:04:05 MST") }
	switch {
	case was.IsZero() && !next.IsZero():
		r.say(ref, "next runs at %s", show(next))
	case next.IsZero() && !was.IsZero():
		r.say(ref, "will not run at %s, and has no next run", show(was))
	case !was.Equal(next):
		r.say(ref, "next runs at %s, instead of %s", show(next), show(was))
	case !next.IsZero() && r.before.Get(ref).(*api.Lifecycle).Spec.Schedule != r.after.Get(ref).(*api.Lifecycle).Spec.Schedule:
		r.say(ref, "still next runs at %s; later runs follow the new schedule", show(next))
	}
}

// nextRun returns the zero time if obj is nil or has no next slot.
func nextRun(obj api.Object, now time.Time) time.Time {
	l, ok := obj.(*api.Lifecycle)
	if !ok || api.IsSuspended(l) {
		return time.Time{}
	}
	schedule, err := cron.Parse(l.Spec.Schedule, l.Spec.TimeZone, l.Spec.DayMatch == "both")
	if err != nil {
		return time.Time{}
	}
	return schedule.Next(now)
}

func (r *Report) mcpServer(ref api.Ref) {
	was, now := api.Lookup[*api.MCPServer](r.before, ref.Kind, ref.Name), api.Lookup[*api.MCPServer](r.after, ref.Kind, ref.Name)
	known := tools.Withheld(r.before)
	secrets := slices.DeleteFunc(tools.Withheld(r.after), func(name string) bool { return slices.Contains(known, name) })
	switch {
	case now == nil:
		r.say(ref, "stops")
	case r.togglesSuspension(ref), api.IsSuspended(now):
	case was == nil && now.Spec.Command != "":
		r.warn(ref, "starts, and runs the program %s", now.Spec.Command)
	case was == nil:
		r.say(ref, "connects")
	case r.edited[ref]:
		r.warn(ref, "restarts once its calls in flight end, and may then list other tools")
	case len(secrets) > 0 && now.Spec.Command != "":
		r.say(ref, "restarts if it inherited %s, which becomes a secret", list(secrets))
	}
}

func (r *Report) queue(q *api.Queue) {
	switch {
	case !r.before.consumes(q.Name) || r.after.consumes(q.Name):
	case q.Status.Depth == 0:
		r.say(q.Ref(), "is left with no consumer; nothing waits in it now")
	case q.Status.Depth == 1:
		r.warn(q.Ref(), "is left with no consumer, and 1 item waits in it")
	default:
		r.warn(q.Ref(), "is left with no consumer, and "+strconv.Itoa(q.Status.Depth)+" items wait in it")
	}
}
