package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/serve/client"
	"leather/internal/serve/wire"
	"leather/internal/spec/config"
)

const defaultWait = 30 * time.Second

// goal says why a resource is not yet as it should be, or nothing. obj is nil if it does not exist.
type goal func(ref api.Ref, obj api.Object) (unmet string)

func waitCommand(e *env) *cobra.Command {
	var (
		pick    selection
		until   string
		timeout time.Duration
	)
	cmd := &cobra.Command{
		Use:   "wait KIND/NAME...",
		Short: "Wait until resources are ready, meet a condition or are gone",
		Example: "leather wait curing/triage --for Ready --timeout 30s\n" +
			"leather wait agents --all --for condition=Synced=False",
		ValidArgsFunction: completeTarget(e),
		RunE: e.withClient(func(ctx context.Context, c *client.Client, args []string) error {
			want, err := parseGoal(until)
			if err != nil {
				return err
			}
			refs, err := selected(ctx, c, args, pick.selector, pick.all)
			if err != nil {
				return err
			}
			w := waiter{client: c, settings: e.settings, timeout: timeout}
			if err := w.await(ctx, refs, want, func(api.Object) bool { return false }); err != nil {
				return err
			}
			for _, ref := range refs {
				fmt.Fprintln(e.streams.Out, ref, "condition met")
			}
			return nil
		}),
	}
	pick.addFlags(cmd)
	cmd.Flags().StringVar(&until, "for", api.Ready, "The `GOAL`: Ready, condition=TYPE[=VALUE] or delete.")
	cmd.Flags().DurationVar(&timeout, "timeout", defaultWait, "How long to wait; 0 looks once.")
	return cmd
}

func parseGoal(text string) (goal, error) {
	if strings.EqualFold(text, "delete") {
		return func(ref api.Ref, obj api.Object) string {
			if obj == nil || obj.Head().UID == "" {
				return ""
			}
			return ref.String() + " still exists"
		}, nil
	}
	spelled := func(word string, words ...string) string {
		if i := slices.IndexFunc(words, func(w string) bool { return strings.EqualFold(w, word) }); i >= 0 {
			return words[i]
		}
		return ""
	}
	conditionType, value, _ := strings.Cut(strings.TrimPrefix(text, "condition="), "=")
	conditionType = spelled(conditionType, api.Ready, api.Synced, api.Degraded, api.Progressing)
	value = spelled(cmp.Or(value, "True"), "True", "False", "Unknown")
	if conditionType == "" || value == "" {
		return nil, usagef("--for %s: give delete, "+
			"or condition=Ready|Synced|Degraded|Progressing with an optional =True|False|Unknown", text)
	}
	return conditionIs(conditionType, value), nil
}

func conditionIs(conditionType, value string) goal {
	return func(ref api.Ref, obj api.Object) string {
		if obj == nil {
			return ref.String() + " does not exist"
		}
		status := obj.CommonStatus()
		switch c := status.Condition(conditionType); {
		case c != nil && string(c.Status) == value:
			return ""
		case c == nil && conditionType == api.Degraded && value == "False" && status.ObservedGeneration == obj.Head().Generation:
			return "" // Degraded is there only while it is true
		case c == nil && conditionType == api.Progressing && value == "True" && obj.Head().Kind == api.KindAgent && api.IsReady(obj):
			return "" // with no gate, there is nothing to wait for
		case c == nil:
			return fmt.Sprintf("%s has no condition %s", ref, conditionType)
		case conditionType == api.Ready && value == "True":
			return whyNotReady(obj)
		default:
			return fmt.Sprintf("%s has %s=%s: %s", ref, c.Type, c.Status, c.Message)
		}
	}
}

