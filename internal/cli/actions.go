package cli

import (
	"context"
	"fmt"
	"os"
	"os/user"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
	"leather/internal/serve/wire"
	"leather/internal/spec/config"
)

func userName() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return fmt.Sprintf("uid %d", os.Getuid())
}

// act sends an action in the name of the user, and prints what came of it.
func act(
	ctx context.Context, streams *output.Streams, settings *config.Settings, c *client.Client, verb string, action wire.Action,
) error {
	action.By = userName()
	result, err := c.Act(ctx, verb, action)
	if err != nil {
		return err
	}
	printResult(streams, result, false)
	if c.Offline() && (verb == "trigger" || verb == "approve") {
		streams.Warnf("nothing happens yet, because %v", noServer(settings))
	}
	return nil
}

// selection holds the flags that pick resources without naming them.
type selection struct {
	selector string
	all      bool
}

func (s *selection) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&s.selector, "selector", "l", "", selectorUsage)
	cmd.Flags().BoolVar(&s.all, "all", false, "Take all of the kind.")
}

const selectorUsage = "Take those whose labels match a `SELECTOR`, such as team=infra."

// resourceCommand returns a command that does verb to resources.
func resourceCommand(e *env, verb, short, example string) *cobra.Command {
	var pick selection
	cmd := &cobra.Command{
		Use: verb + " KIND/NAME...", Short: short, Example: example,
		ValidArgsFunction: completeTarget(e),
		RunE: e.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			refs, err := selected(ctx, c, args, pick.selector, pick.all)
			if err != nil {
				return err
			}
			return act(ctx, e.streams, e.settings, c, verb, wire.Action{Refs: refs})
		}),
	}
	pick.addFlags(cmd)
	return cmd
}

func suspendCommand(e *env) *cobra.Command {
	return resourceCommand(e, "suspend", "Stop what a resource runs, until resume", "leather suspend curing/triage")
}

func resumeCommand(e *env) *cobra.Command {
	return resourceCommand(e, "resume", "Undo suspend", "leather resume curings --all")
}

func triggerCommand(e *env) *cobra.Command {
	return resourceCommand(e, "trigger",
		"Fire a Lifecycle, poll a Worker, sync a Source, restart an MCPServer or run an Eval now", "leather trigger lifecycle/digest")
}

// recordCommand returns a command that does verb to records of a kind.
func recordCommand(e *env, verb, kind, use, short string) *cobra.Command {
	var action wire.Action
	cmd := &cobra.Command{
		Use: verb + " " + use, Short: short,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeNames(e, kind),
		RunE: e.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			if len(args) > 1 && api.FindKind(args[0]) == api.FindKind(kind) {
				args = args[1:]
			}
			for _, arg := range args {
				action.Refs = append(action.Refs, recordRef(kind, arg))
			}
			if err := act(ctx, e.streams, e.settings, c, verb, action); err != nil || verb != "approve" {
				return err
			}
			return printApprovedSteps(ctx, e.streams, c, action.Refs)
		}),
	}
	cmd.Flags().StringVar(&action.Reason, "reason", "", "Why, for the record.")
	return cmd
}

// printApprovedSteps shows what each step among some approvals will now run or send.
func printApprovedSteps(ctx context.Context, streams *output.Streams, c *client.Client, refs []api.Ref) error {
	objects, err := fetch(ctx, c, refs)
	for _, obj := range objects {
		if approval, ok := obj.(*api.Approval); ok && api.IsStep(approval.Tool) {
			fmt.Fprintf(streams.ErrOut, "%s of run/%s:\n%s\n", approval.Tool, approval.Run, showPlan(approval.Arguments))
		}
	}
	return err
}

func approveCommand(e *env) *cobra.Command {
	return recordCommand(e, "approve", api.KindApproval, "NAME...", "Allow a tool call or a step that get approvals shows")
}

func denyCommand(e *env) *cobra.Command {
	return recordCommand(e, "deny", api.KindApproval, "NAME...", "Refuse a tool call or a step, and give the reason")
}

func cancelCommand(e *env) *cobra.Command {
	return recordCommand(e, "cancel", api.KindRun, "RUN...", "Stop a run for good, and drop its items")
}
