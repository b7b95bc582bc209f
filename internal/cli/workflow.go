package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"leather/internal/app"
	"leather/internal/cli/output"
	"leather/internal/legacy/workflow"
	"leather/internal/spec/config"
	"leather/internal/work/intake"
	"leather/store"
)

// workflowFlags is the flags of workflow run.
type workflowFlags struct {
	intake.Request
	paths           []string
	settle, timeout time.Duration
	force           bool
}

func workflowCommand(e *env) *cobra.Command {
	w := workflowFlags{Request: intake.Request{IgnoreDepth: true}}
	run := &cobra.Command{
		Use:   "run [FILE]",
		Short: "Ingest a file, or stdin, and work the queues until they are empty",
		Long: `Start the curings, ingest a file or stdin, work the queues until they are empty, and print
the entry curing's new artifacts. It takes the place of a server, so none may be running.`,
		Example:     "git diff | leather workflow run --tannery tannery.yaml --kind diff",
		Args:        cobra.MaximumNArgs(1),
		Annotations: map[string]string{helpSettings: "config tannery api-addr log-file"},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := readWorkflow(e.settings, e.files(), &w, args); err != nil {
				return err
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			return runWorkflow(ctx, e.streams, e.launcher(), w)
		},
	}
	flags := run.Flags()
	flags.StringVar(&w.Kind, "kind", "", "What sort of input it is; routes match it as the event type.")
	flags.StringVar(&w.Source, "source", "cli", "Where it came from, as routes match it.")
	flags.StringVar(&w.Curing, "curing", "", "The entry Curing. Default: that of the first matching route.")
	flags.StringVar(&w.Queue, "queue", "", "The entry queue. Default: the curing's.")
	flags.DurationVar(&w.settle, "settle", time.Second, "How long nothing must happen before it ends.")
	flags.DurationVar(&w.timeout, "timeout", 0, "Fail after this long; 0 is never.")
	flags.BoolVar(&w.force, "force", false, forceUsage)
	addFileFlag(run, &w.paths, "A `PATH` with the curings, besides or instead of the tannery. Can be repeated.")
	cmd := &cobra.Command{Use: "workflow", Short: "Put one input through the curings, with no server", RunE: needsSubcommand}
	cmd.AddCommand(run)
	return cmd
}

// readWorkflow completes the request, and finds every mistake in usage before anything starts.
func readWorkflow(settings *config.Settings, files fileReader, w *workflowFlags, args []string) (err error) {
	switch {
	case settings.Tannery == "" && len(w.paths) == 0:
		return usagef("--tannery is required, or -f")
	case w.Kind == "" && (w.Curing == "" || w.Queue == ""):
		return usagef("give --kind, or both --curing and --queue")
	case w.settle < 0 || w.timeout < 0:
		return usagef("--settle and --timeout cannot be negative")
	}
	if w.paths, err = absolute(w.paths); err != nil {
		return err
	}
	file, err := files.readInput(args)
	if err != nil {
		return err
	}
	w.FileName, w.Content = file.Name, file.Content
	w.EventType, w.Kind = w.Kind, cmp.Or(w.Kind, "input")
	if err := files.routeByFiles(&w.Request, w.paths); err != nil {
		return err
	}
	if w.Curing == "" && w.Queue == "" {
		return usagef("no route matches source %q and kind %q; name a curing with --curing", w.Source, w.Kind)
	}
	return nil
}

func runWorkflow(ctx context.Context, streams *output.Streams, launcher serverLauncher, w workflowFlags) error {
	if w.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, w.timeout, fmt.Errorf("timeout after %s", w.timeout))
		defer cancel()
	}
	var flow *workflow.Workflow
	opts := app.ServerOptions{Command: "leather workflow run", Workflow: true, Paths: w.paths, Force: w.force}
	opts.Prepare = func(ctx context.Context, st *store.Store) (err error) {
		flow, err = workflow.Begin(ctx, st)
		return err
	}
	server, d, err := launcher.start(ctx, opts)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	flow.Catalog = server.Catalog()
	flow.Notice = func(text string) { streams.Warn(text) }
	receipt, err := flow.Run(ctx, w.Request, w.settle)
	ctx = context.WithoutCancel(ctx)
	grace := drainTimeout
	if err != nil {
		grace = 0
	}
	stopErr := stopServer(ctx, server, grace, nil)
	d.printTotals(streams.ErrOut)
	if err != nil {
		return err
	}
	if stopErr != nil {
		return stopErr
	}
	return printWorkflowResult(ctx, streams, flow, receipt)
}

func printWorkflowResult(ctx context.Context, streams *output.Streams, flow *workflow.Workflow, receipt intake.Receipt) error {
	artifacts, err := flow.Result(ctx, receipt.Curing)
	if err != nil {
		return err
	}
	fmt.Fprintf(streams.Out, "hide_id    %s\ncuring     %s\nqueue      %s\nartifacts  %d\n",
		receipt.HideID, receipt.Curing, receipt.Queue, len(artifacts))
	for _, a := range artifacts {
		fmt.Fprintf(streams.Out, "\n--- artifact %s ---\n", a.Name)
		if err := streams.PrintAnswer(workflow.Excerpt(a)); err != nil {
			return err
		}
	}
	return nil
}
