package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/serve/client"
	"leather/internal/serve/wire"
)

func rolloutCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{Use: "rollout", Short: "Follow, list, undo or force the revisions of an agent", RunE: needsSubcommand}
	cmd.AddCommand(rolloutStatusCommand(e), rolloutHistoryCommand(e), rolloutUndoCommand(e),
		agentCommand(e, "promote", "Let the declared revision serve, whatever its Evals say", func(ctx context.Context, c *client.Client, ref api.Ref) error {
			return e.act(ctx, c, "rollout/promote", wire.Action{Refs: []api.Ref{ref}})
		}))
	return cmd
}

// agentCommand returns a rollout command, which takes agent/NAME, agent NAME or NAME.
func agentCommand(e *env, verb, short string, run func(context.Context, *client.Client, api.Ref) error) *cobra.Command {
	return &cobra.Command{
		Use: verb + " agent/NAME", Short: short, Example: "leather rollout " + verb + " agent/sorter",
		ValidArgsFunction: e.completeNames(api.KindAgent),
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
	cmd := agentCommand(e, "status", "Wait until the declared revision serves; exit 1 if it is refused", func(ctx context.Context, c *client.Client, ref api.Ref) error {
		rollout, err := c.Rollout(ctx, ref, false)
		if err != nil {
			return err
		}
		if !c.Offline() {
			return e.followRollout(ctx, c, ref, watch, timeout)
		}
		if len(rollout.Revisions) == 0 {
			return e.noServer() // whose settings may give the agent its Model
		}
		done, err := e.tellProgress(ref, rollout.Progress)
		if !done && watch {
			return e.noServer()
		}
		e.warn(fmt.Sprintf("nothing runs, because %v", e.noServer()))
		return err
	})
	cmd.Flags().DurationVar(&timeout, "timeout", 0, "How long to wait; 0 is for as long as it takes.")
	cmd.Flags().BoolVarP(&watch, "watch", "w", true, "Wait for the outcome. With --watch=false, say how things stand.")
	return cmd
}

func (e *env) followRollout(ctx context.Context, c *client.Client, ref api.Ref, watch bool, timeout time.Duration) error {
	var last string
	look := func(eventType string, named api.Named) error {
		if eventType == wire.Deleted {
			return fmt.Errorf("%s was deleted", ref)
		}
		progress := progressOf(named.(*api.Agent))
		if progress.Message == last {
			return nil
		}
		last = progress.Message
		if done, err := e.tellProgress(ref, progress); done || !watch {
			return cmp.Or(err, errMet)
		}
		return nil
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
	if ready := a.Status.Condition(api.Ready); ready != nil && ready.Status == metav1.ConditionFalse && !strings.HasSuffix(ready.Reason, "NotReady") {
		why = *ready
	}
	return why
}

func (e *env) tellProgress(ref api.Ref, progress api.Condition) (done bool, err error) {
	switch {
	case progress.Status == metav1.ConditionFalse:
		return true, fmt.Errorf("%s: %s: %s", ref, progress.Reason, progress.Message)
	case progress.Status == metav1.ConditionUnknown:
		fmt.Fprintf(e.out, "Waiting for %s: %s\n", ref, oneLine(progress.Message))
		return false, nil
	case progress.Reason == api.ReasonUndone:
		fmt.Fprintf(e.out, "%s rolled back: %s\n", ref, oneLine(progress.Message))
	default:
		fmt.Fprintf(e.out, "%s successfully rolled out: %s\n", ref, oneLine(progress.Message))
	}
	return true, nil
}

func rolloutHistoryCommand(e *env) *cobra.Command {
	var format, only string
	cmd := agentCommand(e, "history", "List an agent's revisions, with their commits and verdicts", func(ctx context.Context, c *client.Client, ref api.Ref) error {
		if !slices.Contains([]string{"", "json", "yaml"}, format) {
			return usagef("-o %s: give json or yaml", format)
		}
		rollout, err := c.Rollout(ctx, ref, only != "")
		if err != nil {
			return err
		}
		p := &printer{env: e, format: cmp.Or(format, "yaml")}
		switch i := slices.IndexFunc(rollout.Revisions, func(r api.Revision) bool { return r.Revision == only || strconv.Itoa(r.Number) == only }); {
		case i >= 0:
			return p.encode(rollout.Revisions[i])
		case only != "":
			return fmt.Errorf("%s has no revision %q", ref, only)
		case format != "":
			return p.encode(rollout)
		case len(rollout.Revisions) == 0:
			fmt.Fprintf(e.errOut, "%s has no revision yet; leather describe %[1]s says why.\n", ref)
			return nil
		}
		rows := newTable("NUMBER", "REVISION", "STATE", "DECLARED", "COMMIT", "VERDICT")
		for _, r := range rollout.Revisions {
			rows.add(strconv.Itoa(r.Number), r.Revision, stateOf(rollout, r), ago(r.Created), api.ShortCommit(r.Commit), verdictsOf(r))
		}
		return rows.flush(e.out)
	})
	cmd.Flags().StringVarP(&format, "output", "o", "", "Print `FORMAT` instead of a table: json or yaml.")
	cmd.Flags().StringVar(&only, "revision", "", "Print the `REVISION` with that number or hash, with its content.")
	return cmd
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

// verdictsOf gives the newest verdict of each Eval.
func verdictsOf(r api.Revision) string {
	var words []string
	for i, v := range r.Verdicts {
		if !slices.ContainsFunc(r.Verdicts[i+1:], func(later api.KeptVerdict) bool { return later.Eval == v.Eval }) {
			outcome := "failed"
			if v.Pass {
				outcome = "passed"
			}
			words = append(words, fmt.Sprintf("%s %s %d/%d", v.Eval, outcome, v.Passed, v.Total))
		}
	}
	if r.PromotedBy != "" {
		words = append(words, "promoted by "+r.PromotedBy)
	}
	return strings.Join(words, ", ")
}

func rolloutUndoCommand(e *env) *cobra.Command {
	var to string
	cmd := agentCommand(e, "undo", "Serve an earlier revision until the agent's file next changes", func(ctx context.Context, c *client.Client, ref api.Ref) error {
		result, err := c.Undo(ctx, wire.Undo{Action: wire.Action{Refs: []api.Ref{ref}, By: userName()}, ToRevision: to})
		if err == nil {
			e.printResult(result, false)
		}
		return err
	})
	cmd.Flags().StringVar(&to, "to-revision", "", "The `REVISION` to go back to, by number or hash. Default: the one before.")
	return cmd
}
