package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/serve/client"
	"leather/internal/serve/wire"
)

const defaultLimit = 100

type getting struct {
	printer
	query client.Query
	watch bool
}

func getCommand(e *env) *cobra.Command {
	g := getting{printer: printer{env: e}}
	cmd := &cobra.Command{
		Use:   "get KIND[,KIND] [NAME...] | KIND/NAME... | all",
		Short: "List resources, runs, hides, artifacts, approvals or nodes",
		Example: "leather get all\nleather get curings -l team=infra -w\nleather get agent/sorter -o yaml\n" +
			"leather get runs --field-selector phase=Failed\nleather get artifacts --limit 1 -o content",
		ValidArgsFunction: e.completeTarget,
		RunE:              e.withClient(g.run),
	}
	flags := cmd.Flags()
	flags.StringVarP(&g.format, "output", "o", "", "The `FORMAT`: wide, json, yaml, name, or content for hides and artifacts.")
	flags.StringVarP(&g.query.Labels, "selector", "l", "", selectorUsage)
	flags.StringVar(&g.query.Fields, "field-selector", "", "Take the records whose fields match a `SELECTOR`, such as agent=sorter.")
	flags.IntVar(&g.query.Limit, "limit", defaultLimit, "How many of the newest records to list; 0 is all.")
	flags.BoolVarP(&g.watch, "watch", "w", false, "After the list, print each change.")
	flags.BoolVar(&g.noHeaders, "no-headers", false, "Leave out a table's first line.")
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (g *getting) run(ctx context.Context, c *client.Client, args []string) error {
	t, err := parseTarget(args)
	switch {
	case err != nil:
		return err
	case g.format != "" && !slices.Contains(formats, g.format):
		return usagef("-o %s is not one of %s", g.format, strings.Join(formats, ", "))
	case len(t.refs) > 0 && g.query.Labels+g.query.Fields != "":
		return usagef("give either names or a selector")
	case g.watch && len(t.kinds)+len(t.refs) > 1:
		return usagef("-w follows one kind, or one object")
	}
	g.client = c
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
	for _, g.query.Kind = range t.kinds {
		list, err := c.List(ctx, g.query)
		if err != nil {
			return err
		}
		if objects = append(objects, list.Items...); list.More && g.format != "content" {
			defer fmt.Fprintf(g.errOut, "There are more %s than these %d newest; --limit 0 lists all.\n", g.query.Kind.Plural(), len(list.Items))
		}
	}
	if len(objects) == 0 {
		what := "resources"
		if len(t.kinds) == 1 {
			what = t.kinds[0].Plural()
		}
		if g.query.Labels+g.query.Fields != "" {
			what = "matching " + what
		}
		fmt.Fprintf(g.errOut, "No %s in %s.\n", what, c.Where())
	}
	g.qualified = len(t.kinds) > 1 || len(byKind(objects)) > 1
	return errors.Join(g.many(ctx, objects), missing)
}

// fetch returns those of refs that it can get, and why it cannot get the others.
func fetch(ctx context.Context, c *client.Client, refs []api.Ref) (objects []api.Named, missing error) {
	for _, ref := range refs {
		obj, err := c.Get(ctx, ref)
		if missing = errors.Join(missing, err); err == nil {
			objects = append(objects, obj)
		} else if !client.IsNotFound(err) {
			return nil, err
		}
	}
	return objects, missing
}

// follow prints what q picks, and then each change, until the server or this process stops.
func (g *getting) follow(ctx context.Context, q client.Query) error {
	if g.client.Offline() {
		return g.noServer()
	}
	rows := g.newRows(q.Kind, nil, true)
	show := func(eventType string, obj api.Named) error {
		if !g.tabular() {
			if g.format == "yaml" {
				fmt.Fprintln(g.out, "---")
			}
			return g.one(ctx, obj)
		}
		if resource, ok := obj.(api.Object); ok && eventType == wire.Deleted {
			resource.CommonStatus().Conditions = []api.Condition{{Type: api.Ready, Status: "False", Reason: "Deleted"}}
		}
		rows.add(obj)
		return nil
	}
	flush := func() error {
		if g.tabular() && !g.noHeaders && isTerminal(g.stdout) {
			rows.rehead()
		}
		if g.format == "wide" {
			return rows.flush(g.out)
		}
		var text strings.Builder
		return errors.Join(rows.flush(&text), g.printFitted(text.String()))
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
		return errors.Join(show(eventType, obj), flush())
	})
}
