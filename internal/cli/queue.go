package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
	"leather/internal/serve/wire"
)

func queueCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "queue", Short: "List, remove, move and purge the items of queues", RunE: needsSubcommand}
	cmd.AddCommand(listItemsCommand(e), removeItemsCommand(e), moveItemsCommand(e), purgeCommand(e))
	return cmd
}

const itemKeyUsage = "Only the items that have this `KEY`."

func listItemsCommand(e *env) *cobra.Command {
	var (
		key, format string
		limit       int
	)
	cmd := &cobra.Command{
		Use:     "list [QUEUE|PREFIX/*]",
		Aliases: []string{"ls"},
		Short:   "List items in their order, with their key, their age and what they wait for",
		Example: "leather queue list pulls\nleather queue list pulls-dlq -o json",
		Args:    cobra.MaximumNArgs(1),
		RunE: e.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			if format != "" && format != "json" && format != "yaml" {
				return usagef("-o takes json or yaml")
			}
			queue := strings.Join(args, "")
			items, err := c.Items(ctx, queue, key, limit)
			if err != nil {
				return err
			}
			if limit > 0 && len(items) == limit {
				defer fmt.Fprintf(e.streams.ErrOut, "These are the first %d; --limit 0 lists all.\n", limit)
			}
			if format != "" {
				return e.streams.Encode(format, items)
			}
			if len(items) == 0 {
				fmt.Fprintf(e.streams.ErrOut, "No items in %s of %s.\n", cmp.Or(queue, "any queue"), c.Where())
				return nil
			}
			return itemTable(items).Flush(e.streams.Out)
		}),
	}
	cmd.Flags().StringVar(&key, "key", "", itemKeyUsage)
	cmd.Flags().IntVar(&limit, "limit", 100, "List at most `N` items; 0 is all.")
	cmd.Flags().StringVarP(&format, "output", "o", "", "Print in this `FORMAT`: json or yaml.")
	return cmd
}

func itemTable(items []api.QueuedItem) *output.Table {
	t := output.NewTable("ID", "QUEUE", "KEY", "STATE", "AGE", "DUE", "ATTEMPTS", "HIDE", "ERROR")
	for _, it := range items {
		var due string
		if it.Due.After(time.Now()) {
			due = it.Due.Local().Format(time.RFC3339)
		}
		age := strings.TrimSuffix(output.Ago(it.EnqueuedAt), " ago")
		t.Add(it.ID, it.Queue, it.Key, it.State, age, due, strconv.Itoa(it.Attempts), it.Hide, it.Error)
	}
	return t
}

const yesUsage = "Do not ask first."

func removeItemsCommand(e *env) *cobra.Command {
	var (
		req wire.Tend
		yes bool
	)
	cmd := &cobra.Command{
		Use:     "remove ID...",
		Aliases: []string{"rm"},
		Short:   "Remove items or dead letters for good, and cancel the runs that they had begun",
		Args:    cobra.MinimumNArgs(1),
		RunE: e.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			req.IDs = args
			return removeItems(ctx, e.streams, c, req, yes)
		}),
	}
	cmd.Flags().StringVar(&req.Queue, "queue", "", "Look only in this `QUEUE`.")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, yesUsage)
	return cmd
}

func purgeCommand(e *env) *cobra.Command {
	var yes bool
	req := wire.Tend{All: true}
	cmd := &cobra.Command{
		Use:     "purge QUEUE|PREFIX/*",
		Short:   "Remove all that waits in a queue; what runs or is parked stays",
		Example: "leather queue purge pulls-dlq\nleather queue purge pulls --key acme/site#12 --yes",
		Args:    cobra.ExactArgs(1),
		RunE: e.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			req.Queue = args[0]
			return removeItems(ctx, e.streams, c, req, yes)
		}),
	}
	cmd.Flags().StringVar(&req.Key, "key", "", itemKeyUsage)
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, yesUsage)
	return cmd
}

func removeItems(ctx context.Context, streams *output.Streams, c *client.Client, req wire.Tend, yes bool) (err error) {
	req.By = userName()
	if !yes {
		req.Until, err = confirmRemoval(ctx, streams, c, req)
		if err != nil {
			return err
		}
	}
	removed, err := c.RemoveItems(ctx, req)
	if err == nil {
		fmt.Fprintf(streams.Out, "removed %s\n", output.Count(removed.Items, "item"))
	}
	return err
}

// confirmRemoval asks whether the items may go, and returns when they were counted. What arrives later was not asked about.
func confirmRemoval(ctx context.Context, streams *output.Streams, c *client.Client, req wire.Tend) (time.Time, error) {
	req.DryRun = true
	found, err := c.RemoveItems(ctx, req)
	if err != nil || found.Items == 0 {
		return found.At, err
	}
	question := fmt.Sprintf("Remove %s from %s for good? [y/N] ", output.Count(found.Items, "item"), cmp.Or(req.Queue, c.Where()))
	answer, err := newAsker(streams, nil).ask(ctx, question)
	if err == nil && !isYes(answer) {
		err = errors.New("nothing was removed; answer y, or give --yes")
	}
	return found.At, err
}

func moveItemsCommand(e *env) *cobra.Command {
	var req wire.Tend
	cmd := &cobra.Command{
		Use:     "move ID... --to QUEUE | --all --queue QUEUE --to QUEUE",
		Aliases: []string{"mv"},
		Short:   "Put items or dead letters at the tail of another queue, where they begin again",
		Example: "leather queue move --all --queue pulls --to later",
		RunE: e.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			req.IDs, req.By = args, userName()
			switch {
			case req.All == (len(args) > 0):
				return usagef("give either ids or --all")
			case req.All && req.Queue == "":
				return usagef("--all needs --queue")
			case req.To == "":
				return usagef("name the queue that they go to with --to")
			}
			moved, err := c.MoveItems(ctx, req)
			if err != nil {
				return err
			}
			fmt.Fprintf(e.streams.Out, "moved %s to %s\n", output.Count(moved.Items, "item"), req.To)
			if moved.Items < len(args) {
				e.streams.Warn("an item stays if it is in that queue already, has started meanwhile, or is a delivery")
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&req.All, "all", false, "Move all that waits in the queue.")
	cmd.Flags().StringVar(&req.Queue, "queue", "", "Take them from this `QUEUE`, or from PREFIX/*.")
	cmd.Flags().StringVar(&req.Key, "key", "", itemKeyUsage)
	cmd.Flags().StringVar(&req.To, "to", "", "The `QUEUE` that they go to.")
	return cmd
}
