package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/fields"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
	"leather/internal/serve/wire"
	"leather/internal/work/step"
)

func logsCommand(e *env) *cobra.Command {
	var follow bool
	cmd := &cobra.Command{
		Use:   "logs RUN | KIND/NAME",
		Short: "Show a run's transcript, or an MCP server's stderr",
		Long: "Show a run's transcript. For an Agent, a Curing or a Lifecycle, that is its latest run.\n" +
			"For an MCPServer, show the last lines of its stderr.",
		Example:           "leather logs curing/triage -f\nleather logs mcpserver/git",
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: completeTarget(e),
		RunE: e.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			if len(args) == 1 && !strings.Contains(args[0], "/") && api.FindKind(args[0]) == nil {
				args = []string{api.KindRun, args[0]}
			}
			refs, err := parseRefs(args)
			if err != nil {
				return err
			} else if len(refs) > 1 {
				return usagef("give one run or resource")
			}
			if refs[0].Kind == api.KindMCPServer {
				return printServerLogs(ctx, e.streams, c, refs[0], follow)
			}
			run, err := latestRun(ctx, c, refs[0], follow)
			if err != nil {
				return err
			}
			return printRunLogs(ctx, e.streams, c, run, follow)
		}),
	}
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "Go on until the run has ended. If there is none yet, wait for it.")
	return cmd
}

// latestRun returns the run that ref names, or the newest that it started.
func latestRun(ctx context.Context, c *client.Client, ref api.Ref, wait bool) (run api.Ref, err error) {
	by := fields.Set{"owner.kind": ref.Kind, "owner.name": ref.Name}
	switch ref.Kind {
	case api.KindRun:
		return ref, nil
	case api.KindAgent:
		by = fields.Set{"agent": ref.Name}
	case api.KindCuring, api.KindLifecycle:
	default:
		return run, usagef("%s has no logs; try leather events %[1]s", ref)
	}
	q := client.Query{Kind: api.FindKind(api.KindRun), Fields: by.AsSelector().String(), Limit: 1}
	list, err := c.List(ctx, q)
	if err != nil {
		return run, err
	} else if len(list.Items) > 0 {
		return list.Items[0].Ref(), nil
	}
	if _, err := c.Get(ctx, ref); err != nil {
		return run, err
	} else if !wait || c.Offline() {
		return run, fmt.Errorf("%s has no run yet", ref)
	}
	err = c.Watch(ctx, q, list.Version, func(_ string, obj api.Named) error {
		run = obj.Ref()
		return errMet
	})
	if run.Name != "" {
		return run, nil
	}
	return run, err
}

func printRunLogs(ctx context.Context, streams *output.Streams, c *client.Client, ref api.Ref, follow bool) error {
	err := c.Transcript(ctx, ref, follow, func(entry step.Entry) error { return printEntry(streams.Out, entry) })
	if err != nil {
		return err
	}
	obj, err := c.Get(ctx, ref)
	if err != nil {
		return err
	}
	run := obj.(*api.Run)
	fmt.Fprintf(streams.Out, "\n%s %s after %s and %d tokens",
		ref, run.Phase, run.Elapsed(time.Now()).Round(time.Millisecond), run.Usage.Total())
	if run.Error != "" {
		fmt.Fprint(streams.Out, ": ", run.Error)
	}
	fmt.Fprintln(streams.Out)
	if follow && !run.Phase.Final() {
		return fmt.Errorf("%s has not ended, and no server works on it", ref)
	}
	return nil
}

// printEntry marks each line of an agent step with that step, as several may be at work at once.
func printEntry(w io.Writer, entry step.Entry) error {
	if entry.In == "" {
		return agent.Transcript(w, []agent.Step{entry.Step})
	}
	var text strings.Builder
	_ = agent.Transcript(&text, []agent.Step{entry.Step}) // A builder takes all.
	_, err := fmt.Fprintln(w, output.Indent(text.String(), "    "+entry.In+" | "))
	return err
}

func printServerLogs(ctx context.Context, streams *output.Streams, c *client.Client, ref api.Ref, follow bool) error {
	var shown []string
	show := func(eventType string, obj api.Named) error {
		if eventType == wire.Deleted {
			return fmt.Errorf("%s has been deleted", ref)
		}
		// The status holds a window of lines, which may overlap the last one.
		lines := obj.(*api.MCPServer).Status.Stderr
		for len(shown) > len(lines) || !slices.Equal(shown, lines[:len(shown)]) {
			shown = shown[1:]
		}
		for _, line := range lines[len(shown):] {
			fmt.Fprintln(streams.Out, line)
		}
		shown = lines
		return nil
	}
	obj, err := c.Get(ctx, ref)
	if err != nil {
		return err
	}
	if err := show(wire.Added, obj); err != nil || !follow {
		return err
	}
	return c.Watch(ctx, client.Named(ref), "", show)
}
