package load

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/spec/load/short"
)

var (
	gateKey  = regexp.MustCompile(`(?mi)^[^#\n]*\bgate["']?[ \t]*:[ \t]*["']?(?:true|yes|on)\b`)
	agentKey = regexp.MustCompile(`\bagent["']?[ \t]*:[ \t]*["']?([^"'#,}\n]+)`)
)

// gatedIn returns the agents that a broken file gated when it was last good, and those that its text seems to gate.
func gatedIn(text string, good *short.File) (agents []string) {
	if good != nil {
		for _, d := range good.Decls {
			if e, ok := d.Object.(*api.Eval); ok && e.Spec.Gate {
				agents = append(agents, e.Spec.Agent)
			}
		}
	}
	if gateKey.MatchString(text) {
		for _, m := range agentKey.FindAllStringSubmatch(text, -1) {
			agents = append(agents, strings.TrimSpace(m[1]))
		}
	}
	return agents
}

// holdGated fills Gated, so that a slip in an Eval does not let through the edit that came with it.
func (r *Result) holdGated() {
	if len(r.broken) == 0 {
		return
	}
	declared := api.NewSet(r.Objects...)
	r.Gated = map[api.Ref]string{}
	for _, f := range r.broken {
		for _, name := range f.gated {
			if a := api.Lookup[*api.Agent](declared, api.KindAgent, name); a != nil {
				for _, ref := range revisedBy(declared, a) {
					r.Gated[ref] = "the change waits for a gate on " + a.Ref().String() + ", which is broken: " + f.fault
				}
			}
		}
	}
}

// revisedBy returns the resources that an agent's revision is made of.
func revisedBy(cat api.Catalog, a *api.Agent) []api.Ref {
	scopes := []tools.Scope{tools.TuningScope(a.Spec.Tuning)}
	for _, t := range a.Spec.Turns {
		scopes = append(scopes, tools.TurnScope(t))
	}
	library := tools.Collect(cat, scopes...)
	refs := append(library.Members(), a.Ref(), api.Ref{Kind: api.KindModel, Name: cmp.Or(a.Spec.ModelRef, api.DefaultModel)})
	onDemand, notes := library.OnDemand()
	for _, s := range slices.Concat(onDemand, notes) {
		refs = append(refs, s.Ref())
	}
	return refs
}
