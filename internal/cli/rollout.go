package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/cli/console"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
	"leather/internal/serve/wire"
)

func rolloutCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "rollout", Short: "Follow, list, undo or force the revisions of an agent", RunE: needsSubcommand}
	cmd.AddCommand(rolloutStatusCommand(e), rolloutHistoryCommand(e), rolloutUndoCommand(e), rolloutPromoteCommand(e))
	return cmd
}

func rolloutPromoteCommand(e *env) *cobra.Command {
	const short = "Let the declared revision serve, whatever its Evals and stages say"
	return agentCommand(e, "promote", short, func(ctx context.Context, c *client.Client, ref api.Ref) error {
		return act(ctx, e.streams, e.settings, c, "rollout/promote", wire.Action{Refs: []api.Ref{ref}})
	})
}

// agentCommand returns a rollout command, which takes agent/NAME, agent NAME or NAME.
func agentCommand(e *env, verb, short string, run func(context.Context, *client.Client, api.Ref) error) *cobra.Command {
	return &cobra.Command{
		Use: verb + " agent/NAME", Short: short, Example: "leather rollout " + verb + " agent/sorter",
		ValidArgsFunction: completeNames(e, api.KindAgent),
		RunE: e.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			if len(args) == 1 && !strings.Contains(args[0], "/") {
				args = []string{"agent", args[0]}
			}
			refs, err := parseRefs(args)
			if len(args) == 0 || err == nil && (len(refs) > 1 || refs[0].Kind != api.KindAgent) {
				err = usagef("give one agent, as in agent/NAME")
			}
			if err != nil {
				return err
			}
			return run(ctx, c, refs[0])
		}),
	}
}

func rolloutStatusCommand(e *env) *cobra.Command {
	var (
		timeout time.Duration
		watch   bool
	)
	const short = "Wait until the declared revision serves; exit 1 if it is refused"
	cmd := agentCommand(e, "status", short, func(ctx context.Context, c *client.Client, ref api.Ref) error {
		rollout, err := c.Rollout(ctx, ref, false)
		if err != nil {
			return err
		}
		if !c.Offline() {
			outcome := followRollout(ctx, e.streams, c, ref, watch, timeout)
			printed := printStages(ctx, e.streams, c, ref)
			return cmp.Or(outcome, printed)
		}
		if len(rollout.Revisions) == 0 {
			return noServer(e.settings) // whose settings may give the agent its Model
		}
		done, err := printProgress(e.streams, ref, rollout.Progress)
		printed := printStages(ctx, e.streams, c, ref)
		err = cmp.Or(err, printed)
		if !done && watch {
			return noServer(e.settings)
		}
		e.streams.Warnf("nothing runs, because %v", noServer(e.settings))
		return err
	})
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "How long to wait; 0 is for as long as it takes.")
	cmd.Flags().BoolVarP(&watch, "watch", "w", true, "Wait for the outcome. With --watch=false, say how things stand.")
	return cmd
}

func printStages(ctx context.Context, streams *output.Streams, c *client.Client, ref api.Ref) error {
	text, err := stagesOf(ctx, c, ref)
	if text != "" {
		fmt.Fprint(streams.Out, "\n", text)
	}
	return err
}

func followRollout(
	ctx context.Context, streams *output.Streams, c *client.Client, ref api.Ref, watch bool, timeout time.Duration,
) error {
	var last string
	look := func(eventType string, named api.Named) error {
		if eventType == wire.Deleted {
			return fmt.Errorf("%s was deleted", ref)
		}
		a := named.(*api.Agent)
		progress := progressOf(a)
		if progress.Status == metav1.ConditionUnknown && a.Status.Stage != "" {
			progress.Message = a.Status.Stage + ": " + progress.Message
		}
		if progress.Message == last {
			return nil
		}
		last = progress.Message
		done, err := printProgress(streams, ref, progress)
		if err == nil && (done || !watch) {
			return errMet
		}
		return err
	}
	list, err := c.List(ctx, client.Named(ref))
	if err == nil && len(list.Items) > 0 {
		err = look(wire.Added, list.Items[0])
	}
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	if err == nil {
		err = c.Watch(ctx, client.Named(ref), list.Version, look)
	}
	switch {
	case errors.Is(err, errMet):
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("timed out after %s: %s: %s", timeout, ref, last)
	}
	return cmp.Or(err, errors.New("the server stopped before the rollout ended"))
}

// progressOf is the agent's condition Progressing, except that a revision has not rolled out until it is ready.
func progressOf(a *api.Agent) api.Condition {
	progress := a.Status.Condition(api.Progressing)
	switch {
	case progress != nil && (progress.Status != metav1.ConditionTrue || api.IsReady(a)):
		return *progress
	case api.IsReady(a):
		return api.Condition{Status: metav1.ConditionTrue, Message: "revision " + a.Status.Revision + " serves"}
	}
	why := api.Condition{Status: metav1.ConditionUnknown, Message: strings.TrimPrefix(whyNotReady(a), a.Ref().String()+" ")}
	// What it needs may be down for a while. Anything else takes a person.
	ready := a.Status.Condition(api.Ready)
	if ready != nil && ready.Status == metav1.ConditionFalse && !strings.HasSuffix(ready.Reason, "NotReady") {
		why = *ready
	}
	return why
}

