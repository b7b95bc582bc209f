// Package work is what the controllers keep running: consumers, schedules,
// pollers, the outbox and housekeeping.
//
// Every background run takes one path. consumer.go waits for items, claim.go
// leases them to a run, attempt.go calls the agent, and settle.go stores the
// outcome in one transaction. child.go runs its subagents within the attempt.
package work

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/models"
	"leather/internal/agent/tools"
	"leather/internal/base/secret"
	"leather/internal/spec/config"
	"leather/internal/work/cluster"
	"leather/internal/work/telemetry/feed"
	"leather/internal/work/telemetry/metrics"
	"leather/internal/work/telemetry/tracing"
	"leather/llm"
	"leather/store"
)

// storeRetry is the pause after the store has refused a write, as on a full disk.
const storeRetry = time.Second

var (
	errStopping  = errors.New("the server stopped during the run")
	errCancelled = errors.New("cancelled")
)

// Options are what an [Engine] needs. The functions may be nil, and must not block.
type Options struct {
	Store   *store.Store
	Catalog api.Catalog
	Models  *models.Pool
	Tools   *tools.Registry
	Secrets *secret.Resolver
	Log     *slog.Logger
	Feed    *feed.Feed
	// Node is nil for a command, which leases nothing.
	Node *cluster.Node
	// Metrics and Tracer may be nil.
	Metrics *metrics.Metrics
	Tracer  *tracing.Tracer

	// CacheDir holds the response cache, and ArtifactDir a classic JSON file of each artifact. Empty is none.
	CacheDir, ArtifactDir string
	// MaxScheduled bounds the Lifecycles' runs in flight.
	MaxScheduled int
	// MaxRuns bounds all runs in flight, subagents aside; 0 is no bound.
	MaxRuns int
	// MaxJobs ends the engine's work after so many firings and successful curing runs; 0 is never.
	MaxJobs int
	// Muted keeps runs from notifying.
	Muted bool

	// Subagents are the limits on each run's children.
	Subagents config.Subagents

	// SecretVariables returns those that settings are read from, which hooks do not inherit.
	SecretVariables func() []string
	// Counted is told of a resource whose counters have changed.
	Counted func(api.Ref)
	// Changed is told of a resource whose readiness may have changed.
	Changed func(api.Ref)
	// Watch is told what a run does, as it does it.
	Watch func(*api.Run, agent.Event)
	// Report is told of each attempt that succeeds or fails, once that is stored.
	Report func(Report)
}

// Report is the outcome of one attempt.
type Report struct {
	Run        *api.Run
	Definition *agent.Definition
	Result     agent.Result
	Err        error
	Started    time.Time
	Elapsed    time.Duration
	// DeadLetter is the queue that its items were moved to, if they were.
	DeadLetter string
}

// Engine runs agents on what the store holds.
type Engine struct {
	Options
	// tasks take in work. runs and chores outlive them during a shutdown.
	tasks, chores *Tasks
	runCtx        context.Context
	cancelRuns    context.CancelCauseFunc
	runs          sync.WaitGroup
	// scheduled has a seat for each Lifecycle run in flight, and seats one for each run of any kind.
	scheduled, seats seats
	quota            quota
	// cancellations counts the times that the runs in flight were looked through for cancelled ones.
	cancellations atomic.Int64
	stopping      atomic.Bool
	clock         clock

	mu        sync.Mutex
	consumers map[api.Ref]*consumer
	inFlight  map[*string]context.CancelCauseFunc
	// started holds the Lifecycles that this process has scheduled, so that once means once.
	started map[string]bool
	polls   map[string]PollHealth
}

// New returns an engine that runs nothing yet.
func New(o Options) *Engine {
	if o.Node == nil {
		o.Node = cluster.Alone(cluster.Options{})
	}
	e := &Engine{
		Options: o, tasks: NewTasks(o.Log), chores: NewTasks(o.Log),
		scheduled: newSeats(max(o.MaxScheduled, 1)), seats: newSeats(o.MaxRuns),
		quota:     quota{limit: o.MaxJobs, spent: make(chan struct{})},
		consumers: map[api.Ref]*consumer{}, inFlight: map[*string]context.CancelCauseFunc{},
		started: map[string]bool{}, polls: map[string]PollHealth{},
	}
	e.runCtx, e.cancelRuns = context.WithCancelCause(context.Background())
	for _, hook := range []*func(api.Ref){&e.Counted, &e.Changed} {
		if *hook == nil {
			*hook = func(api.Ref) {}
		}
	}
	return e
}

