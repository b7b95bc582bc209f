package work

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"leather/api"
	"leather/internal/work/cluster"
	"leather/store"
)

// consumer takes the items of one Curing or Lifecycle. The runs that it starts belong to the engine and outlive it.
type consumer struct {
	*Engine
	// job is nil once the consumer is drained.
	job   atomic.Pointer[Job]
	poked chan struct{}
	// running lets a full consumer skip asking the store.
	running atomic.Int32
	sweeper sweeper
	// grouped is the Want by which the items that wait have been grouped.
	grouped store.Want
	// heldBy is the spent budget that the last claim met, if any.
	heldBy api.Ref
}

// Consume keeps one consumer on the job's queues. Runs in flight keep the job that they began with.
func (e *Engine) Consume(job *Job) {
	e.mu.Lock()
	defer e.mu.Unlock()
	c := e.consumers[job.owner]
	if c != nil && c.job.Load().want.Selector == job.want.Selector {
		c.job.Store(job)
		c.poke()
		return
	}
	if c != nil {
		c.job.Store(nil)
	}
	c = &consumer{Engine: e, poked: make(chan struct{}, 1)}
	c.job.Store(job)
	e.consumers[job.owner] = c
	e.tasks.Ensure("consume "+job.owner.String(), fmt.Sprint(job.want.Selector), c.loop)
}

// Drain stops taking work for a Curing or Lifecycle. Its runs in flight end by themselves.
func (e *Engine) Drain(owner api.Ref) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if c := e.consumers[owner]; c != nil {
		c.job.Store(nil)
		delete(e.consumers, owner)
		e.tasks.Stop("consume " + owner.String())
	}
}

func (c *consumer) poke() {
	select {
	case c.poked <- struct{}{}:
	default:
	}
}

func (c *consumer) loop(ctx context.Context) {
	job := c.job.Load()
	if job == nil {
		return
	}
	changed, stop := c.Store.Watch(job.want.Topic())
	defer stop()
	offer, unfollow := c.Store.Follow(job.want.Topic())
	defer unfollow()
	for failures := 0; job != nil && ctx.Err() == nil; job = c.job.Load() {
		due, err := c.take(ctx, job)
		if err == nil {
			failures = 0
		} else if ctx.Err() == nil {
			if failures++; failures%60 == 1 && !errors.Is(err, cluster.ErrLost) {
				c.Log.Error("cannot take work; trying again", "resource", job.owner.String(), "error", err)
			}
			due = c.Store.Now().Add(storeRetry)
		}
		c.await(ctx, job, changed, offer, due)
	}
}

// await returns when it is time to look at the queues again. Meanwhile, a commit that changes them may lease their items too.
func (c *consumer) await(ctx context.Context, job *Job, changed <-chan struct{}, offer chan<- *store.Write, due time.Time) {
	if job.mode != hides || c.seats != nil {
		offer = nil // a seat comes first
	}
	cl := &claim{consumer: c, job: job, term: c.Node.Term()}
	write := store.NewWrite(ctx, func(tx *store.Tx) error { return cl.lease(tx, job.want.Concurrency) })
	select {
	case offer <- write:
		if c.resolve(write.Wait()) != nil {
			cl.abandon() // the next look tells of a fault that lasts
			return
		}
		for _, a := range cl.attempts {
			// The run whose place it takes has ended in the same commit, and is reported first.
			for int(c.running.Load()) >= job.want.Concurrency && ctx.Err() == nil {
				select {
				case <-c.poked:
				case <-ctx.Done():
				}
			}
			c.launch(a)
		}
	case <-changed:
		c.Counted(job.owner)
	case <-c.poked:
	case <-c.at(due):
	case <-ctx.Done():
	}
	// The look that follows answers both signals. A poke moves no counter: the pass that updates them pokes.
	select {
	case <-c.poked:
	default:
	}
	select {
	case <-changed:
		c.Counted(job.owner)
	default:
	}
}

// take starts every run that can start now, and returns when to look again unprompted.
func (c *consumer) take(ctx context.Context, job *Job) (due time.Time, err error) {
	if err := c.regroup(ctx, job); err != nil {
		return due, err
	}
	sweepAt, err := c.sweep(ctx, job)
	if err != nil {
		return due, err
	}
	for more := true; more && ctx.Err() == nil; {
		room := job.want.Concurrency - int(c.running.Load())
		if room <= 0 {
			break
		}
		if room = c.seat(ctx, job, room); room == 0 {
			break
		}
		cl := &claim{consumer: c, job: job, term: c.Node.Term()}
		if err := c.resolve(c.Store.Update(ctx, func(tx *store.Tx) error { return cl.lease(tx, room) })); err != nil {
			c.unseat(job, room)
			cl.abandon()
			return due, err
		}
		c.unseat(job, room-len(cl.attempts))
		for _, a := range cl.attempts {
			c.launch(a)
		}
		due, more = cl.due, cl.more
	}
	return earliest(due, sweepAt), nil
}

// regroup puts back the items that a fan-in has set aside under another spec.
func (c *consumer) regroup(ctx context.Context, job *Job) error {
	if c.grouped == job.want {
		return nil
	}
	err := c.Store.Update(ctx, func(tx *store.Tx) error { return tx.Regroup(job.want.Selector) })
	if err != nil {
		return err
	}
	c.grouped = job.want
	return nil
}

func (c *consumer) launch(a *attempt) {
	c.running.Add(1)
	c.runs.Go(func() {
		a.carryOut()
		c.unseat(a.job, 1)
		c.running.Add(-1)
		c.poke()
	})
}
