package cli

import (
	"context"
	"log/slog"
	"maps"

	"leather/api"
	"leather/internal/app"
	"leather/internal/base/secret"
	"leather/internal/cli/chat"
	"leather/internal/legacy/history"
	"leather/internal/spec/load"
)

// openAssistant finds the agent of a chat or a task. The caller closes its runner.
func (r agentRunner) openAssistant(ctx context.Context, f *agentFlags, view *chat.View) (p *chat.Assistant, err error) {
	s := r.settings
	if s.Server != "" {
		r.streams.Warn("the agent runs on this machine, not on the server that is set; to run it there, give --server")
	}
	// The log would bury the conversation, so it goes to stderr only if asked for.
	log, logFile, err := s.Logger(r.streams.Progress.Above(r.streams.RawErr), !s.IsSet("log_level") || s.LogFile != "", r.secrets.Scrub)
	if err != nil {
		return nil, err
	}
	r.closers.add(logFile)
	log = slog.New(slog.NewMultiHandler(log.Handler(), view.Warnings()))
	opts := app.Options{Settings: s, Secrets: r.secrets, Watch: view.Watch, Log: log}
	opts.Tracer = openTracer(r.closers, opts.Log)
	if opts.Store, err = r.stores.open(ctx); err != nil {
		return nil, err
	}
	w, err := r.files.readWorkspace(ctx, f.paths, opts.Store)
	if err != nil {
		return nil, err
	}
	f.View = w.serving(opts.Store.Read(ctx))
	who := subject{catalog: w.catalog(s.Model(), "")}
	if f.agent == "" {
		warnOfProblems(r.streams, w.toolProblems())
	} else {
		who, err = r.files.subjectOf(w, f.subject(), len(f.paths) == 0)
		if err != nil {
			return nil, err
		}
	}
	if err := f.checkTools(who.catalog); err != nil {
		return nil, err
	}
	learnKeys(ctx, r.secrets, who.catalog)
	p = &chat.Assistant{Agent: who.agent, Job: who.job, Overrides: f.Overrides, Settings: s, Warn: view.Warn}
	p.Catalog = r.files.withLiveSkills(who.catalog, f, view.Warn)
	opts.Catalog, opts.Report = who.catalog, history.FromSettings(r.settings, r.secrets.Scrub, opts.Log).Report
	p.Runtime, err = app.New(opts)
	return p, err
}

// learnKeys reads the keys of Models ahead of their first call, so that one which is typed or piped
// in is not stored. An entry of pass is left, as reading it may ask for a passphrase.
func learnKeys(ctx context.Context, secrets *secret.Resolver, cat api.Catalog) {
	for _, obj := range cat.List(api.KindModel) {
		if m := obj.(*api.Model); !m.Spec.APIKey.IsZero() && m.Spec.APIKey.Pass == "" {
			_, _ = secrets.Resolve(ctx, m.Spec.APIKey, m.Origin.BaseDir) // the call that needs it reports a failure
		}
	}
}

// withLiveSkills returns a function that gives base, with the SKILL.md skills of the skill directories and of -f as they are now.
func (r fileReader) withLiveSkills(base api.Set, f *agentFlags, warn func(string)) func() api.Set {
	var loader load.Loader
	onDemand := func(r *load.Result) api.Set {
		skills := api.Set{}
		for _, obj := range r.Objects {
			if s, ok := obj.(*api.Skill); ok && (s.Spec.OnDemand() || s.Spec.RoutingNotes != "") {
				skills[s.Ref()] = s
			}
		}
		return skills
	}
	named := func() (skills api.Set, problems []load.Problem) {
		skills = api.Set{}
		for _, path := range f.paths {
			if dir := secret.Path(r.settings.WorkDir, path); isDir(dir) {
				found := loader.Path(dir, r.values.of(path)...)
				problems = append(problems, found.Problems...)
				maps.Copy(skills, onDemand(found))
			}
		}
		return skills, problems
	}
	base = maps.Clone(base)
	first, reported := named()
	for ref := range first {
		delete(base, ref)
	}
	seen := seenProblems{}
	seen.warnings(reported)
	return func() api.Set {
		found := loader.Skills(r.settings.SkillDirs(f.WorkDir))
		own, problems := named()
		for _, warning := range seen.warnings(append(problems, found.Problems...)) {
			warn(warning)
		}
		all := onDemand(found)
		maps.Copy(all, base)
		maps.Copy(all, own)
		return all
	}
}
