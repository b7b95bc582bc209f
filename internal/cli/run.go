package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"leather/api"
	"leather/internal/app"
	"leather/internal/base/secret"
	"leather/internal/cli/chat"
	"leather/internal/cli/output"
	"leather/internal/legacy"
	"leather/internal/legacy/history"
	"leather/internal/spec/config"
	"leather/internal/spec/load"
	"leather/internal/work"
)

type runFlags struct {
	agentFlags
	trial                   trialFlags
	format                  string
	interactive, awaitStdin bool
	// leaveStdin is for run FILE, which classic scripts call with a stdin of their own.
	leaveStdin bool
}

func runCommand(e *env) *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   `run "TASK" | FILE | agent/NAME | lifecycle/NAME | curing/NAME [-]`,
		Short: "Do a task, or run an agent or a pipeline now, and print the answer",
		Long: `Do a task, or run one agent now whatever its schedule, and print the answer. It needs no server.
With --server, the server's agent of that name runs there.
A task goes to --agent, or else to the agent of leather chat. What ends in .md or .yaml is a file.
A FILE takes the first job of the lifecycle file beside it, and agent/NAME the Lifecycle of the same name.
Piped stdin is the input; with -, it is waited for however long it takes. An agent's FILE takes it only with -.

A Curing, or a Lifecycle with steps, prints each step on stderr. It feeds no queue and remembers nothing.
With --dry-run the models are asked, and nothing else is sent.`,
		Example: "leather run \"which package handles retries?\"\ngit diff | leather run \"write a commit message\"\n" +
			"leather run agents/digest.agent.md\nleather run -f agents agent/digest > digest.txt\n" +
			"leather run -f agents curing/review --dry-run --stub files=@files.json < item.json",
		Annotations: map[string]string{helpSettings: "config model llm-endpoint reasoning-effort " +
			"max-iterations skill-source tool-dir mcp-servers-file loop pretty stats"},
		PersistentPreRunE: e.startAnywhere,
		RunE: func(cmd *cobra.Command, args []string) error {
			f.awaitStdin = slices.Contains(args, "-")
			if err := f.complete(e.settings, cmd); err != nil {
				return err
			}
			return newAgentRunner(e).runArgs(cmd.Context(), &f, slices.DeleteFunc(args, func(arg string) bool { return arg == "-" }))
		},
	}
	f.add(e, cmd)
	f.trial.add(cmd)
	cmd.Flags().BoolVarP(&f.interactive, "interactive", "i", false, "Stay in the conversation after the task, as leather chat does.")
	cmd.Flags().StringVarP(&f.format, "output", "o", "text",
		"The `FORMAT`: text, or json with the run, its tokens, its tool calls and its steps.")
	return cmd
}

// agentRunner runs an agent in this process: once, for a task, or in a conversation.
type agentRunner struct {
	streams  *output.Streams
	settings *config.Settings
	secrets  *secret.Resolver
	closers  *closerList
	files    fileReader
	stores   storeOpener
	conn     connector
}

func newAgentRunner(e *env) agentRunner {
	return agentRunner{
		streams: e.streams, settings: e.settings, secrets: e.secrets, closers: &e.closers, files: e.files(), stores: e.stores(),
		conn: e.connector(),
	}
}

func (r agentRunner) runArgs(ctx context.Context, f *runFlags, args []string) error {
	arg := strings.Join(args, " ")
	task := len(args) == 1 && isTask(arg)
	switch {
	case f.format != "text" && f.format != "json":
		return usagef("-o is text or json, not %q", f.format)
	case len(args) > 1:
		return usagef("give one task, in quotes, or one agent")
	case f.interactive && (f.format == "json" || f.awaitStdin):
		return usagef("-i holds a conversation, so it takes neither -o json nor -")
	case f.trial.given() && (task || f.interactive):
		return usagef("--dry-run, --stub, --input, --var and --item try a pipeline or an agent, and go with neither a task nor -i")
	case len(args) == 1 && !task && f.agent != "":
		return usagef("%s is taken as an agent, and --agent names another; to make it a task, add a full stop", arg)
	case f.interactive && (task || len(args) == 0):
		return r.chat(ctx, &f.agentFlags, arg)
	case f.interactive:
		f.agent = arg
		return r.chat(ctx, &f.agentFlags, "")
	case strings.TrimSpace(arg) == "" && (task || f.agent == ""):
		return usagef("give a task in quotes, or one agent: a file, agent/NAME or --agent NAME")
	}
	ctx, stop := interruptible(ctx)
	defer stop()
	name, message := cmp.Or(f.agent, arg), ""
	if task {
		name, message = f.agent, arg
	}
	onServer, err := f.server.takes(name)
	if err != nil {
		return err
	}
	if onServer {
		return r.runOnServer(ctx, f, name, message)
	}
	if task {
		err = r.task(ctx, f, arg)
	} else {
		f.leaveStdin = namesFile(arg) && !f.awaitStdin
		err = r.run(ctx, f, cmp.Or(arg, f.subject()))
	}
	switch {
	case ctx.Err() == nil:
		return err
	case task:
		return &exitError{130, errors.New("interrupted")}
	}
	r.streams.Warn("interrupted")
	return nil
}

