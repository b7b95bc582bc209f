package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/cli/output"
	"leather/internal/legacy"
	"leather/internal/legacy/routes"
	"leather/internal/serve/client"
	"leather/internal/spec/config"
)

func statusCommand(e *env) *cobra.Command {
	return &cobra.Command{
		Use:         "status",
		Short:       "Show the main settings and each scheduled job",
		Args:        cobra.NoArgs,
		Annotations: map[string]string{helpSettings: "config state-dir"},
		RunE: e.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			return printStatus(ctx, e.streams, e.settings, c)
		}),
	}
}

func printStatus(ctx context.Context, streams *output.Streams, s *config.Settings, c *client.Client) error {
	jobs, err := listJobs(ctx, s, c)
	if err != nil {
		return err
	}
	fmt.Fprintf(streams.Out, "agent dir:  %s\nstate dir:  %s\n", s.AgentDir, s.StateDir)
	if s.Store != "" {
		fmt.Fprintf(streams.Out, "store:      %s\n", s.Location())
	}
	fmt.Fprintf(streams.Out, "endpoint:   %s\nmax tokens: %d\n\n",
		s.Shown("llm_endpoint"), cmp.Or(s.MaxTokens, api.DefaultContextWindow))
	legacy.WriteJobs(streams.Out, jobs)
	return nil
}

// listJobs returns the Lifecycles or, until a server has stored any, the jobs that classic leather left.
func listJobs(ctx context.Context, settings *config.Settings, c *client.Client) (jobs []routes.Job, err error) {
	list, err := c.List(ctx, client.Query{Kind: api.FindKind(api.KindLifecycle)})
	if err != nil {
		return nil, err
	}
	for _, obj := range list.Items {
		jobs = append(jobs, routes.JobOf(obj.(*api.Lifecycle)))
	}
	if len(jobs) > 0 || !c.Offline() {
		return jobs, nil
	}
	return legacy.ReadJobs(settings.StateDir)
}
