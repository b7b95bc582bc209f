package work

import (
	"context"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/models"
	"leather/internal/agent/tools"
	"leather/internal/work/cluster"
	"leather/internal/work/telemetry/tracing"
	"leather/store"
)

// attempt is one try at a run, from its lease to its settlement.
type attempt struct {
	*Engine
	job     *Job
	items   []*store.Item
	run     *api.Run
	recipe  Recipe
	resumed bool
	// term holds the lease. It is nil for a command's run, and a subagent has its root's.
	term *cluster.Term
	// inputs are those that were read along with the lease.
	inputs []agent.Input
	// cancellationsSeen is the engine's count from before the lease.
	cancellationsSeen int64
	// asks is the approval that parks the run.
	asks *api.Approval
	// stalled is set once the store has held the run up, so that a timeout is not the run's fault.
	stalled bool
	// serving is the Model that took the latest call.
	serving string
	// stop ends the attempt's context.
	stop context.CancelCauseFunc
	// announced is the feed event that the run's own events belong to.
	announced int64
	// deliveries are those that the outcome put in the outbox.
	deliveries []string
	// ownOutbox keeps a command's deliveries from the server for a while.
	ownOutbox bool
	// span is nil unless runs are traced.
	span *tracing.Span
	kin
}

// carryOut runs the attempt and stores its outcome.
func (a *attempt) carryOut() {
	leased, unbind := a.term.Bind(a.runCtx)
	defer unbind()
	ctx, release := a.track(leased)
	defer release()
	a.announce()
	a.tell()
	report := Report{Run: a.run, Definition: a.recipe.Definition, Started: time.Now()}
	report.Result, report.Err = a.execute(ctx, func(req *agent.Request) {
		req.Model = a.line(models.Caller{Priority: a.job.priority, Queue: a.job.owner.String()})
		req.Guards.Approve, req.History.LeaveLast = a.approve, true
	})
	report.Elapsed = time.Since(report.Started)
	counts := a.settle(ctx, leased, &report)
	a.tell()
	a.quota.release(counts)
}

// track makes the run cancellable by its id.
func (a *attempt) track(parent context.Context) (ctx context.Context, release func()) {
	ctx, a.stop = context.WithCancelCause(parent)
	// Not keyed by the id itself: a run can be taken up again before this attempt has returned.
	key := new(a.run.Name)
	a.mu.Lock()
	a.inFlight[key] = a.stop
	a.mu.Unlock()
	// A cancellation since the lease has found nothing in flight.
	if len(a.items) == 0 || a.cancellations.Load() != a.cancellationsSeen {
		a.stopIfCancelled(ctx, a.run.Name, a.stop)
	}
	return ctx, func() {
		a.stop(nil)
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.inFlight, key)
	}
}

// tell lets the controllers know that counters, and perhaps budgets, have moved.
func (a *attempt) tell() {
	a.Counted(a.job.owner)
	a.Charged(a.root().run.Agent, a.run.Model)
}

func (a *attempt) execute(ctx context.Context, adjust func(*agent.Request)) (result agent.Result, err error) {
	ctx, meter := a.measure(ctx)
	defer func() { meter.end(ctx, err) }()
	defer func() {
		if p := recover(); p != nil {
			a.Log.Error("run panicked", "run", a.run.Name, "panic", p, "stack", string(debug.Stack()))
			err = fmt.Errorf("the run panicked: %v; this is a bug in leather, and the log has the stack", p)
		}
	}()
	req, err := request(a.Store.Read(context.WithoutCancel(ctx)), a.run, a.recipe, a.resumed, a.inputs...)
	if err != nil {
		return result, outage(err)
	}
	if term := a.root().term; term != nil && a.Node.Shared() {
		req.Guards.Confirm = func() error { return term.Confirm(ctx) }
	}
	req.Definition = a.pinned(ctx, req.Definition)
	req.Timeout = a.job.timeout
	req.History.Journal = newJournal(ctx, a, req.History.Past)
	req.Observer = agent.Observer{OnEvent: a.observe, OnHook: a.hookEnded}
	adjust(&req)
	meter.attach(&req)
	return a.runFamily(tools.WithAgent(ctx, req.Definition.Name), req)
}

// hookEnv is the environment without leather's own secrets, but for those that a hook names:
// one that signs a request to a webhook has no other way to ask for the secret.
func (e *Engine) hookEnv(h api.Hooks) []string {
	withheld := tools.Withheld(e.Catalog)
	if e.SecretVariables != nil {
		withheld = append(withheld, e.SecretVariables()...)
	}
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		named := name != tools.StoreVariable && strings.Contains(h.PreRun+" "+h.PostSuccess+" "+h.PostError, name)
		return slices.Contains(withheld, name) && !named
	})
}

// approve answers from the recorded decision, and parks the run if there is none.
func (a *attempt) approve(ctx context.Context, call agent.Call) (agent.Decision, error) {
	asks := a.approvalOf(call)
	found, err := a.Store.Read(ctx).Approvals(store.ApprovalFilter{Run: asks.Run, Call: asks.Call})
	if err != nil {
		return agent.Decision{}, outage(err)
	}
	if len(found) == 0 {
		a.asks = asks
		return agent.Decision{}, agent.ErrParked
	}
	return agent.Decision{Approved: found[0].State == api.ApprovalApproved, Reason: found[0].Reason}, nil
}

// approvalOf files a subagent's call under the root, which is the run that the decision lets go on.
func (a *attempt) approvalOf(call agent.Call) *api.Approval {
	if a.parent != nil {
		call.Key = a.run.Subagent.ID + "/" + call.Key
	}
	return &api.Approval{
		Run: a.root().run.Name, Call: call.Key, Agent: a.run.Agent, Tool: call.Tool,
		Arguments: call.Arguments, ExpiresAt: a.Store.Now().Add(call.Timeout),
	}
}

// followCancellations ends the runs in flight that the store says are cancelled.
func (e *Engine) followCancellations(ctx context.Context) {
	changed, stop := e.Store.Watch(store.Cancellations)
	defer stop()
	for {
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
		e.cancellations.Add(1)
		e.mu.Lock()
		inFlight := maps.Clone(e.inFlight)
		e.mu.Unlock()
		for id, cancel := range inFlight {
			e.stopIfCancelled(ctx, *id, cancel)
		}
	}
}

func (e *Engine) stopIfCancelled(ctx context.Context, id string, stop context.CancelCauseFunc) {
	if run, err := e.Store.Read(ctx).Run(id); err == nil && run.Phase == api.Cancelled {
		stop(errCancelled)
	}
}
