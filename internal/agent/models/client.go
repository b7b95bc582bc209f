package models

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"leather/internal/base/backoff"
	"leather/llm"
)

// Client makes one caller's calls to one Model. It holds no slot between calls.
type Client struct {
	// Before, if set, is told which Model is about to take a call, once the call
	// has its slot. Its error is returned as it is, and the call is not made.
	Before func(model string) error
	// ProbeOnTimeout makes a call that ends with [llm.ErrTimedOut] wait for a probe, and
	// return an outage if that fails too. It starts as true unless a person is waiting.
	ProbeOnTimeout bool

	pool   *Pool
	model  string
	caller Caller
	// guessed says that a refusal in unknown words has been taken for an overflow, which is tried only once.
	guessed atomic.Bool
}

// Client returns a client to a Model, which need not exist yet.
func (p *Pool) Client(model string, caller Caller) *Client {
	return &Client{ProbeOnTimeout: !caller.Interactive, pool: p, model: model, caller: caller}
}

// call is one request on its way through a client.
type call struct {
	client  *Client
	pool    *Pool
	req     llm.Request
	waiting func() (resume func())

	// failed holds the Models that this call has given up on, although no breaker is open.
	failed map[string]*llm.OutageError
	// failures counts, by Model, its failures after which a probe was answered.
	failures map[string]int
	// sharedOverflows counts its failures in a context that other calls may have filled.
	sharedOverflows int
	// tripped is the outage that began while the call was in flight, if the call may have caused it.
	tripped *llm.OutageError
}

// slot is the right to make one call.
type slot struct {
	deployment *deployment
	waiter     *waiter
	// request is the call's, as this deployment is to get it.
	request   llm.Request
	idleLimit time.Duration
	// releaseShared is set once it has the slot of [Options.AcquireShared].
	releaseShared func()
}

// Complete makes a call once a slot is free. It calls waiting, if not nil,
// before each wait that is not the model's own work, and resume after it.
//
// Its own error is an [llm.OutageError] only when neither the Model nor a fallback
// takes the call, so the work can wait without spending an attempt.
func (cl *Client) Complete(ctx context.Context, req llm.Request, waiting func() (resume func())) (*llm.Reply, error) {
	if waiting == nil {
		waiting = noPause
	}
	c := &call{
		client: cl, pool: cl.pool, req: req, waiting: waiting, failed: map[string]*llm.OutageError{},
		failures: map[string]int{},
	}
	for {
		s, err := c.acquire(ctx)
		if err != nil {
			return nil, c.countTrip(err)
		}
		reply, err := c.attempt(ctx, s)
		next, ok := errors.AsType[retryCall](err)
		if !ok {
			return reply, c.countTrip(err)
		}
		if next.after > 0 {
			resume := waiting()
			_ = backoff.Sleep(ctx, next.after) // acquire reports the end of ctx.
			resume()
		}
	}
}

// acquire waits for a slot on whichever Model serves the client.
func (c *call) acquire(ctx context.Context) (*slot, error) {
	p := c.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	for ctx.Err() == nil {
		d, outage := p.routeForWork(c.client.model, c.req.Model, c.failed)
		if d == nil {
			return nil, outage
		}
		p.awaitCapabilities(ctx, d, c.waiting)
		if d.down != nil || d.retired() {
			continue
		}
		// Some servers drop the tools without a word, and the model then makes up its answer.
		if len(c.req.Tools) > 0 && d.info.capabilities().RefusesTools() {
			return nil, takesNoTools(d)
		}
		req, err := c.requestFor(d)
		if blind, ok := errors.AsType[*llm.BlindError](err); ok && d.model.name != c.client.model {
			c.failed[d.model.name] = &llm.OutageError{Reason: llm.Failing, Err: fmt.Errorf("model %q cannot see", blind.Model)}
			continue
		}
		if err != nil {
			return nil, err
		}
		w := c.waiterAt(d)
		d.model.queue.enqueue(w)
		if !w.granted {
			p.mu.Unlock()
			await(ctx, w.done, c.waiting)
			p.mu.Lock()
		}
		if w.granted && ctx.Err() == nil && d.down == nil && !d.retired() && !d.info.exceedsMemory(req) {
			return &slot{deployment: d, waiter: w, request: req, idleLimit: d.model.idleLimit()}, nil
		}
		d.model.queue.remove(w)
	}
	return nil, ctx.Err()
}

func (c *call) waiterAt(d *deployment) *waiter {
	prompt := promptTokens(c.req)
	reply := replyTokens(c.req, d.info.capabilities().WindowInUse(0))
	return &waiter{
		caller: c.client.caller, modelID: d.id,
		tokens: prompt + reply, work: workTime(prompt, c.req.MaxTokens),
		exclusive: c.sharedOverflows >= maxSharedOverflows || c.pool.trips[c.client.caller.Run] >= suspectTrips,
	}
}

// attempt makes the call and gives up the slot. After a failure it keeps the
// slot until a probe has ended, so the probe stays within the Model's limit
// and no waiter is let in to fail in the same way.
func (c *call) attempt(ctx context.Context, s *slot) (*llm.Reply, error) {
	p, d := c.pool, s.deployment
	defer p.release(s)
	err := p.acquireShared(ctx, s, c.waiting)
	if err == nil && c.client.Before != nil {
		err = c.client.Before(d.model.name)
	}
	if err != nil {
		return nil, err
	}
	release := p.acquireRemote(ctx, s, c.waiting)
	defer release()
	began := time.Now()
	reply, err := d.conn.send(ctx, s.request, s.idleLimit)
	if err != nil {
		return nil, c.handleFailure(ctx, s, err)
	}
	p.recordSuccess(d, c.client.caller, time.Since(began))
	return reply, nil
}

func (p *Pool) recordSuccess(d *deployment, caller Caller, took time.Duration) {
	p.mu.Lock()
	delete(p.trips, caller.Run)
	if took < d.model.baseProbeTimeout() {
		d.probeTimeout = 0
	}
	d.info.serves = true
	d.model.queue.restoreBudget()
	tripped := d.conn.lastTripped != nil
	p.mu.Unlock()
	if tripped {
		p.update(func() { d.conn.lastTripped = nil })
	}
}

func (p *Pool) release(s *slot) {
	if s.releaseShared != nil {
		s.releaseShared()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	s.deployment.model.queue.remove(s.waiter)
}

// noPause stands for a caller that has no clock to stop.
func noPause() (resume func()) { return func() {} }

// await reports whether done closed before ctx ended.
func await(ctx context.Context, done <-chan struct{}, waiting func() func()) bool {
	resume := waiting()
	defer resume()
	select {
	case <-done:
		return true
	case <-ctx.Done():
		return false
	}
}
