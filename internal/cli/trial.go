package cli

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/tools"
	"leather/internal/app"
	"leather/internal/base/textx"
	"leather/internal/cli/output"
	"leather/internal/legacy"
	"leather/internal/work"
)

// pipelineOf returns the Curing, or the Lifecycle with steps, that what names or declares. ok is false if it stands for an agent.
func (r fileReader) pipelineOf(w *workspace, what string) (s subject, ok bool, err error) {
	ref, isRef := workRef(what)
	if namesFile(what) {
		ref, isRef, err = r.pipelineInFile(w, what)
	}
	if !isRef || err != nil {
		return s, false, err
	}
	if ref.Kind == api.KindCuring && r.settings.Tannery != "" {
		tannery := legacy.LoadTannery(r.settings)
		w.problems = append(w.problems, tannery.Errors()...)
		declared := api.NewSet(tannery.Objects...)
		maps.Copy(declared, w.declared)
		w.declared = declared
	}
	obj, err := w.find(ref)
	if ref.Kind == api.KindLifecycle && (obj == nil || !hasSteps(obj)) {
		return s, false, nil
	}
	warnOfProblems(r.streams, w.problems)
	if err != nil {
		return s, false, err
	}
	s = subject{work: obj, name: ref.Name, catalog: w.catalog(r.settings.Model(), obj.Head().Origin.Owner)}
	s.job, err = agent.LifecycleOf(s.catalog, obj)
	return s, true, err
}

func hasSteps(obj api.Object) bool {
	work, _ := api.WorkOf(obj)
	return len(work.Steps) > 0
}

// pipelineInFile adds what a file declares to the workspace, if that is one pipeline.
// A file with an agent stands for that agent if it schedules it, or has no steps.
func (r fileReader) pipelineInFile(w *workspace, path string) (ref api.Ref, ok bool, err error) {
	if !isYAML(path) {
		return ref, false, nil
	}
	file := r.read([]string{path})[0]
	var found []api.Ref
	for _, obj := range file.Objects {
		if obj.Ref().Kind == api.KindCuring || hasSteps(obj) {
			found = append(found, obj.Ref())
		}
	}
	first, jobs := agentOf(file.Result)
	isAgentFile := len(jobs) > 0 || first != nil && !slices.ContainsFunc(file.Objects, hasSteps)
	if len(found) == 0 || isAgentFile {
		return ref, false, nil
	}
	if err := report(r.streams, []source{file}); err != nil {
		return ref, false, err
	}
	if len(found) > 1 {
		return ref, false, fmt.Errorf("%s declares %d pipelines; name one, as in leather run -f %[1]s %[3]s",
			path, len(found), found[0])
	}
	for _, obj := range file.Objects {
		// As part of a directory, it has that as its base.
		if same := w.declared[obj.Ref()]; same == nil || same.Head().Origin.File != obj.Head().Origin.File {
			w.declared[obj.Ref()] = obj
		}
	}
	return found[0], true, nil
}

// try runs a pipeline, or an agent with the flags of one, and shows each step and all that is held back.
func (r agentRunner) try(ctx context.Context, f *runFlags, runner *app.Runtime, s subject, d *display) error {
	view := &trialView{streams: r.streams, secrets: r.secrets, whole: f.verbose}
	asker := newAsker(r.withKeyboard(), r.secrets)
	once := work.Once{Ask: asker.approve, Lifecycle: s.job, Trial: &work.Trial{OnStep: view.step, OnUnsent: view.unsent}}
	once.Trial.Curing, _ = s.work.(*api.Curing)
	var err error
	if once.Definition, err = r.resolve(f, runner, s); err != nil {
		return err
	}
	if once.Trial.DryRun, err = f.trial.dryRunOf(once.Definition); err != nil {
		return err
	}
	if err := prepareTrial(ctx, runner, once); err != nil {
		return err
	}
	if s.work == nil {
		if once.Vars, err = newAsker(r.streams, r.secrets).parameters(ctx, once.Definition); err != nil {
			return err
		}
	}
	takesStdin := s.work != nil || !f.leaveStdin && len(once.Vars) == 0
	if once.Trial.Given, err = r.readGiven(ctx, f, takesStdin); err != nil {
		return err
	}
	defer d.printTotals(r.streams.ErrOut)
	for range r.settings.Loop {
		report, err := runner.Run(ctx, once)
		if err := view.end(f.format, report, err); err != nil {
			return err
		}
	}
	return nil
}

// resolve returns the definition of a subject. The flags that adjust an agent apply to each that it runs.
func (r agentRunner) resolve(f *runFlags, runner *app.Runtime, s subject) (*agent.Definition, error) {
	adjusted := func(a *api.Agent, job *api.Lifecycle) (*agent.Definition, error) {
		return f.Resolve(s.catalog, a, job, r.settings.AgentDefaults())
	}
	if s.work != nil {
		return runner.Resolver().ResolveWork(s.work, adjusted)
	}
	def, err := adjusted(s.agent, s.job)
	if err == nil {
		def.Name = s.name
	}
	return def, err
}

// prepareTrial readies what the run uses. A dry run needs only the agents that no stub stands for.
func prepareTrial(ctx context.Context, runner *app.Runtime, once work.Once) error {
	def, dry := once.Definition, once.Trial.DryRun
	if dry == nil {
		return runner.Prepare(ctx, def)
	}
	if !def.HasSteps() {
		if err := runner.Prepare(ctx, def); err != nil {
			return err
		}
	}
	for i, step := range def.Steps {
		stubbed := slices.ContainsFunc(dry.Stubs, func(stub api.Stub) bool { return stub.Step == step.Label(i) })
		if step.Agent == "" || stubbed {
			continue
		}
		if err := runner.Prepare(ctx, def.Agents[step.Agent]); err != nil {
			return err
		}
	}
	return checkToolStubs(runner, def, dry.Stubs)
}

// checkToolStubs refuses a stub that stands for nothing, as it is most likely a misspelt step.
func checkToolStubs(runner *app.Runtime, def *agent.Definition, stubs []api.Stub) error {
	var known []string
	for _, member := range def.StepAgents() {
		known = append(known, runner.ToolNames(member)...)
	}
	for _, stub := range stubs {
		if stub.Tool != "" && !slices.ContainsFunc(known, func(name string) bool { return tools.Match(stub.Tool, name) }) {
			hint := textx.Suggest(stub.Tool, append(known, api.Labels(def.Steps)...))
			return usagef("--stub: there is no step %q, and no agent has such a tool%s", stub.Tool, hint)
		}
	}
	return nil
}

// withKeyboard returns the streams on which to ask. Where stdin holds the item, a person at a terminal still has the keyboard.
func (r agentRunner) withKeyboard() *output.Streams {
	if output.IsTerminal(r.streams.In) || !output.IsTerminal(r.streams.RawErr) {
		return r.streams
	}
	keyboard, err := os.Open("/dev/tty")
	if err != nil {
		return r.streams // The process has no terminal of its own, and each question says so.
	}
	r.closers.add(keyboard)
	streams := *r.streams
	streams.In = keyboard
	return &streams
}
