package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/app"
	"leather/internal/base/textx"
	"leather/internal/legacy/workflow"
	"leather/internal/work/intake"
	"leather/store"
)

// artifactShown is how many bytes of each artifact workflow run prints.
const artifactShown = 4096

// workflowRun is the flags of workflow run.
type workflowRun struct {
	intake.Request
	paths           []string
	settle, timeout time.Duration
	force           bool
}

func workflowCommand(e *env) *cobra.Command {
	w := workflowRun{Request: intake.Request{IgnoreDepth: true}}
	run := &cobra.Command{
		Use:   "run [FILE]",
		Short: "Ingest a file, or stdin, and work the queues until they are empty",
		Long: `Start the curings, ingest a file or stdin, work the queues until they are empty, and print
the entry curing's new artifacts. It takes the place of a server, so none may be running.`,
		Example:     "git diff | leather workflow run --tannery tannery.yaml --kind diff",
		Args:        cobra.MaximumNArgs(1),
		Annotations: map[string]string{helpSettings: "config tannery api-addr log-file"},
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := e.readWorkflow(&w, args); err != nil {
				return err
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			return e.runWorkflow(ctx, w)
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
func (e *env) readWorkflow(w *workflowRun, args []string) (err error) {
	switch {
	case e.settings.Tannery == "" && len(w.paths) == 0:
		return usagef("--tannery is required, or -f")
	case w.Kind == "" && (w.Curing == "" || w.Queue == ""):
		return usagef("give --kind, or both --curing and --queue")
	case w.settle < 0 || w.timeout < 0:
		return usagef("--settle and --timeout cannot be negative")
	}
	if w.paths, err = absolute(w.paths); err != nil {
		return err
	}
	if w.Content, err = e.readInput(args); err != nil {
		return err
	}
	w.EventType, w.Kind = w.Kind, cmp.Or(w.Kind, "input")
	if err := e.routeByFiles(&w.Request, w.paths); err != nil {
		return err
	}
	if w.Curing == "" && w.Queue == "" {
		return usagef("no route matches source %q and kind %q; name a curing with --curing", w.Source, w.Kind)
	}
	return nil
}

func (e *env) runWorkflow(ctx context.Context, w workflowRun) error {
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
	server, d, err := e.startServer(ctx, opts)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	flow.Catalog, flow.Notice = server.Catalog(), func(text string) { e.warn(text) }
	receipt, err := w.work(ctx, server.Store(), flow)
	ctx = context.WithoutCancel(ctx)
	grace := drainTimeout
	if err != nil {
		grace = 0
	}
	stopErr := stopServer(ctx, server, grace, nil)
	e.printTotals(e.errOut, d)
	if err = cmp.Or(err, stopErr); err != nil {
		return err
	}
	return e.concludeWorkflow(ctx, flow, receipt)
}

// work stores the input only once its curing is ready, so that a second try does not find it queued already.
func (w workflowRun) work(ctx context.Context, st *store.Store, flow *workflow.Workflow) (intake.Receipt, error) {
	receipt, err := intake.Resolve(flow.Catalog, w.Request)
	if err != nil {
		return receipt, err
	}
	if receipt.HeldBy != "" {
		return receipt, fmt.Errorf("route/%s is suspended; resume it, or name a curing\nthe input was not stored", receipt.HeldBy)
	}
	entry, err := flow.Enter(ctx, receipt.Queue)
	if err != nil {
		return receipt, fmt.Errorf("%w\nthe input was not stored", err)
	}
	w.Curing = cmp.Or(w.Curing, entry.Name)
	if receipt, err = intake.Submit(ctx, st, flow.Catalog, w.Request); err != nil {
		return receipt, err
	}
	if err := flow.Await(ctx, w.settle); err != nil {
		return receipt, fmt.Errorf("%w\nwhat is left of %s stays queued for the next workflow run or serve", err, receipt.HideID)
	}
	return receipt, nil
}

func (e *env) concludeWorkflow(ctx context.Context, flow *workflow.Workflow, receipt intake.Receipt) error {
	lost, others, err := flow.DeadLetters(ctx)
	if err != nil {
		return err
	}
	if len(others) > 0 {
		e.warn(deadLetters(others))
	}
	if len(lost) > 0 {
		return errors.New(deadLetters(lost))
	}
	artifacts, err := flow.Artifacts(ctx, receipt.Curing)
	if err != nil {
		return err
	}
	fmt.Fprintf(e.out, "hide_id    %s\ncuring     %s\nqueue      %s\nartifacts  %d\n", receipt.HideID, receipt.Curing, receipt.Queue, len(artifacts))
	for _, a := range artifacts {
		fmt.Fprintf(e.out, "\n--- artifact %s ---\n", a.Name)
		if err := e.printAnswer(shownOf(a)); err != nil {
			return err
		}
	}
	return nil
}

func deadLetters(items []*store.Item) string {
	return fmt.Sprintf("%s dead-lettered, the first to %s: %s; see leather dlq inspect", count(len(items), "item"), items[0].Queue, items[0].Error)
}

func shownOf(a *api.Artifact) string {
	if len(a.Content) <= artifactShown {
		return a.Content
	}
	return textx.Head(a.Content, artifactShown) + "\n[truncated]"
}