func printProgress(streams *output.Streams, ref api.Ref, progress api.Condition) (done bool, err error) {
	switch {
	case progress.Status == metav1.ConditionFalse:
		return true, fmt.Errorf("%s: %s: %s", ref, progress.Reason, progress.Message)
	case progress.Status == metav1.ConditionUnknown:
		fmt.Fprintf(streams.Out, "Waiting for %s: %s\n", ref, console.OneLine(progress.Message))
		return false, nil
	case progress.Reason == api.ReasonUndone:
		fmt.Fprintf(streams.Out, "%s rolled back: %s\n", ref, console.OneLine(progress.Message))
	default:
		fmt.Fprintf(streams.Out, "%s successfully rolled out: %s\n", ref, console.OneLine(progress.Message))
	}
	return true, nil
}

func rolloutHistoryCommand(e *env) *cobra.Command {
	var format, only string
	const short = "List an agent's revisions, with their commits and verdicts"
	cmd := agentCommand(e, "history", short, func(ctx context.Context, c *client.Client, ref api.Ref) error {
		return printRevisions(ctx, e.streams, c, ref, format, only)
	})
	cmd.Flags().StringVarP(&format, "output", "o", "", "Print `FORMAT` instead of a table: json or yaml.")
	cmd.Flags().StringVar(&only, "revision", "", "Print the `REVISION` with that number or hash, with its content.")
	return cmd
}

// printRevisions prints all of an agent's revisions, or only the one with that number or hash.
func printRevisions(ctx context.Context, streams *output.Streams, c *client.Client, ref api.Ref, format, only string) error {
	if !slices.Contains([]string{"", "json", "yaml"}, format) {
		return usagef("-o %s: give json or yaml", format)
	}
	rollout, err := c.Rollout(ctx, ref, only != "")
	if err != nil {
		return err
	}
	encoding := cmp.Or(format, "yaml")
	i := slices.IndexFunc(rollout.Revisions, func(r api.Revision) bool {
		return r.Revision == only || strconv.Itoa(r.Number) == only
	})
	switch {
	case i >= 0:
		return streams.Encode(encoding, rollout.Revisions[i])
	case only != "":
		return fmt.Errorf("%s has no revision %q", ref, only)
	case format != "":
		return streams.Encode(encoding, rollout)
	case len(rollout.Revisions) == 0:
		fmt.Fprintf(streams.ErrOut, "%s has no revision yet; leather describe %[1]s says why.\n", ref)
		return nil
	}
	rows := output.NewTable("NUMBER", "REVISION", "STATE", "DECLARED", "COMMIT", "VERDICT")
	for _, r := range rollout.Revisions {
		number := "-"
		if r.Number > 0 {
			number = strconv.Itoa(r.Number)
		}
		rows.Add(number, r.Revision, stateOf(rollout, r), output.Ago(r.Created), api.ShortCommit(r.Commit), verdictsOf(r))
	}
	return rows.Flush(streams.Out)
}

func stateOf(rollout api.Rollout, r api.Revision) string {
	switch {
	case r.Revision == rollout.Serving:
		return "Serving"
	case r.Revision == rollout.Declared && rollout.Progress.Reason == api.ReasonUndone:
		return "Undone"
	case r.Revision == rollout.Declared:
		return "Candidate"
	case r.Served.IsZero():
		return "NeverServed"
	}
	return "Superseded"
}

// verdictsOf gives one verdict of each Eval: that on its cases as they are now, or else the newest.
func verdictsOf(r api.Revision) string {
	byEval := map[string]api.KeptVerdict{}
	for _, v := range r.Verdicts {
		if earlier, found := byEval[v.Eval]; !found || earlier.Stale {
			byEval[v.Eval] = v
		}
	}
	var words []string
	for _, name := range slices.Sorted(maps.Keys(byEval)) {
		v, outcome := byEval[name], "failed"
		if v.Pass {
			outcome = "passed"
		}
		text := fmt.Sprintf("%s %s %d/%d", name, outcome, v.Passed, v.Total)
		if v.Stale {
			text += " (stale)"
		}
		words = append(words, text)
	}
	if r.PromotedBy != "" {
		words = append(words, "promoted by "+r.PromotedBy)
	}
	return strings.Join(words, ", ")
}

func rolloutUndoCommand(e *env) *cobra.Command {
	var to string
	const short = "Serve an earlier revision until the agent's file next changes"
	cmd := agentCommand(e, "undo", short, func(ctx context.Context, c *client.Client, ref api.Ref) error {
		result, err := c.Undo(ctx, wire.Undo{Action: wire.Action{Refs: []api.Ref{ref}, By: userName()}, ToRevision: to})
		if err != nil {
			return err
		}
		printResult(e.streams, result, false)
		return nil
	})
	cmd.Flags().StringVar(&to, "to-revision", "", "The `REVISION` to go back to, by number or hash. Default: the one before.")
	return cmd
}
