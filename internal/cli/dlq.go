package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"leather/internal/cli/output"
	"leather/internal/serve/client"
	"leather/internal/serve/wire"
	"leather/store"
)

func dlqCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "dlq", Short: "Inspect and requeue work that failed for good", RunE: needsSubcommand}
	cmd.AddCommand(inspectCommand(e), requeueCommand(e))
	return cmd
}

const deadQueueUsage = "Look only in this `QUEUE`, such as inbox-dlq."

func inspectCommand(e *env) *cobra.Command {
	var queue string
	cmd := &cobra.Command{
		Use:   "inspect",
		Short: "List dead letters, with why each failed",
		Args:  cobra.NoArgs,
		RunE: e.withClient(func(ctx context.Context, c *client.Client, _ []string) error {
			return printDeadLetters(ctx, e.streams, c, queue)
		}),
	}
	cmd.Flags().StringVar(&queue, "queue", "", deadQueueUsage)
	return cmd
}

func printDeadLetters(ctx context.Context, streams *output.Streams, c *client.Client, queue string) error {
	items, err := c.DeadLetters(ctx, queue)
	if err != nil {
		return err
	}
	if len(items) == 0 {
		fmt.Fprintf(streams.ErrOut, "Nothing waits in %s of %s.\n", cmp.Or(queue, "the dead-letter queues"), c.Where())
		return nil
	}
	// Scripts rely on the places of the first columns, and with --queue those are the only ones.
	row := func(first []string, queueName, run, fault string) []string {
		if queue == "" {
			first = append(first, queueName, run)
		}
		return append(first, fault)
	}
	t := output.NewTable(row([]string{"ID", "tool", "agent", "attempt", "enqueued_at"}, "queue", "run", "error")...)
	for _, it := range items {
		var payload struct{ Tool string }
		_ = json.Unmarshal(it.Payload, &payload) // only a failed tool call names a tool
		first := []string{it.ID, payload.Tool, it.Agent, strconv.Itoa(it.Attempts), it.EnqueuedAt.Local().Format(time.RFC3339)}
		t.Add(row(first, it.Queue, it.Run, it.Error)...)
	}
	return t.Flush(streams.Out)
}

func requeueCommand(e *env) *cobra.Command {
	var req wire.Requeue
	cmd := &cobra.Command{
		Use:     "requeue ID... | --all",
		Short:   "Put dead letters back on their queues, to go on where they failed with no attempts spent",
		Example: "leather dlq requeue --all --queue inbox-dlq",
		RunE: e.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			req.IDs = args
			if req.All == (len(args) > 0) {
				return usagef("give either ids or --all")
			}
			if req.From != "" && req.To == "" && !strings.HasSuffix(req.From, store.DeadSuffix) {
				return usagef("--queue %s does not end in %s, so name the target with --work-queue", req.From, store.DeadSuffix)
			}
			moved, err := c.Requeue(ctx, req)
			if err == nil && len(moved) == 0 {
				fmt.Fprintf(e.streams.ErrOut, "No dead letters in %s.\n", c.Where())
			}
			for _, it := range moved {
				fmt.Fprintf(e.streams.Out, "requeued %s → %s\n", it.ID, it.Queue)
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&req.All, "all", false, "Requeue all of them.")
	cmd.Flags().BoolVar(&req.FromStart, "from-start", false, "Begin new runs, which repeat every step and tool call.")
	cmd.Flags().StringVar(&req.From, "queue", "", deadQueueUsage)
	cmd.Flags().StringVar(&req.To, "work-queue", "", "Send them to this `QUEUE` instead of the one that they came from.")
	return cmd
}
