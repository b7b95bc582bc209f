package cli

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/app"
	"leather/internal/base/secret"
	"leather/internal/base/textx"
	"leather/internal/cli/chat"
	"leather/internal/spec/load"
)

// agentFlags are the flags with which chat and run choose an agent and adjust it.
type agentFlags struct {
	chat.Overrides
	agent                string
	paths                []string
	verbose, dev, resume bool
}

func (f *agentFlags) add(e *env, cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.agent, "agent", "", "The agent, as a `FILE` or a name.")
	addFileFlag(cmd, &f.paths, "A `PATH` with the agent, or with its model and tools. Can be repeated.")
	flags.StringVar(&f.System, "system", "", "The `TEXT` that replaces the system prompt.")
	flags.StringSliceVar(&f.AllowTools, "allow-tool", nil, "Add the tool with this `NAME`, such as write_file or shell. Can be repeated.")
	flags.BoolVar(&f.Yolo, "yolo", false, "Lift the confinement to the work directory, the sandbox and the check for dangerous commands. Without an agent, also add every built-in tool.")
	flags.StringVar(&f.WorkDir, "workdir", "", "The `DIR` in which built-in tools work. It defaults to the agent's base directory, or else the current one.")
	flags.BoolVar(&f.verbose, "verbose", false, "Show each step on stderr, with what tools return.")
	_ = cmd.RegisterFlagCompletionFunc("agent", completeNames(e, api.KindAgent))
	_ = cmd.RegisterFlagCompletionFunc("allow-tool", cobra.FixedCompletions(tools.BuiltinNames(), cobra.ShellCompDirectiveNoFileComp))
}

// settle checks the flags, and adds the settings that were given as flags: only those win over an agent's own.
func (f *agentFlags) settle(e *env, cmd *cobra.Command) error {
	s, given := e.settings, cmd.Flags().Changed
	if given("system-prompt") {
		f.System = cmp.Or(f.System, s.SystemPrompt)
	}
	if given("reasoning-effort") {
		f.ReasoningEffort = s.ReasoningEffort
	}
	if given("max-iterations") {
		f.MaxIterations = s.MaxIterations
	}
	if f.WorkDir != "" {
		if f.WorkDir = secret.Path(s.WorkDir, f.WorkDir); !isDir(f.WorkDir) {
			return usagef("--workdir: %s is not a directory", f.WorkDir)
		}
	}
	return nil
}

// checkTools refuses a mistyped --allow-tool, which an agent with optional tools would quietly go without.
func (f *agentFlags) checkTools(cat api.Catalog) error {
	known := tools.BuiltinNames()
	for _, obj := range cat.List(api.KindSkill) {
		for _, t := range obj.(*api.Skill).Spec.Tools {
			known = append(known, t.Name)
		}
	}
	for _, entry := range f.AllowTools {
		if !strings.ContainsFunc(entry, func(r rune) bool { return r != '*' }) {
			return usagef("--allow-tool %q: name each tool, or use --yolo", entry)
		}
		if !strings.Contains(entry, "__") && !slices.ContainsFunc(known, func(name string) bool { return tools.Match(entry, name) }) {
			return usagef("--allow-tool: there is no tool %q%s", entry, textx.Suggest(entry, known))
		}
	}
	return nil
}

// subject returns --agent as an argument of run.
func (f *agentFlags) subject() string {
	if namesFile(f.agent) || namesResource(f.agent) {
		return f.agent
	}
	return "agent/" + f.agent
}

func (e *env) newView(f *agentFlags, calls bool) *chat.View {
	return chat.NewView(e.stdout, e.stderr, e.secrets, chat.Detail{Calls: calls, Verbose: f.verbose, Dev: f.dev, Color: isTerminal(e.stderr) && wantsColor()})
}

// openPartner finds the agent of a chat or a task. The caller closes its runner.
func (e *env) openPartner(ctx context.Context, f *agentFlags, view *chat.View) (p *chat.Partner, err error) {
	s := e.settings
	if s.Server != "" {
		e.warn("the agent runs on this machine, not on the server that is set")
	}
	// The log would bury the conversation, so it goes to stderr only if asked for.
	log, logFile, err := s.Logger(e.stderr, !s.IsSet("log_level") || s.LogFile != "", e.secrets.Scrub)
	if err != nil {
		return nil, err
	}
	e.closers = append(e.closers, logFile)
	opts := app.Options{Settings: s, Secrets: e.secrets, Watch: view.Watch, Log: slog.New(slog.NewMultiHandler(log.Handler(), view.Warnings()))}
	opts.Tracer = e.openTracer(opts.Log)
	if opts.Store, err = e.openStore(ctx); err != nil {
		return nil, err
	}
	w, err := e.readWorkspace(ctx, f.paths, opts.Store)
	if err != nil {
		return nil, err
	}
	f.View = w.serving(opts.Store.Read(ctx))
	who := subject{catalog: w.catalog(s.Model(), "")}
	if f.agent == "" {
		e.warnOf(w.toolFaults())
	} else if who, err = e.subjectOf(w, f.subject(), len(f.paths) == 0); err != nil {
		return nil, err
	}
	if err := f.checkTools(who.catalog); err != nil {
		return nil, err
	}
	e.learnKeys(ctx, who.catalog)
	p = &chat.Partner{Agent: who.agent, Job: who.job, Overrides: f.Overrides, Settings: s, Warn: view.Warn}
	p.Catalog = e.withLiveSkills(who.catalog, f, view.Warn)
	opts.Catalog, opts.Report = who.catalog, e.newHistory(opts.Log).Report
	p.Runner, err = app.New(opts)
	return p, err
}

// learnKeys reads the keys of Models ahead of their first call, so that one which is typed or piped
// in is not stored. An entry of pass is left, as reading it may ask for a passphrase.
func (e *env) learnKeys(ctx context.Context, cat api.Catalog) {
	for _, obj := range cat.List(api.KindModel) {
		if m := obj.(*api.Model); !m.Spec.APIKey.IsZero() && m.Spec.APIKey.Pass == "" {
			_, _ = e.secrets.Resolve(ctx, m.Spec.APIKey, m.Origin.BaseDir) // the call that needs it reports a failure
		}
	}
}

// withLiveSkills returns a function that gives base, with the SKILL.md skills of the skill directories and of -f as they are now.
func (e *env) withLiveSkills(base api.Set, f *agentFlags, warn func(string)) func() api.Set {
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
			if dir := secret.Path(e.settings.WorkDir, path); isDir(dir) {
				found := loader.Path(dir)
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
	news := problemNews{}
	news.of(reported)
	return func() api.Set {
		found := loader.Skills(e.settings.SkillDirs(f.WorkDir))
		own, problems := named()
		for _, warning := range news.of(append(problems, found.Problems...)) {
			warn(warning)
		}
		all := onDemand(found)
		maps.Copy(all, base)
		maps.Copy(all, own)
		return all
	}
}
