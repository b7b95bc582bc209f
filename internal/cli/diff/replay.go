package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	k8sfields "k8s.io/apimachinery/pkg/fields"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/eval"
	"leather/internal/agent/tools"
	"leather/internal/serve/client"
)

// Replayer is what it takes to run the changed agents again.
type Replayer struct {
	Client *client.Client
	// Catalog is [Report.After] as this machine can use it.
	Catalog api.Catalog
	// Harness returns one that reaches the Models of a definition.
	Harness func(*agent.Definition) (eval.Harness, error)
	// Starting is told of each run before it is tried.
	Starting func(run *api.Run)
}

// replay is one past run beside what the new definition makes of its input.
type replay struct {
	agent api.Ref
	// run is nil if the agent has none. skipped is why there is no comparison.
	run      *api.Run
	skipped  string
	input    string
	old, new outcome
}

type outcome struct {
	answer string
	calls  []string
	tokens int64
}

// Replay runs each changed agent on its last n inputs, with its tools answered from their journals.
func (r *Report) Replay(ctx context.Context, n int, with Replayer) error {
	for _, ref := range r.onEitherSide(api.KindAgent) {
		runs, changed, err := r.lastRuns(ctx, with.Client, ref, n)
		if err != nil {
			return fmt.Errorf("list the runs of %s: %w", ref, err)
		}
		if changed && len(runs) == 0 {
			r.replays = append(r.replays, replay{agent: ref, skipped: "it has no finished run"})
		}
		for _, run := range runs {
			with.Starting(run)
			done, err := r.replayRun(ctx, with, ref, run)
			if err != nil {
				return fmt.Errorf("replay %s: %w", run.Ref(), err)
			}
			r.replays = append(r.replays, done)
		}
	}
	return nil
}

// changesRequests reports whether a runner will put something else to a model.
func changesRequests(was, now *runner) bool {
	if now == nil || now.def == nil {
		return false
	}
	if was == nil || was.def == nil {
		return true
	}
	a, b := *was.def, *now.def
	for _, d := range []*agent.Definition{&a, &b} {
		d.Schedule, d.TimeZone, d.Hooks, d.Cache = "", "", api.Hooks{}, api.Cache{}
	}
	return !same(a, b)
}

// lastRuns returns the newest finished runs that the change would have reached:
// all the agent's, or else those of the curings and lifecycles that change for it.
func (r *Report) lastRuns(ctx context.Context, c *client.Client, ref api.Ref, n int) (runs []*api.Run, changed bool, err error) {
	var picks []k8sfields.Set
	for owner, now := range r.after.runners {
		was := r.before.runners[owner]
		switch {
		case now.agent != ref.Name || !changesRequests(was, now):
		case owner == ref:
			picks = append(picks, k8sfields.Set{"agent": ref.Name})
		case was != nil:
			picks = append(picks, k8sfields.Set{"owner.kind": owner.Kind, "owner.name": owner.Name})
		}
	}
	for _, pick := range picks {
		for _, phase := range []api.Phase{api.Succeeded, api.Failed} {
			pick["phase"] = string(phase)
			found, err := c.List(ctx, client.Query{
				Kind: api.FindKind(api.KindRun), Fields: k8sfields.SelectorFromSet(pick).String(), Limit: n,
			})
			if err != nil {
				return nil, false, err
			}
			for _, item := range found.Items {
				if run := item.(*api.Run); run.Agent != "" { // One from a time when its owner had steps is no agent's.
					runs = append(runs, run)
				}
			}
		}
	}
	slices.SortFunc(runs, func(a, b *api.Run) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp), cmp.Compare(b.Name, a.Name))
	})
	runs = slices.CompactFunc(runs, func(a, b *api.Run) bool { return a.Name == b.Name })
	return runs[:min(n, len(runs))], len(picks) > 0, nil
}

func (r *Report) replayRun(ctx context.Context, with Replayer, ref api.Ref, run *api.Run) (replay, error) {
	done := replay{agent: ref, run: run}
	given, err := with.Client.Given(ctx, run.Name)
	if client.IsNotFound(err) {
		done.skipped = err.Error()
		return done, nil
	} else if err != nil {
		return done, err
	}
	past := &eval.Journal{Known: listedTools(r.before.Set)}
	if err := with.Client.Journal(ctx, run.Name, false, past.Add); err != nil {
		return done, err
	}
	var job *api.Lifecycle
	if owner := r.after.runners[run.Owner]; owner != nil && owner.agent == ref.Name {
		job = owner.job
	}
	a := api.Lookup[*api.Agent](with.Catalog, ref.Kind, ref.Name)
	def, err := agent.Resolver{Catalog: with.Catalog, Defaults: r.after.defaults}.Resolve(a, job)
	if why, ok := errors.AsType[*tools.Unavailable](err); ok {
		done.skipped = why.Message
		return done, nil
	} else if err != nil {
		return done, err
	}
	harness, err := with.Harness(def)
	if err != nil {
		return done, err
	}
	req := given.Task()
	done.input = inputOf(req)
	done.old = outcome{answer: past.Answer(req.Definition), calls: past.Calls(), tokens: run.Usage.Total()}
	if run.Phase == api.Failed {
		done.old.answer = "FAILED: " + run.Error
	}
	req.Definition = def
	out, err := harness.TryAgain(ctx, req, past)
	done.new = outcome{answer: out.Answer, tokens: out.Usage.Total()}
	if out.Failure != nil {
		done.new.answer = "FAILED: " + out.Failure.Error()
	}
	for _, call := range out.Calls {
		shown := eval.ShowCall(call.Name, []byte(call.Args))
		if slices.Contains(past.Unanswered, shown) {
			shown += " (not in the journal)"
		}
		done.new.calls = append(done.new.calls, shown)
	}
	return done, err
}

func inputOf(req agent.Task) string {
	parts := []string{req.Message}
	for _, in := range req.Inputs {
		parts = append(parts, string(in.Content[:min(len(in.Content), 4*maxInputRunes)]))
	}
	if len(req.Vars) > 0 {
		parts = append(parts, string(encode(req.Vars)))
	}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}
