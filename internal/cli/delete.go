package cli

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"leather/internal/serve/client"
	"leather/internal/serve/wire"
	"leather/internal/spec/load"
)

func deleteCommand(e *env) *cobra.Command {
	var (
		action wire.Action
		pick   selection
		paths  []string
	)
	cmd := &cobra.Command{
		Use:               "delete KIND/NAME... | -f DIR|FILE|-",
		Short:             "Remove resources; their queued work and records stay",
		Example:           "leather delete curing/triage\nleather delete source/agents --prune",
		ValidArgsFunction: completeTarget(e),
		RunE: e.withClient(func(ctx context.Context, c *client.Client, args []string) (err error) {
			if len(paths) == 0 {
				if action.Refs, err = selected(ctx, c, args, pick.selector, pick.all); err != nil {
					return err
				}
				return act(ctx, e.streams, e.settings, c, "delete", action)
			}
			if len(args) > 0 || pick != (selection{}) {
				return usagef("give either -f, or kinds and names")
			}
			sources := e.files().read(paths)
			if !action.Prune {
				sources = withinNamed(sources)
			}
			if err := report(e.streams, sources); err != nil {
				return err
			}
			for _, obj := range objectsOf(sources) {
				action.Refs = append(action.Refs, obj.Ref())
			}
			if len(action.Refs) == 0 {
				return errors.New("the files declare no resource")
			}
			action.IgnoreNotFound = true
			return act(ctx, e.streams, e.settings, c, "delete", action)
		}),
	}
	addFileFlag(cmd, &paths, "Delete what a `PATH` declares: a directory, a file, or - for stdin. Can be repeated.")
	pick.addFlags(cmd)
	cmd.Flags().BoolVar(&action.Prune, "prune", false, "With a Source, also delete the resources that it applied.")
	cmd.Flags().BoolVar(&action.IgnoreNotFound, "ignore-not-found", false, "Only warn about what does not exist, as -f does.")
	return cmd
}

// withinNamed leaves out the Sources whose files lie outside each -f, since deleting a Source leaves its resources.
func withinNamed(sources []source) []source {
	return slices.DeleteFunc(slices.Clone(sources), func(s source) bool {
		holds := func(named source) bool {
			return named.of == nil && strings.HasPrefix(load.SourcePath(s.of), named.owner+string(filepath.Separator))
		}
		return s.of != nil && !slices.ContainsFunc(sources, holds)
	})
}
