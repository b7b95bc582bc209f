package rollout

import (
	"cmp"
	"fmt"
	"maps"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/tools"
	"leather/store"
)

// The reasons for which no revision of an agent can take work.
const (
	ReasonNoRevision      = "NoServingRevision"
	reasonProviderChanged = "ProviderChanged"
	reasonEndpointChanged = "EndpointChanged"
)

// Serving returns the view in which each agent is its serving revision. gates returns an agent's gating Evals.
func Serving(r store.Reader, gates func(agent string) []*api.Eval) agent.View {
	return func(b agent.Basis, extra tools.Scope) (agent.Basis, error) {
		s, err := Read(r, b.Agent.Name)
		if err != nil {
			return b, err
		}
		if s.UID != b.Agent.UID {
			s = &State{Agent: b.Agent.Name}
		}
		gating := gates(b.Agent.Name)
		// A first revision has none to be compared with, so it goes through no stages.
		held := len(gating) > 0 || b.Agent.Spec.Rollout != nil && s.Serving != ""
		if !held && s.Undo == nil {
			return b, nil
		}
		c := Capture(b)
		if !held && !s.Undo.stillHolds(c.parts) {
			return b, nil
		}
		e := s.entry(s.Serving)
		switch {
		case e == nil && s.UID == "":
			return b, &tools.Unavailable{Reason: ReasonNoRevision,
				Message: fmt.Sprintf("%s gates it, and no server has judged a revision yet", gating[0].Ref())}
		case e == nil:
			return b, &tools.Unavailable{Reason: ReasonNoRevision, Message: s.Progress(gating).Message}
		case c.Revision == s.Serving:
			return b, nil
		}
		content, err := e.content(r)
		if err != nil {
			return b, err
		}
		if err := e.checkModel(b.Catalog, c, content); err != nil {
			return b, err
		}
		return restore(b, content, e.LastCommit, extra), nil
	}
}

// checkModel says why the revision's model is no longer to be had, if so. Leather keeps no copy
// of a Model: items must not go on to a server that the user has left.
func (e *entry) checkModel(cat api.Catalog, c *Candidate, content *api.RevisionContent) error {
	ref := api.Ref{Kind: api.KindModel, Name: cmp.Or(content.Agent.ModelRef, api.DefaultModel)}
	why := func(reason, format string, args ...any) error {
		return &tools.Unavailable{Reason: reason, Message: "the serving revision needs " + fmt.Sprintf(format, args...) +
			"; work waits until the new revision passes or is promoted, or the Model is put back"}
	}
	m := api.Lookup[*api.Model](cat, ref.Kind, ref.Name)
	if m == nil {
		return why(agent.ReasonModelNotFound, "%s, which has gone", ref)
	}
	if provider := cmp.Or(m.Spec.Provider, api.ProviderOpenAI); provider != content.Provider && !isCommandOverride(m) {
		return why(reasonProviderChanged, "provider %s, and %s now has %s", content.Provider, ref, provider)
	}
	// The new server would refuse the old id, or answer with the model that has yet to pass.
	if c.host.ModelRef == ref.Name && e.Host.ModelRef == ref.Name && c.host != e.Host && c.parts.Model != e.Parts.Model {
		return why(reasonEndpointChanged, "the model %s, and %s has moved to another endpoint, for %s",
			content.Model, ref, c.Definition.Model)
	}
	return nil
}

// isCommandOverride reports whether a Model is not stored, and holds a command's choice of a model id.
func isCommandOverride(m *api.Model) bool { return m.UID == "" && m.Spec.Model != "" }

// restore lays a revision's content over what is declared. Whatever a revision does not hash stays as it is now.
func restore(b agent.Basis, content *api.RevisionContent, commit string, extra tools.Scope) agent.Basis {
	a := b.Agent.Copy().(*api.Agent)
	a.Spec, a.Origin.Commit = content.Agent.With(&b.Agent.Spec), commit
	cat := overlay{Catalog: b.Catalog, kept: api.Set{}}
	for name, kept := range content.Skills {
		s := &api.Skill{Header: api.NewHeader(api.KindSkill, name), Spec: kept.Spec}
		s.Labels, s.Origin.BaseDir = map[string]string{api.SourceLabel: kept.Source}, kept.BaseDir
		if now := b.Catalog.Get(s.Ref()); now != nil {
			s.Origin = now.Head().Origin
			s.Suspended = now.Head().Suspended
		}
		cat.kept[s.Ref()] = s
	}
	for name, spec := range content.Toolsets {
		t := &api.Toolset{Header: api.NewHeader(api.KindToolset, name), Spec: spec}
		cat.kept[t.Ref()] = t
	}
	cat.addReached(extra)
	m := api.Lookup[*api.Model](b.Catalog, api.KindModel, cmp.Or(a.Spec.ModelRef, api.DefaultModel))
	if m != nil && !isCommandOverride(m) {
		m = m.Copy().(*api.Model)
		m.Spec.Model = content.Model
		cat.kept[m.Ref()] = m
	}
	b.Catalog, b.Agent, b.Defaults.Toolsets = cat, a, content.DefaultToolsets
	return b
}

// overlay is a catalog whose only skills and toolsets are the kept ones, so that no glob reaches one that came later.
type overlay struct {
	api.Catalog
	kept api.Set
}

func partOfRevision(kind string) bool { return kind == api.KindSkill || kind == api.KindToolset }

// Get implements [api.Catalog].
func (o overlay) Get(ref api.Ref) api.Object {
	if obj := o.kept[ref]; obj != nil || partOfRevision(ref.Kind) {
		return obj
	}
	return o.Catalog.Get(ref)
}

// List implements [api.Catalog].
func (o overlay) List(kind string) []api.Object {
	if partOfRevision(kind) {
		return o.kept.List(kind)
	}
	return o.Catalog.List(kind)
}

// addReached adds what a scope reaches beyond the revision, as it is now.
func (o overlay) addReached(scope tools.Scope) {
	if len(scope.Skills)+len(scope.Toolsets)+len(scope.Tools) == 0 {
		return
	}
	all := overlay{Catalog: o.Catalog, kept: api.NewSet(o.Catalog.List(api.KindSkill)...)}
	maps.Copy(all.kept, api.NewSet(o.Catalog.List(api.KindToolset)...))
	maps.Copy(all.kept, o.kept)
	reached := tools.Collect(all, scope)
	for _, s := range skillsOf(all, reached) {
		o.kept[s.Ref()] = s
	}
	for _, ref := range reached.Members() {
		o.kept[ref] = all.kept[ref]
	}
}
