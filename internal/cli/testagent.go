package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/app"
	"leather/internal/base/secret"
	"leather/internal/cli/console"
	"leather/internal/cli/output"
	"leather/internal/legacy/testagent"
	"leather/internal/spec/config"
	"leather/internal/spec/load"
	"leather/internal/work"
)

type testAgentFlags struct {
	lifecycle, response string
	maxTokens           int
}

func testAgentCommand(e *env) *cobra.Command {
	var (
		r             testAgentFlags
		toolResponses []string
	)
	cmd := &cobra.Command{
		Use:   "test-agent FILE",
		Short: "Show an agent's turns against a mock model",
		Long: `Show an agent's turns against a mock model. It reads no settings, and uses no tools and no store.
Hooks, and a lifecycle's file and HTTP outputs, really run.`,
		Example:     "leather test-agent --lifecycle digest.lifecycle.yaml digest.agent.md",
		Args:        cobra.ExactArgs(1),
		Annotations: map[string]string{noSettings: "yes"},
		RunE: func(cmd *cobra.Command, args []string) error {
			if r.maxTokens < 1 {
				return usagef("--max-tokens must be at least 1")
			}
			if len(toolResponses) > 0 {
				e.streams.Warn("--tool-response has no effect, as the mock model calls no tool; " +
					"to script calls, use leather run --llm-fixture")
			}
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			e.secrets = &secret.Resolver{At: load.Literal} // no settings are read that would make it
			return runTestAgent(ctx, e.streams, e.secrets, &e.closers, args[0], r)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&r.lifecycle, "lifecycle", "", "A lifecycle `FILE`, whose first job by name applies.")
	flags.StringVar(&r.response, "mock-response", "mock response", "The answer to every turn.")
	flags.IntVar(&r.maxTokens, "max-tokens", 8192, "The mock model's context window.")
	flags.StringArrayVar(&toolResponses, "tool-response", nil, "Accepted, with a warning. To script tool calls, use run --llm-fixture.")
	return cmd
}

func runTestAgent(
	ctx context.Context, streams *output.Streams, secrets *secret.Resolver, closers *closerList, path string, r testAgentFlags,
) error {
	a, job, err := readTestedAgent(streams, path, r.lifecycle)
	if err != nil {
		return err
	}
	model := &api.Model{
		Header: api.NewHeader(api.KindModel, a.Spec.ModelRef),
		Spec:   api.ModelSpec{Provider: api.ProviderEcho, ContextWindow: r.maxTokens},
	}
	api.Default(model)
	opts := app.Options{Catalog: api.NewSet(model), Settings: new(config.Settings), Secrets: secrets,
		Log: slog.New(slog.NewTextHandler(streams.ErrOut, &slog.HandlerOptions{Level: slog.LevelWarn})).With("component", "leather")}
	if opts.Store, err = temporaryStore(ctx, closers); err != nil {
		return err
	}
	runner, err := app.New(opts)
	if err != nil {
		return err
	}
	defer runner.Close()
	once := work.Once{
		Model: agent.Direct(testagent.Model{Response: r.response}), Lifecycle: keepingOutputs(job, api.OutputFile, api.OutputHTTP),
	}
	if once.Definition, err = runner.Resolver().Resolve(a, job); err != nil {
		return err
	}
	once.Definition.OptionalTools = true
	fmt.Fprintf(streams.Out, "--- test-agent: %s ---\n", once.Definition.Name)
	report, err := runner.Run(ctx, once)
	testagent.WriteReport(streams.Out, report, err, console.Tokens(report.Result.Usage))
	return err
}

// readTestedAgent returns a file's agent and, only if a lifecycle file is given, its first job by name.
func readTestedAgent(streams *output.Streams, path, lifecycle string) (*api.Agent, *api.Lifecycle, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, nil, err
	}
	file := load.AgentFile(path, lifecycle, dir)
	if lifecycle == "" {
		file.Problems = slices.DeleteFunc(file.Problems, func(p load.Problem) bool { return p.File != secret.Path(dir, path) })
	}
	if err := report(streams, []source{{Result: file}}); err != nil {
		return nil, nil, err
	}
	a, jobs := agentOf(file)
	if lifecycle == "" || len(jobs) == 0 {
		return a, nil, nil
	}
	return a, slices.MinFunc(jobs, func(a, b *api.Lifecycle) int { return strings.Compare(a.Name, b.Name) }), nil
}
