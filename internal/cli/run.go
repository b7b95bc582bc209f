package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/config"
	"leather/internal/load"
	"leather/internal/oneshot"
	"leather/internal/work"
)

func runCommand(e *env) *cobra.Command {
	var (
		paths []string
		name  string
	)
	cmd := &cobra.Command{
		Use:   "run FILE | agent/NAME | lifecycle/NAME",
		Short: "Run one agent now, and print its answer",
		Long: `Run one agent now, whatever its schedule, and print its answer. It needs no server.
A FILE takes the first job of the lifecycle file beside it, and agent/NAME the Lifecycle of the same name.`,
		Example:           "leather run agents/digest.agent.md\nleather run -f agents agent/digest > digest.txt",
		Args:              cobra.MaximumNArgs(1),
		Annotations:       map[string]string{helpSettings: "config model llm-endpoint tool-dir mcp-servers-file loop pretty stats"},
		PersistentPreRunE: e.startAnywhere,
		RunE: func(cmd *cobra.Command, args []string) error {
			if name != "" {
				args = append(args, "agent/"+name)
			}
			if len(args) != 1 {
				return usagef("give one agent: a file, agent/NAME or --agent NAME")
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			err := e.run(ctx, args[0], paths)
			if ctx.Err() != nil {
				e.warn("interrupted")
				return nil
			}
			return err
		},
	}
	cmd.Flags().StringVar(&name, "agent", "", "The agent's `NAME`, instead of a file.")
	addFileFlag(cmd, &paths, "A `PATH` with the agent, or with its model and tools. Can be repeated.")
	_ = cmd.RegisterFlagCompletionFunc("agent", e.completeNames(api.KindAgent))
	return cmd
}

// startAnywhere is start for a command that works without a home directory, as under cron or in a container.
func (e *env) startAnywhere(cmd *cobra.Command, args []string) error {
	err := e.start(cmd, args)
	if !errors.Is(err, config.ErrNoHome) {
		return err
	}
	// Nothing can be made under the null device, so a temporary store stands in.
	return cmp.Or(cmd.Flags().Set("state-dir", os.DevNull), e.start(cmd, args))
}

// interruptible ends at the first SIGINT or SIGTERM. A second one ends the process.
func interruptible(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// subject is what run runs.
type subject struct {
	agent *api.Agent
	job   *api.Lifecycle // may be nil
	// name is what logs, history and outputs call it.
	name    string
	catalog api.Set
}

func (e *env) run(ctx context.Context, what string, paths []string) error {
	if e.settings.Server != "" {
		e.warn("leather run works on this machine, not on the server that is set; there, use leather trigger")
	}
	d, err := e.openDisplay(false)
	if err != nil {
		return err
	}
	opts := oneshot.Options{Settings: e.settings, Secrets: e.secrets, Log: d.log, Watch: d.watch}
	if opts.ArtifactDir, err = e.artifactDir(); err != nil {
		return err
	}
	if opts.Store, err = e.openStore(ctx); err != nil {
		return err
	}
	w, err := e.readWorkspace(ctx, paths, opts.Store)
	if err != nil {
		return err
	}
	s, err := e.subjectOf(w, what, len(paths) == 0)
	if err != nil {
		return err
	}
	opts.Catalog, opts.Report = s.catalog, d.reportTo(e.newHistory(d.log))
	runner, err := oneshot.New(opts)
	if err != nil {
		return err
	}
	defer runner.Close()
	return e.loop(ctx, runner, s, d)
}

func (e *env) loop(ctx context.Context, runner *oneshot.Runner, s subject, d *display) (err error) {
	asker := e.newAsker()
	// Trying an agent out must not start work further down a pipeline, so its queues get nothing.
	once := work.Once{Ask: asker.approve, Lifecycle: keepingOutputs(s.job, api.OutputFile, api.OutputHTTP, api.OutputNotify, api.OutputArtifact)}
	if once.Definition, err = runner.Resolve(s.agent, s.job); err != nil {
		return err
	}
	once.Definition.Name = s.name
	if err := runner.Prepare(ctx, once.Definition); err != nil {
		return err
	}
	if once.Vars, err = asker.parameters(ctx, once.Definition); err != nil {
		return err
	}
	defer e.printTotals(e.errOut, d)
	for range e.settings.Loop {
		report, err := runner.Run(ctx, once)
		if err == nil && d.console == nil {
			err = e.printAnswer(report.Result.Output)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// printAnswer leaves the bytes alone, unless they go to a terminal.
func (e *env) printAnswer(answer string) error {
	out := e.stdout
	if isTerminal(out) {
		out = e.out
	}
	_, err := io.WriteString(out, strings.TrimSuffix(answer, "\n")+"\n")
	return err
}

// subjectOf takes what as a file if there is one of that name, and else as KIND/NAME.
func (e *env) subjectOf(w *workspace, what string, classic bool) (subject, error) {
	prefix, name, _ := strings.Cut(what, "/")
	info, err := os.Stat(what)
	kind := api.FindKind(prefix)
	switch isFile := err == nil && !info.IsDir(); {
	case isFile:
		return e.subjectInFile(w, what, classic)
	case name != "" && kind != nil && (kind.Name == api.KindAgent || kind.Name == api.KindLifecycle) && !strings.HasSuffix(name, ".md"):
		e.warnOf(w.faults)
		return e.subjectNamed(w, api.Ref{Kind: kind.Name, Name: name})
	case err == nil:
		return subject{}, fmt.Errorf("%s is a directory; to run an agent in it, use leather run -f %[1]s agent/NAME", what)
	case !strings.ContainsAny(what, "/."):
		return subject{}, fmt.Errorf("there is no file %s; for the agent of that name, use leather run agent/%[1]s", what)
	}
	return subject{}, err
}

func (e *env) subjectInFile(w *workspace, path string, classic bool) (s subject, err error) {
	file := load.AgentFile(path, "", e.settings.WorkDir)
	if err := e.report([]source{{Result: file}}); err != nil {
		return s, err
	}
	e.warnOf(w.toolFaults())
	a, jobs := agentOf(file)
	s = subject{agent: a, name: a.Name, catalog: w.catalog(e.settings.Model(), "")}
	for _, obj := range file.Objects {
		s.catalog[obj.Ref()] = obj
	}
	if len(jobs) > 0 {
		s.job = jobs[0]
	}
	// As under the classic settings, a tool that nothing defines is left out. One in a broken file may be a guard.
	if classic && strings.HasSuffix(path, ".md") && len(w.toolFaults()) == 0 {
		a.Spec.OptionalTools = true
	}
	return s, nil
}

func (e *env) subjectNamed(w *workspace, ref api.Ref) (s subject, err error) {
	obj, err := w.find(ref)
	if err != nil {
		return s, err
	}
	s = subject{name: ref.Name, catalog: w.catalog(e.settings.Model(), obj.Head().Origin.Owner)}
	if job, ok := obj.(*api.Lifecycle); ok {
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

// artifactDir returns the tannery's, or "". A tannery that exists must be readable.
func (e *env) artifactDir() (string, error) {
	if e.settings.Tannery == "" {
		return "", nil
	}
	dirs, err := load.Tannery(e.settings.Tannery)
	if err != nil {
		return "", fmt.Errorf("read the tannery: %w", err)
	}
	return dirs.ArtifactDir, nil
}
