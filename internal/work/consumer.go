package work

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"leather/api"
	"leather/internal/work/clock"
	"leather/internal/work/cluster"
	"leather/internal/work/retry"
	"leather/store"
)

// consumer takes the items of one Curing or Lifecycle. The runs that it starts outlive it.
type consumer struct {
	store    *store.Store
	log      *slog.Logger
	limits   *limits
	claimer  claimer
	sweeper  sweeper
	counted  func(api.Ref)
	start    func(c *claim, lease *store.Lease, done func())
	stopping *atomic.Bool

	// job is nil once the consumer is drained.
	job   atomic.Pointer[Job]
	poked chan struct{}
	// running lets a full consumer skip asking the store.
	running atomic.Int32
	// grouped is the Want by which the items that wait have been grouped.
	grouped store.Want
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
	changed, stop := c.store.Watch(job.want.Topic())
	defer stop()
	offer, unfollow := c.store.Follow(job.want.Topic())
	defer unfollow()
	for failures := 0; job != nil && ctx.Err() == nil; job = c.job.Load() {
		due, err := c.take(ctx, job)
		if err == nil {
			failures = 0
		} else if ctx.Err() == nil {
			if failures%retry.LogEvery == 0 && !errors.Is(err, cluster.ErrLost) && !errors.Is(err, errEdited) {
				c.log.Error("cannot take work; trying again", "resource", job.owner.String(), "error", err)
			}
			failures++
			due = c.store.Now().Add(retry.StorePause)
		}
		c.await(ctx, job, changed, offer, due)
	}
}

// take starts every run that can start now, and returns when to look again unprompted.
func (c *consumer) take(ctx context.Context, job *Job) (due time.Time, err error) {
	if err := c.regroup(ctx, job); err != nil {
		return due, err
	}
	if err := c.sweeper.giveUpOnUnkeyed(ctx, job); err != nil {
		return due, err
	}
	sweepAt, err := c.sweeper.sweep(ctx, job)
	if err != nil {
		return due, err
	}
	for more := true; more && ctx.Err() == nil; {
		room := job.want.Concurrency - int(c.running.Load())
		if room <= 0 {
			break
		}
		due, more, err = c.claimUpTo(ctx, job, room)
		if err != nil {
			return due, err
		}
	}
	return clock.Earliest(due, sweepAt), nil
}

// claimUpTo makes one claim within the limits, and starts its runs.
func (c *consumer) claimUpTo(ctx context.Context, job *Job, room int) (due time.Time, more bool, err error) {
	slots := c.limits.acquire(ctx, job, room)
	reserved := c.limits.jobs.reserve(slots)
	started := 0
	defer func() {
		c.limits.release(job, slots-started)
		c.limits.jobs.cancel(reserved - started)
	}()
	if reserved == 0 {
		return c.store.Now().Add(recheckPause), false, nil
	}
	claim := c.newClaim(job, reserved)
	err = c.store.Claim(claim.fenced(ctx), claim.request(), &claim.result)
	if err := c.resolve(err); err != nil {
		return due, false, err
	}
	started = len(claim.result.Leases)
	for _, lease := range claim.result.Leases {
		c.launch(claim, lease)
	}
	return clock.Earliest(claim.result.Due, claim.recheck), claim.result.More, nil
}

func (c *consumer) newClaim(job *Job, limit int) *claim {
	return c.claimer.newClaim(job, limit, func() bool { return c.job.Load() == job })
}

// await returns when it is time to look at the queues again. Meanwhile, a commit that changes them may lease their items too.
func (c *consumer) await(ctx context.Context, job *Job, changed <-chan struct{}, offer chan<- *store.Write, due time.Time) {
	if c.limits.apply(job) {
		offer = nil // A slot has to be acquired before the claim.
	}
	claim := c.newClaim(job, job.want.Concurrency)
	write := store.OfferClaim(claim.fenced(ctx), claim.request(), &claim.result)
	select {
	case offer <- write:
		if err := c.resolve(write.Wait()); err != nil {
			return // The next look tells of a fault that lasts.
		}
		for _, lease := range claim.result.Leases {
			c.awaitRoom(ctx, job)
			c.launch(claim, lease)
		}
	case <-changed:
		c.counted(job.owner)
	case <-c.poked:
	case <-clock.At(due, c.store.Now()):
	case <-ctx.Done():
	}
	// The look that follows answers both signals. A poke moves no counter, as the pass that updates them pokes.
	select {
	case <-c.poked:
	default:
	}
	select {
	case <-changed:
		c.counted(job.owner)
	default:
	}
}

// awaitRoom lets a run that has ended in the same commit be reported before the one that takes its place.
func (c *consumer) awaitRoom(ctx context.Context, job *Job) {
	for int(c.running.Load()) >= job.want.Concurrency && ctx.Err() == nil {
		select {
		case <-c.poked:
		case <-ctx.Done():
		}
	}
}

// resolve waits until the outcome of a claim is known, if err leaves it in doubt.
// Nobody takes back what a living node has leased.
func (c *consumer) resolve(err error) error {
	for errors.Is(err, store.ErrCommitUnknown) && !c.stopping.Load() {
		time.Sleep(retry.StorePause)
		err = c.store.Resolve(context.Background(), err)
	}
	return err
}

// regroup puts back the items that a fan-in or flow control has set aside under another spec.
func (c *consumer) regroup(ctx context.Context, job *Job) error {
	if c.grouped == job.want {
		return nil
	}
	if err := c.store.Regroup(ctx, job.want); err != nil {
		return err
	}
	c.grouped = job.want
	return nil
}

func (c *consumer) launch(claim *claim, lease *store.Lease) {
	c.running.Add(1)
	c.start(claim, lease, func() {
		c.running.Add(-1)
		c.poke()
	})
}
