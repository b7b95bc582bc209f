package cli

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/tools"
	"leather/internal/base/textx"
	"leather/internal/cli/output"
	"leather/internal/legacy"
	"leather/internal/spec/load"
	"leather/internal/spec/rollout"
	"leather/store"
)

// workspace is the resources that a command resolves in memory.
type workspace struct {
	// declared is what files say; stored is what the store holds besides the settings' own.
	declared, stored api.Set
	// skills are those of the skill directories, which yield to any other of their name. Who needs them sets them.
	skills []api.Object
	// problems are those of the classic directories, where a broken file stops only what needs it.
	problems []load.Problem
}

// readWorkspace reads the classic settings' places and then -f, of which the later wins. st may be nil.
func (r fileReader) readWorkspace(ctx context.Context, paths []string, st *store.Store) (*workspace, error) {
	s, w := r.settings, &workspace{stored: api.Set{}}
	sources := []source{{Result: load.Notifiers(s.ConfigFile, s.WorkDir)}}
	if legacy.InUse(s, len(paths) > 0) {
		sources = append(sources, source{Result: legacy.LoadAgents(new(load.Loader), s)})
	}
	for _, source := range sources {
		w.problems = append(w.problems, source.Errors()...)
	}
	named := r.read(paths)
	if err := report(r.streams, named); err != nil {
		return nil, err
	}
	w.declared = api.NewSet(objectsOf(append(sources, named...))...)
	if st == nil {
		return w, nil
	}
	stored, err := st.Read(ctx).Resources("")
	w.stored = api.NewSet(slices.DeleteFunc(stored, func(obj api.Object) bool {
		return obj.Head().Origin.Owner == api.OwnerSettings
	})...)
	return w, err
}

// catalog lays the files over what has been applied, over the settings' Model.
// Of what only a server's own sources brought in, it takes the given owner's.
func (w *workspace) catalog(fallback *api.Model, owner string) api.Set {
	all := api.NewSet(w.skills...)
	all[fallback.Ref()] = fallback
	for ref, obj := range w.stored {
		if origin := obj.Head().Origin; !origin.Transient || origin.Owner == owner {
			all[ref] = obj
		}
	}
	maps.Copy(all, w.declared)
	return all
}

// serving returns the view in which each agent that comes from the store is the revision that a server would run.
func (w *workspace) serving(r store.Reader) agent.View {
	stored := rollout.Serving(r, func(name string) []*api.Eval { return rollout.Gates(w.stored.List(api.KindEval), name) })
	return func(b agent.Basis, extra tools.Scope) (agent.Basis, error) {
		if b.Agent.UID == "" {
			return b, nil
		}
		return stored(b, extra)
	}
}

// find returns an Agent or a Lifecycle, from the files or else from the store.
func (w *workspace) find(ref api.Ref) (api.Object, error) {
	if obj := w.declared[ref]; obj != nil {
		return obj, nil
	}
	// What a broken file last declared must not stand in for it.
	if obj := w.stored[ref]; obj != nil && !slices.ContainsFunc(w.problems, func(p load.Problem) bool {
		return p.File == obj.Head().Origin.File
	}) {
		return obj, nil
	}
	var names []string
	for _, obj := range append(w.declared.List(ref.Kind), w.stored.List(ref.Kind)...) {
		if obj.Ref() != ref {
			names = append(names, obj.Head().Name)
		}
	}
	return nil, fmt.Errorf("%s is not declared by -f or the agent directory, nor stored%s", ref, textx.Suggest(ref.Name, names))
}

// toolProblems returns the problems outside the files of agents and their jobs.
func (w *workspace) toolProblems() []load.Problem {
	return slices.DeleteFunc(slices.Clone(w.problems), func(p load.Problem) bool {
		return strings.HasSuffix(p.File, ".agent.md") || strings.Contains(filepath.Base(p.File), ".lifecycle.")
	})
}

func warnOfProblems(streams *output.Streams, problems []load.Problem) {
	for _, p := range problems {
		p.Warning = true
		printProblems(streams, []load.Problem{p})
	}
}
