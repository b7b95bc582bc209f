package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
	"leather/internal/serve/wire"
)

func resetCommand(e *env) *cobra.Command {
	var (
		pick selection
		key  string
		yes  bool
	)
	cmd := &cobra.Command{
		Use:               "reset KIND/NAME...",
		Short:             "Make a Worker forget what it has seen, or a Curing or a Lifecycle what it remembers",
		Example:           "leather reset worker/news\nleather reset curing/alerts --key disk-full --yes",
		ValidArgsFunction: completeTarget(e),
	}
	cmd.RunE = e.withClient(func(ctx context.Context, c *client.Client, args []string) error {
		refs, err := selected(ctx, c, args, pick.selector, pick.all)
		if err != nil {
			return err
		}
		action := wire.Action{Refs: refs}
		if cmd.Flags().Changed("key") {
			action.Key = &key
		}
		if !yes {
			if err := confirmReset(ctx, e.streams, c, action); err != nil {
				return err
			}
		}
		return act(ctx, e.streams, e.settings, c, "reset", action)
	})
	pick.addFlags(cmd)
	cmd.Flags().StringVar(&key, "key", "", "Clear only what is remembered for this `KEY`.")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "Do not ask before state is cleared.")
	return cmd
}

// confirmReset asks whether state may be cleared, if the action would clear any.
func confirmReset(ctx context.Context, streams *output.Streams, c *client.Client, action wire.Action) error {
	var losses []string
	for _, ref := range action.Refs {
		if ref.Kind != api.KindCuring && ref.Kind != api.KindLifecycle {
			continue
		}
		state, err := c.State(ctx, ref, 1)
		switch {
		case err != nil:
			return err
		case state.Total == 0:
		case action.Key != nil:
			losses = append(losses, fmt.Sprintf("%s (the key %q)", ref, *action.Key))
		default:
			losses = append(losses, fmt.Sprintf("%s (%s)", ref, output.Count(state.Total, "key")))
		}
	}
	if len(losses) == 0 {
		return nil
	}
	answer, err := newAsker(streams, nil).ask(ctx, "Clear the state of "+strings.Join(losses, ", ")+" for good? [y/N] ")
	if err == nil && !isYes(answer) {
		err = errors.New("nothing was reset; answer y, or give --yes")
	}
	return err
}
