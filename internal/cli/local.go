package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/load"
	"leather/internal/load/node"
	"leather/internal/rollout"
	"leather/internal/tools"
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
		places := api.Classic{AgentDir: s.AgentDir, ToolDir: s.ToolDir, MCPServersFile: s.MCPServersFile}
		sources = append(sources, source{Result: new(load.Loader).Classic(places, s.WorkDir)})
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
	return nil, fmt.Errorf("%s is not declared by -f or the agent directory, nor stored%s", ref, node.Suggest(ref.Name, names))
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

// agentOf returns the first agent that a file declares, and the jobs that go with it, in their order.
// The jobs of a lifecycle file count whichever agent they name, and come before the agent's own.
func agentOf(r *load.Result) (a *api.Agent, jobs []*api.Lifecycle) {
	var own []*api.Lifecycle
	for _, obj := range r.Objects {
		if found, ok := obj.(*api.Agent); ok && a == nil {
			a = found
		}
	}
	for _, obj := range r.Objects {
		switch job, ok := obj.(*api.Lifecycle); {
		case !ok || a == nil:
		case job.Origin.File != a.Origin.File:
			jobs = append(jobs, job)
		case job.Spec.Agent == a.Name:
			own = append(own, job)
		}
	}
	if len(jobs) == 0 {
		return a, own
	}
	return a, jobs
}

// keepingOutputs returns a copy of job, which may be nil, with only the outputs of the given types.
func keepingOutputs(job *api.Lifecycle, types ...string) *api.Lifecycle {
	if job == nil {
		return nil
	}
	job = job.Copy().(*api.Lifecycle)
	job.Spec.Output = slices.DeleteFunc(job.Spec.Output, func(o api.Output) bool { return !slices.Contains(types, o.Type) })
	return job
}

// openStore opens the state directory without its lock, until the command ends. Where no
// store can be made, as with a read-only home directory, a temporary one stands in.
func (e *env) openStore(ctx context.Context) (*store.Store, error) {
	if err := e.adoptClassic(ctx, existing, false); err != nil {
		e.warn(err.Error())
	}
	st, err := e.settings.Location().Open(ctx)
	if err == nil {
		e.closers = append(e.closers, st)
		return st, nil
	}
	if e.hasStore() {
		return nil, err
	}
	e.warn(fmt.Sprintf("nothing is recorded, as no store can be made in %s: %v", e.settings.StateDir, err))
	return e.temporaryStore(ctx)
}

func (e *env) hasStore() bool {
	_, err := os.Stat(filepath.Join(e.settings.StateDir, store.FileName))
	return err == nil || e.settings.Store != ""
}

// temporaryStore returns a store that is removed when the command ends.
func (e *env) temporaryStore(ctx context.Context) (*store.Store, error) {
	dir, err := os.MkdirTemp("", "leather")
	if err != nil {
		return nil, err
	}
	st, err := store.Open(ctx, dir)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	e.closers = append(e.closers, closerFunc(func() error { return errors.Join(st.Close(), os.RemoveAll(dir)) }))
	return st, nil
}