// Start takes back what a dead process held, and begins the outbox and the
// housekeeping. The caller holds the store's lock.
func (e *Engine) Start(ctx context.Context, keep func() store.Retention) error {
	if !e.Node.Shared() { // else joining has done it
		var rescued int
		if err := e.Store.Update(ctx, func(tx *store.Tx) (err error) {
			rescued, err = tx.Rescue()
			return err
		}); err != nil {
			return err
		}
		if rescued > 0 {
			e.Log.Info("resuming interrupted work", "items", rescued)
		}
	}
	e.chores.Ensure("clock", "", e.followClock)
	e.chores.Ensure("verification", "", e.verify)
	e.chores.Ensure("outbox", "", e.dispatch)
	e.chores.Ensure("cancellations", "", e.followCancellations)
	e.chores.Ensure("approvals", "", e.expireApprovals)
	e.chores.Ensure("held", "", e.releaseHeld)
	e.chores.Ensure("retention", "", func(ctx context.Context) { e.retain(ctx, keep) })
	return nil
}

// nodeName is empty unless there may be other nodes.
func (e *Engine) nodeName() string {
	if !e.Node.Shared() {
		return ""
	}
	return e.Node.Name()
}

// Spent is closed once MaxJobs jobs are done.
func (e *Engine) Spent() <-chan struct{} { return e.quota.spent }

// Shutdown takes no more work and lets the runs in flight end. Those still
// going when ctx ends are left to resume from their journals. Deliveries that
// are due then get a last try.
func (e *Engine) Shutdown(ctx context.Context) {
	e.stopping.Store(true)
	e.tasks.Close()
	defer context.AfterFunc(ctx, func() { e.cancelRuns(errStopping) })()
	e.runs.Wait()
	e.cancelRuns(errStopping)
	e.awaitOutbox(context.WithoutCancel(ctx))
	e.chores.Close()
}

// persist repeats a write until the store takes it, ctx ends or the node has lost its lease. It tries once even if ctx has ended.
func (e *Engine) persist(ctx context.Context, what string, fn func(*store.Tx) error) error {
	return e.persistAfter(ctx, nil, what, fn)
}

// persistAfter is persist for a write that has already failed with err. One that may be stored is asked about, not repeated.
func (e *Engine) persistAfter(ctx context.Context, err error, what string, fn func(*store.Tx) error) error {
	for tries := 0; ; tries++ {
		if errors.Is(err, store.ErrUnsure) {
			err = e.Store.Resolve(context.WithoutCancel(ctx), err)
		} else {
			err = e.Store.Update(context.WithoutCancel(ctx), fn)
		}
		if err == nil || errors.Is(err, cluster.ErrLost) {
			return err
		}
		if tries%60 == 0 {
			e.Log.Error("cannot store "+what+"; trying again", "error", err)
		}
		if !sleep(ctx, storeRetry) {
			return err
		}
	}
}

// resolve waits until the outcome of a claim is known, if err leaves it in doubt: nobody takes back what a living node has leased.
func (e *Engine) resolve(err error) error {
	for errors.Is(err, store.ErrUnsure) && !e.stopping.Load() {
		time.Sleep(storeRetry)
		err = e.Store.Resolve(context.Background(), err)
	}
	return err
}

// outage makes a run wait for a database that is away, as it does for a model.
func outage(err error) error {
	if errors.Is(err, store.ErrAway) {
		return &llm.OutageError{Reason: llm.Unreachable, Err: err}
	}
	return err
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-ctx.Done():
		return false
	}
}

// longestSleep bounds a wait for a time of day, since timers stand still while a machine is suspended.
const longestSleep = time.Minute

// at fires by t on the store's clock, which all nodes go by. For the zero time it never does.
func (e *Engine) at(t time.Time) <-chan time.Time {
	if t.IsZero() {
		return nil
	}
	return time.After(min(t.Sub(e.Store.Now()), longestSleep))
}

// earliest returns the earlier of two times, where the zero time is never.
func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// backoff doubles from a second with each failure, up to a ceiling.
func backoff(failures int, ceiling time.Duration) time.Duration {
	return min(time.Second<<min(max(failures-1, 0), 20), ceiling)
}
