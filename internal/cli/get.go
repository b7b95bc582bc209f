package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
	"leather/internal/serve/wire"
	"leather/internal/spec/config"
)

const defaultLimit = 100

// getter lists and watches objects.
type getter struct {
	printer
	settings *config.Settings
	query    client.Query
	watch    bool
}

func getCommand(e *env) *cobra.Command {
	g := getter{printer: printer{streams: e.streams}}
	cmd := &cobra.Command{
		Use:   "get KIND[,KIND] [NAME...] | KIND/NAME... | all",
		Short: "List resources, runs, hides, artifacts, approvals or nodes",
		Example: "leather get all\nleather get curings -l team=infra -w\nleather get agent/sorter -o yaml\n" +
			"leather get runs --field-selector phase=Failed --since 24h\nleather get artifacts --limit 1 -o content",
		ValidArgsFunction: completeTarget(e),
		RunE: e.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			g.client, g.settings = c, e.settings
			return g.run(ctx, args)
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&g.format, "output", "o", "", "The `FORMAT`: wide, json, yaml, name, or content for hides and artifacts.")
	flags.StringVarP(&g.query.Labels, "selector", "l", "", selectorUsage)
	flags.StringVar(&g.query.Fields, "field-selector", "", "Take the records whose fields match a `SELECTOR`, such as agent=sorter.")
	flags.IntVar(&g.query.Limit, "limit", defaultLimit, "How many of the newest records to list; 0 is all.")
	flags.Var((*age)(&g.query.Since), "since", sinceUsage)
	flags.BoolVarP(&g.watch, "watch", "w", false, "After the list, print each change.")
	flags.BoolVar(&g.noHeaders, "no-headers", false, "Leave out a table's first line.")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (g *getter) run(ctx context.Context, args []string) error {
	c := g.client
	t, err := parseTarget(args)
	switch {
	case err != nil:
		return err
	case g.format != "" && !slices.Contains(formats, g.format):
		return usagef("-o %s is not one of %s", g.format, strings.Join(formats, ", "))
	case len(t.refs) > 0 && g.query.Labels+g.query.Fields != "":
		return usagef("give either names or a selector")
	case len(t.refs) > 0 && g.query.Since != 0:
		return usagef("give either names or --since")
	case g.watch && len(t.kinds)+len(t.refs) > 1:
		return usagef("-w follows one kind, or one object")
	}
	if g.watch {
		if len(t.refs) > 0 {
			return g.follow(ctx, client.Named(t.refs[0]))
		}
		g.query.Kind = t.kinds[0]
		return g.follow(ctx, g.query)
	}
	objects, missing := fetch(ctx, c, t.refs)
	if len(t.refs) == 1 && missing == nil {
		return g.one(ctx, objects[0])
	} else if missing != nil && len(objects) == 0 {
		return missing
	}
	for _, kind := range t.kinds {
		g.query.Kind = kind
		list, err := c.List(ctx, g.query)
		if err != nil {
			return err
		}
		objects = append(objects, list.Items...)
		if list.More && g.format != "content" {
			defer fmt.Fprintf(g.streams.ErrOut, "There are more %s than these %d newest; --limit 0 lists all.\n",
				kind.Plural(), len(list.Items))
		}
	}
	if len(objects) == 0 {
		what := "resources"
		if len(t.kinds) == 1 {
			what = t.kinds[0].Plural()
		}
		if g.query.Labels+g.query.Fields != "" || g.query.Since != 0 {
			what = "matching " + what
		}
		fmt.Fprintf(g.streams.ErrOut, "No %s in %s.\n", what, c.Where())
	}
	g.qualified = len(t.kinds) > 1 || len(byKind(objects)) > 1
	err = g.many(ctx, objects)
	return errors.Join(err, missing)
}

// fetch returns those of refs that it can get, and why it cannot get the others.
func fetch(ctx context.Context, c *client.Client, refs []api.Ref) (objects []api.Named, missing error) {
	for _, ref := range refs {
		obj, err := c.Get(ctx, ref)
		switch {
		case err == nil:
			objects = append(objects, obj)
		case client.IsNotFound(err):
			missing = errors.Join(missing, err)
		default:
			return nil, err
		}
	}
	return objects, missing
}

// follow prints what q picks, and then each change, until the server or this process stops.
func (g *getter) follow(ctx context.Context, q client.Query) error {
	if g.client.Offline() {
		return noServer(g.settings)
	}
	rows := g.newRows(q.Kind, nil, true)
	show := func(eventType string, obj api.Named) error {
		if !g.tabular() {
			if g.format == "yaml" {
				fmt.Fprintln(g.streams.Out, "---")
			}
			return g.one(ctx, obj)
		}
		if resource, ok := obj.(api.Object); ok && eventType == wire.Deleted {
			resource.CommonStatus().Conditions = []api.Condition{{Type: api.Ready, Status: "False", Reason: "Deleted"}}
		}
		rows.addObject(obj)
		return nil
	}
	flush := func() error {
		if g.tabular() && !g.noHeaders && output.IsTerminal(g.streams.RawOut) {
			rows.RepeatHeader()
		}
		if g.format == "wide" {
			return rows.Flush(g.streams.Out)
		}
		var text strings.Builder
		if err := rows.Flush(&text); err != nil {
			return err
		}
		return g.streams.PrintFitted(text.String())
	}
	listed := func(objects []api.Named) error {
		for _, obj := range objects {
			if err := show(wire.Added, obj); err != nil {
				return err
			}
		}
		return flush()
	}
	return g.client.Follow(ctx, q, listed, func(eventType string, obj api.Named) error {
		if err := show(eventType, obj); err != nil {
			return err
		}
		return flush()
	})
}
