package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
	"leather/internal/serve/wire"
)

func topCommand(e *env) *cobra.Command {
	since := 24 * time.Hour
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Show runs, tokens, cost, latency and cached share per agent, and ratings per revision",
		Long: `Show runs, tokens, cost, latency and cached share per agent, and ratings per revision.
P50 and P95 leave out the time in which a run waits for a person to decide an approval.`,
		Example: "leather top --since 1h",
		Args:    cobra.NoArgs,
		RunE: e.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			return printTop(ctx, e.streams, c, since)
		}),
	}
	cmd.Flags().Var((*age)(&since), "since", "Count the runs that began within this time; 0 is all that are stored.")
	return cmd
}

func printTop(ctx context.Context, streams *output.Streams, c *client.Client, since time.Duration) error {
	agents, err := c.Top(ctx, since)
	if err != nil {
		return err
	}
	if len(agents) == 0 {
		fmt.Fprintf(streams.ErrOut, "No runs of that time in %s.\n", c.Where())
		return nil
	}
	slices.SortStableFunc(agents, func(a, b wire.AgentUsage) int { return cmp.Compare(b.Usage.Total(), a.Usage.Total()) })
	t := output.NewTable("AGENT", "RUNS", "FAILED", "PROMPT", "COMPLETION", "TOKENS", "COST", "P50", "P95", "CACHED")
	for _, a := range agents {
		if a.Owner != "" {
			t.Add(a.Owner, strconv.Itoa(a.Runs), strconv.Itoa(a.Failed), "", "", "", "", latency(a.P50), latency(a.P95), "")
			continue
		}
		cost := ""
		if a.Cost > 0 {
			cost = strconv.FormatFloat(a.Cost, 'f', 4, 64)
		}
		t.Add(a.Agent, strconv.Itoa(a.Runs), strconv.Itoa(a.Failed), fmt.Sprint(a.Usage.PromptTokens),
			fmt.Sprint(a.Usage.CompletionTokens), fmt.Sprint(a.Usage.Total()), cost,
			latency(a.P50), latency(a.P95), cachedShare(a.Usage))
	}
	if err := t.Flush(streams.Out); err != nil {
		return err
	}
	return printRatings(streams, agents)
}

func printRatings(streams *output.Streams, agents []wire.AgentUsage) error {
	if !slices.ContainsFunc(agents, func(a wire.AgentUsage) bool { return len(a.Ratings) > 0 }) {
		return nil
	}
	t := output.NewTable("AGENT", "REVISION", "GOOD", "BAD")
	for _, a := range agents {
		for _, r := range a.Ratings {
			t.Add(cmp.Or(a.Agent, a.Owner), r.Revision, strconv.Itoa(r.Good), strconv.Itoa(r.Bad))
		}
	}
	fmt.Fprintln(streams.Out)
	return t.Flush(streams.Out)
}

// cachedShare returns the share of the prompt tokens that servers said they had in their cache.
func cachedShare(u api.Usage) string {
	if u.PromptTokens == 0 {
		return ""
	}
	return fmt.Sprintf("%d%%", 100*u.CachedTokens/u.PromptTokens)
}

func latency(d api.Duration) string { return d.Std().Round(time.Millisecond).String() }