func (r agentRunner) run(ctx context.Context, f *runFlags, what string) error {
	if r.settings.Server != "" {
		r.streams.Warn("the agent runs on this machine, not on the server that is set; to run it there, give --server")
	}
	d, err := openDisplay(r.streams, r.settings, r.secrets, r.closers, false)
	if err != nil {
		return err
	}
	d.pages = r.streams.Progress
	opts := app.Options{Settings: r.settings, Secrets: r.secrets, Log: d.log, Watch: d.watch, Tracer: openTracer(r.closers, d.log)}
	if f.format == "json" {
		d.console = nil
	}
	if f.verbose {
		view := newView(r.streams, r.secrets, &f.agentFlags, true)
		opts.Watch = view.Watch
		if d.console != nil {
			view.Progress = nil // The console writes past it.
		}
	}
	if opts.ArtifactDir, err = legacy.ArtifactDir(r.settings); err != nil {
		return err
	}
	if opts.Store, err = r.stores.open(ctx); err != nil {
		return err
	}
	w, err := r.files.readWorkspace(ctx, f.paths, opts.Store)
	if err != nil {
		return err
	}
	skills := new(load.Loader).Skills(r.settings.SkillDirs(f.WorkDir))
	w.skills, f.View = skills.Objects, w.serving(opts.Store.Read(ctx))
	s, isPipeline, err := r.files.pipelineOf(w, what)
	if err == nil && !isPipeline {
		s, err = r.files.subjectOf(w, what, len(f.paths) == 0)
	}
	if err != nil {
		return err
	}
	if !isPipeline {
		r.streams.Warn(seenProblems{}.warnings(problemsFor(s.agent, skills))...)
	}
	tried := isPipeline || f.trial.given() || s.job != nil && len(s.job.Spec.Remember) > 0
	if tried {
		d.console = nil // The result goes to stdout by itself.
	}
	if err := f.checkTools(s.catalog); err != nil {
		return err
	}
	opts.Catalog, opts.Report = s.catalog, d.reportTo(history.FromSettings(r.settings, r.secrets.Scrub, d.log))
	runner, err := app.New(opts)
	if err != nil {
		return err
	}
	defer runner.Close()
	if tried {
		return r.try(ctx, f, runner, s, d)
	}
	return r.loop(ctx, f, runner, s, d)
}

func (r agentRunner) loop(ctx context.Context, f *runFlags, runner *app.Runtime, s subject, d *display) (err error) {
	asker := newAsker(r.streams, r.secrets)
	// Trying an agent out must not start work further down a pipeline, so its queues get nothing.
	once := work.Once{
		Ask: asker.approve, Lifecycle: keepingOutputs(s.job, api.OutputFile, api.OutputHTTP, api.OutputNotify, api.OutputArtifact),
	}
	if once.Definition, err = r.resolve(f, runner, s); err != nil {
		return err
	}
	if err := runner.Prepare(ctx, once.Definition); err != nil {
		return err
	}
	if once.Vars, err = asker.parameters(ctx, once.Definition); err != nil {
		return err
	}
	if once.Documents, err = chat.ReadFiles(ctx, f.attached...); err != nil {
		return err
	}
	switch {
	case len(once.Vars) > 0 && f.awaitStdin:
		return usagef("stdin gives the parameters of this agent, so it cannot be its input too")
	case len(once.Vars) == 0 && f.leaveStdin:
		if file, ok := r.streams.In.(*os.File); ok && !output.IsDevice(file) && poll(file, 0)&unix.POLLIN != 0 {
			d.log.Info("stdin is left unread; to make it the input, add the argument -")
		}
	case len(once.Vars) == 0:
		if err := addStdin(ctx, r.streams, f, &once); err != nil {
			return err
		}
	}
	defer d.printTotals(r.streams.ErrOut)
	for range r.settings.Loop {
		report, err := runner.Run(ctx, once)
		if d.console == nil {
			err = printOutcome(r.streams, r.secrets, f.format, report, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
