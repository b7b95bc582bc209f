package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/fields"

	"leather/api"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
)

func eventsCommand(e *env) *cobra.Command {
	var (
		watch bool
		limit int
	)
	cmd := &cobra.Command{
		Use:               "events [KIND[/NAME]]",
		Short:             "List what happened to resources, oldest first",
		Example:           "leather events\nleather events curing/triage -w",
		ValidArgsFunction: completeTarget(e),
		RunE: e.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			var about api.Ref
			if len(args) > 0 {
				t, err := parseTarget(args)
				switch {
				case err != nil:
					return err
				case len(t.kinds)+len(t.refs) > 1:
					return usagef("give one kind, or one resource")
				case len(t.refs) > 0:
					about = t.refs[0]
				default:
					about.Kind = t.kinds[0].Name
				}
			}
			if watch && c.Offline() {
				return noServer(e.settings)
			}
			return printEvents(ctx, e.streams, c, eventsOf(about, limit), watch)
		}),
	}
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "After the list, print each new event.")
	cmd.Flags().IntVar(&limit, "limit", defaultLimit, "How many of the newest to list; 0 is all.")
	return cmd
}

func printEvents(ctx context.Context, streams *output.Streams, c *client.Client, q client.Query, watch bool) error {
	list, err := c.List(ctx, q)
	if err != nil {
		return err
	}
	if len(list.Items) == 0 && !watch {
		fmt.Fprintf(streams.ErrOut, "No events in %s.\n", c.Where())
		return nil
	}
	if list.More {
		fmt.Fprintf(streams.ErrOut, "There are more events than these %d newest; --limit 0 lists all.\n", len(list.Items))
	}
	t := output.NewTable("TIME", "TYPE", "REASON", "OBJECT", "MESSAGE")
	add := func(obj api.Named) {
		event := obj.(*api.Event)
		t.Add(event.CreationTimestamp.Local().Format(timestamp), event.Type, event.Reason, event.Object.String(), event.Message)
	}
	for _, obj := range slices.Backward(list.Items) {
		add(obj)
	}
	if err := t.Flush(streams.Out); err != nil || !watch {
		return err
	}
	return c.Watch(ctx, q, list.Version, func(_ string, obj api.Named) error {
		add(obj)
		return t.Flush(streams.Out)
	})
}

// eventsOf picks the events of a resource. A part of ref that is empty picks all.
func eventsOf(ref api.Ref, limit int) client.Query {
	set := fields.Set{}
	if ref.Kind != "" {
		set["involvedObject.kind"] = ref.Kind
	}
	if ref.Name != "" {
		set["involvedObject.name"] = ref.Name
	}
	return client.Query{Kind: api.FindKind(api.KindEvent), Fields: set.AsSelector().String(), Limit: limit}
}

// timestamp has no space in it, so that it is one field of a table.
const timestamp = "2006-01-02T15:04:05"
