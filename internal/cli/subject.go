package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"leather/api"
	"leather/internal/spec/load"
)

// subject is what run runs.
type subject struct {
	// work is set, and agent is not, for a Curing and for a Lifecycle with steps.
	work  api.Object
	agent *api.Agent
	job   *api.Lifecycle // may be nil
	// name is what logs, history and outputs call it.
	name    string
	catalog api.Set
}

// namesFile reports whether an argument is, or can only be meant as, a file.
func namesFile(arg string) bool {
	if hasFileEnding(arg) {
		return true
	}
	info, err := os.Stat(arg)
	return err == nil && !info.IsDir()
}

func hasFileEnding(arg string) bool {
	return isYAML(arg) || filepath.Ext(arg) == ".md"
}

func isYAML(path string) bool { return slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(path)) }

// workRef reads curing/NAME or lifecycle/NAME.
func workRef(arg string) (ref api.Ref, ok bool) {
	prefix, name, _ := strings.Cut(arg, "/")
	kind := api.FindKind(prefix)
	if name == "" || kind == nil || kind.Name != api.KindCuring && kind.Name != api.KindLifecycle {
		return ref, false
	}
	return api.Ref{Kind: kind.Name, Name: name}, true
}

func namesResource(arg string) bool {
	prefix, name, _ := strings.Cut(arg, "/")
	kind := api.FindKind(prefix)
	return name != "" && kind != nil && (kind.Name == api.KindAgent || kind.Name == api.KindLifecycle)
}

// isTask tells a task from a file, a directory, KIND/NAME and a mistyped path.
func isTask(arg string) bool {
	pathLike := strings.Contains(arg, "/") && !strings.Contains(arg, "://") && !strings.ContainsFunc(arg, unicode.IsSpace)
	return !namesFile(arg) && !isDir(arg) && (!pathLike || strings.LastIndex(arg, "/") == 0)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// subjectOf takes what as a file if there is one of that name, and else as KIND/NAME.
func (r fileReader) subjectOf(w *workspace, what string, classic bool) (subject, error) {
	prefix, name, _ := strings.Cut(what, "/")
	info, err := os.Stat(what)
	switch isFile := err == nil && !info.IsDir(); {
	case isFile:
		return r.subjectInFile(w, what, classic)
	case namesResource(what) && !namesFile(what):
		warnOfProblems(r.streams, w.problems)
		return r.subjectNamed(w, api.Ref{Kind: api.FindKind(prefix).Name, Name: name})
	case err == nil:
		return subject{}, fmt.Errorf("%s is a directory; to run an agent in it, use leather run -f %[1]s agent/NAME", what)
	case strings.Contains(what, " "):
		return subject{}, fmt.Errorf("there is no file %q; to make it a task, end it with a full stop", what)
	}
	return subject{}, err
}

func (r fileReader) subjectInFile(w *workspace, path string, classic bool) (s subject, err error) {
	file := load.AgentFile(path, "", r.settings.WorkDir, r.values.of(path)...)
	if err := report(r.streams, []source{{Result: file}}); err != nil {
		return s, err
	}
	warnOfProblems(r.streams, w.toolProblems())
	a, jobs := agentOf(file)
	s = subject{agent: a, name: a.Name, catalog: w.catalog(r.settings.Model(), "")}
	for _, obj := range file.Objects {
		s.catalog[obj.Ref()] = obj
	}
	if len(jobs) > 0 {
		s.job = jobs[0]
	}
	// As under the classic settings, a tool that nothing defines is left out. One in a broken file may be a guard.
	if classic && strings.HasSuffix(path, ".md") && len(w.toolProblems()) == 0 {
		a.Spec.OptionalTools = true
	}
	return s, nil
}

func (r fileReader) subjectNamed(w *workspace, ref api.Ref) (s subject, err error) {
	obj, err := w.find(ref)
	if err != nil {
		return s, err
	}
	s = subject{name: ref.Name, catalog: w.catalog(r.settings.Model(), obj.Head().Origin.Owner)}
	if job, ok := obj.(*api.Lifecycle); ok {
		if hasSteps(job) {
			return s, fmt.Errorf("%s has steps, and no one agent to talk to; name one of its agents", ref)
		}
		s.job = job
		if obj, err = w.find(api.Ref{Kind: api.KindAgent, Name: job.Spec.Agent}); err != nil {
			return s, err
		}
	} else if job := api.Lookup[*api.Lifecycle](s.catalog, api.KindLifecycle, ref.Name); job != nil && job.Spec.Agent == ref.Name {
		s.job = job
	}
	s.agent = obj.(*api.Agent)
	return s, nil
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
