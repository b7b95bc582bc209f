package cli

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/tools"
	"leather/internal/app"
	"leather/internal/base/textx"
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
	// faults are those of the classic directories, where a broken file stops only what needs it.
	faults []load.Problem
}

// readWorkspace reads the classic settings' places and then -f, of which the later wins. st may be nil.
func (e *env) readWorkspace(ctx context.Context, paths []string, st *store.Store) (*workspace, error) {
	s, w := e.settings, &workspace{stored: api.Set{}}
	sources := []source{{Result: load.Notifiers(s.ConfigFile, s.WorkDir)}}
	if usesClassic(s, len(paths) > 0) {
		sources = append(sources, source{Result: legacy.LoadAgents(new(load.Loader), s)})
	}
	for _, source := range sources {
		w.faults = append(w.faults, source.Errors()...)
	}
	named := e.readFiles(paths)
	if err := e.report(named); err != nil {
		return nil, err
	}
	if w.declared = api.NewSet(objectsOf(append(sources, named...))...); st == nil {
		return w, nil
	}
	stored, err := st.Read(ctx).Resources("")
	w.stored = api.NewSet(slices.DeleteFunc(stored, func(obj api.Object) bool { return obj.Head().Origin.Owner == api.OwnerSettings })...)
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
	if obj := w.stored[ref]; obj != nil && !slices.ContainsFunc(w.faults, func(p load.Problem) bool { return p.File == obj.Head().Origin.File }) {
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

// toolFaults returns the faults outside the files of agents and their jobs.
func (w *workspace) toolFaults() []load.Problem {
	return slices.DeleteFunc(slices.Clone(w.faults), func(p load.Problem) bool {
		return strings.HasSuffix(p.File, ".agent.md") || strings.Contains(filepath.Base(p.File), ".lifecycle.")
	})
}

func (e *env) warnOf(problems []load.Problem) {
	for _, p := range problems {
		p.Warning = true
		e.printProblems([]load.Problem{p})
	}
}

// quietRunner returns a runner that records and logs nothing. It is closed when the command ends.
func (e *env) quietRunner(catalog api.Set, st *store.Store) (*app.Runtime, error) {
	runner, err := app.New(app.Options{
		Catalog: catalog, Settings: e.settings, Secrets: e.secrets, Log: slog.New(slog.DiscardHandler), Store: st,
	})
	if err == nil {
		e.closers = append(e.closers, runner)
	}
	return runner, err
}

// evalRunner returns a quiet runner for evals and replays. It has the store only if there are daily tokens to count against.
func (e *env) evalRunner(ctx context.Context, catalog api.Set) (*app.Runtime, error) {
	if !limitsDailyTokens(catalog) {
		return e.quietRunner(catalog, nil)
	}
	st, err := e.openStore(ctx)
	if err != nil {
		return nil, err
	}
	return e.quietRunner(catalog, st)
}

func limitsDailyTokens(catalog api.Set) bool {
	byModel := func(obj api.Object) bool { return obj.(*api.Model).Spec.Budget.TokensPerDay > 0 }
	byAgent := func(obj api.Object) bool { return obj.(*api.Agent).Spec.Budget.TokensPerDay > 0 }
	return slices.ContainsFunc(catalog.List(api.KindModel), byModel) || slices.ContainsFunc(catalog.List(api.KindAgent), byAgent)
}
