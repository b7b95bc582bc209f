package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/cli/console"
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
			jobs, err := listJobs(ctx, e.settings, c)
			if err != nil {
				return err
			}
			s := e.settings
			fmt.Fprintf(e.streams.Out, "agent dir:  %s\nstate dir:  %s\n", s.AgentDir, s.StateDir)
			if s.Store != "" {
				fmt.Fprintf(e.streams.Out, "store:      %s\n", s.Location())
			}
			fmt.Fprintf(e.streams.Out, "endpoint:   %s\nmax tokens: %d\n\n",
				s.Shown("llm_endpoint"), cmp.Or(s.MaxTokens, api.DefaultContextWindow))
			if len(jobs) == 0 {
				fmt.Fprintln(e.streams.Out, "no jobs are stored; leather serve stores them")
			}
			widest := 0
			for _, j := range jobs {
				widest = max(widest, len([]rune(j.Name)))
			}
			for _, j := range jobs {
				fmt.Fprintf(e.streams.Out, "%-*s  %-9s  last=%s  next=%s  runs=%d\n",
					widest, console.OneLine(j.Name), j.Status, unixOr(j.LastRun, "never"), unixOr(j.NextRun, "n/a"), j.Runs)
			}
			return nil
		}),
	}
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

func unixOr(seconds int64, unset string) string {
	if seconds <= 0 {
		return unset
	}
	return time.Unix(seconds, 0).Format(time.RFC3339)
}