// readyOrSuspended is the goal of an apply: what was applied is what runs. An Eval that gates nothing only has to report.
func readyOrSuspended(ref api.Ref, obj api.Object) string {
	if obj != nil && api.IsSuspended(obj) {
		return ""
	}
	switch obj := obj.(type) {
	case *api.Eval:
		if !obj.Spec.Gate && refused(obj) {
			return ""
		}
	case *api.Agent:
		if c := obj.Status.Condition(api.Progressing); c != nil && c.Status != metav1.ConditionTrue {
			return fmt.Sprintf("%s has not rolled out: %s: %s", ref, c.Reason, c.Message)
		}
	}
	return conditionIs(api.Ready, "True")(ref, obj)
}

// refused reports whether a verdict stands against obj, which waiting does not change.
func refused(obj api.Object) bool {
	return obj != nil && slices.ContainsFunc(obj.CommonStatus().Conditions, func(c api.Condition) bool {
		return api.IsRefusal(c.Reason)
	})
}

var errMet = errors.New("the goal is met")

// waiter waits until resources meet a goal.
type waiter struct {
	client   *client.Client
	settings *config.Settings
	timeout  time.Duration
}

// awaitApplied gives up at a verdict. Agents go first, as the rest may be waiting for theirs.
func (w waiter) awaitApplied(ctx context.Context, refs []api.Ref) error {
	isAgent := func(ref api.Ref) bool { return ref.Kind == api.KindAgent }
	agents := slices.DeleteFunc(slices.Clone(refs), func(ref api.Ref) bool { return !isAgent(ref) })
	others := slices.DeleteFunc(slices.Clone(refs), isAgent)
	return w.await(ctx, append(agents, others...), readyOrSuspended, refused)
}

// await returns once each resource has met the goal, or giveUp is true of one. At the timeout, it says why each of
// the others has not.
func (w waiter) await(ctx context.Context, refs []api.Ref, want goal, giveUp func(api.Object) bool) error {
	c, timeout := w.client, w.timeout
	waiting, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	refs, err := dropMet(ctx, c, refs, want)
	if err != nil {
		return err
	}
	var unmet []string
	for _, ref := range refs {
		q := client.Named(ref)
		if q.Kind.Record {
			return usagef("%s is a record and has no conditions; leather logs -f waits for a run", ref)
		}
		list, err := c.List(ctx, q)
		if err != nil {
			return err
		}
		why := want(ref, nil)
		for _, obj := range list.Items {
			why = want(ref, obj.(api.Object))
			if why != "" && giveUp(obj.(api.Object)) {
				return errors.New(why)
			}
		}
		if why == "" {
			continue
		}
		if c.Offline() {
			return noServer(w.settings)
		}
		err = c.Watch(waiting, q, list.Version, func(eventType string, named api.Named) error {
			obj := named.(api.Object)
			if eventType == wire.Deleted {
				obj = nil
			}
			why = want(ref, obj)
			if why == "" {
				return errMet
			}
			if giveUp(obj) {
				return errors.New(why)
			}
			return nil
		})
		if errors.Is(err, errMet) {
			continue
		}
		if waiting.Err() == nil {
			return err
		}
		unmet = append(unmet, why)
	}
	if len(unmet) > 0 {
		return fmt.Errorf("timed out after %s: %s", timeout, strings.Join(unmet, "\n"))
	}
	return nil
}

// manyRefs is the count from which one list of their kind is quicker than a request for each.
const manyRefs = 20

// dropMet leaves out, of the kinds that many refs name, the resources that meet the goal already.
func dropMet(ctx context.Context, c *client.Client, refs []api.Ref, want goal) ([]api.Ref, error) {
	counts, met := map[string]int{}, map[api.Ref]bool{}
	for _, ref := range refs {
		counts[ref.Kind]++
	}
	for name, n := range counts {
		kind := api.FindKind(name)
		if n < manyRefs || kind.Record {
			continue
		}
		list, err := c.List(ctx, client.Query{Kind: kind})
		if err != nil {
			return nil, err
		}
		for _, obj := range list.Items {
			met[obj.Ref()] = want(obj.Ref(), obj.(api.Object)) == ""
		}
	}
	return slices.DeleteFunc(slices.Clone(refs), func(ref api.Ref) bool { return met[ref] }), nil
}
