package work

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"leather/api"
	"leather/internal/agent/models"
	"leather/internal/base/memory"
	"leather/internal/base/task"
	"leather/internal/work/cluster"
	"leather/internal/work/step"
	"leather/store"
)

// Consumers keeps a consumer for each Curing and Lifecycle, and owns the runs that they start.
type Consumers struct {
	runner *runner
	limits *limits
	node   *cluster.Node
	models *models.Pool
	tasks  *task.Group

	// runCtx is the context of all runs, which interrupt ends.
	runCtx    context.Context
	interrupt context.CancelCauseFunc
	runs      sync.WaitGroup
	stopping  atomic.Bool

	mu      sync.Mutex
	byOwner map[api.Ref]*consumer
}

func newConsumers(r *runner, l *limits, node *cluster.Node, pool *models.Pool, tasks *task.Group) *Consumers {
	cs := &Consumers{runner: r, limits: l, node: node, models: pool, tasks: tasks, byOwner: map[api.Ref]*consumer{}}
	cs.runCtx, cs.interrupt = context.WithCancelCause(context.Background())
	return cs
}

// Ensure keeps one consumer on the job's queues. Runs in flight keep the job that they began with.
func (cs *Consumers) Ensure(job *Job) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	old := cs.byOwner[job.owner]
	if old != nil && old.job.Load().want.Selector == job.want.Selector {
		old.job.Store(job)
		old.poke()
		return
	}
	if old != nil {
		old.job.Store(nil)
	}
	c := cs.newConsumer()
	c.job.Store(job)
	cs.byOwner[job.owner] = c
	cs.tasks.Ensure("consume "+job.owner.String(), fmt.Sprint(job.want.Selector), c.loop)
}

func (cs *Consumers) newConsumer() *consumer {
	r := cs.runner
	return &consumer{
		store: r.store, log: r.settler.log, limits: cs.limits, counted: r.budgets.Counted, start: cs.start, stopping: &cs.stopping,
		claimer: claimer{node: cs.node, models: cs.models, budgets: r.budgets, inFlight: r.inFlight},
		sweeper: sweeper{store: r.store, catalog: r.catalog, settler: r.settler},
		poked:   make(chan struct{}, 1),
	}
}

// Drain stops taking work for a Curing or Lifecycle. Its runs in flight end by themselves.
func (cs *Consumers) Drain(owner api.Ref) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if c := cs.byOwner[owner]; c != nil {
		c.job.Store(nil)
		delete(cs.byOwner, owner)
		cs.tasks.Stop("consume " + owner.String())
	}
}

// start makes an attempt at a leased run in the background, and calls done once its outcome is stored.
func (cs *Consumers) start(c *claim, lease *store.Lease, done func()) {
	cs.runs.Go(func() {
		defer done()
		memory.GrowStack()
		if cs.runner.attempt(cs.runCtx, c, lease) {
			cs.limits.jobs.complete()
		} else {
			cs.limits.jobs.cancel(1)
		}
		cs.limits.release(c.job, 1)
	})
}

// awaitRuns waits for the runs in flight, and interrupts those that are still going when ctx ends.
func (cs *Consumers) awaitRuns(ctx context.Context) {
	stop := context.AfterFunc(ctx, func() { cs.interrupt(step.ErrStopping) })
	defer stop()
	cs.runs.Wait()
	cs.interrupt(step.ErrStopping)
}
