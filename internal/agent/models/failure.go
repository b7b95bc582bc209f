package models

import (
	"context"
	"errors"
	"net/http"
	"time"

	"leather/llm"
)

const (
	// maxOutageFailures is how often a call may fail like an outage while probes succeed,
	// before the fault is taken to be the request's own.
	maxOutageFailures = 3
	// Any other failure is tried twice, because the server may have recovered between the call and the probe.
	maxOtherFailures = 2
	// maxSharedOverflows is how often a call may fail among others before it is given the context to itself.
	maxSharedOverflows = 2
	// quotaPause is the least that work should wait after it has kept meeting a quota.
	quotaPause = 5 * time.Second
)

// retryCall says that a call is to be made again, on whichever Model then serves.
type retryCall struct{ after time.Duration }

func (retryCall) Error() string { return "the call is to be made again" }

// handleFailure decides what a failed call means. It returns a [retryCall], or the error for the caller.
func (c *call) handleFailure(ctx context.Context, s *slot, err error) error {
	if ctx.Err() != nil {
		return c.handleContextEnd(ctx, s)
	}
	p, d := c.pool, s.deployment
	name := d.model.name
	status := llm.StatusOf(err)
	if s.request.HasImages() && llm.RefusesImages(err) && d.info.vision == nil {
		p.recordBlind(d)
		return retryCall{}
	}
	err = p.describe(name, err)
	if d.conn.local {
		return err
	}
	p.recordFailure(d, err)
	if overflow, ok := errors.AsType[*llm.OverflowError](err); ok {
		if status == http.StatusRequestEntityTooLarge && overflow.Window == 0 {
			// The limit may be a proxy's, in bytes, and far below the model's window.
			overflow.Window = halfWindow(s.request)
		}
		return c.handleOverflow(s, overflow)
	}
	outage, _ := errors.AsType[*llm.OutageError](err)
	switch {
	case outage == nil:
	case outage.Reason == llm.ToolsUnsupported:
		return outage
	case p.opts.OneShot:
		c.failed[name] = outage
		return retryCall{}
	case outage.Quota && c.failures[name] > 0:
		return c.countFailure(name, err) // another probe would only use up more of the quota
	}
	v := c.startProbe(s)
	answered := await(ctx, v.done, c.waiting)
	switch {
	case !answered:
		return ctx.Err()
	case v.outage != nil:
		c.failed[name] = v.outage
		if mayHaveCrashed(outage, v.outage) {
			c.tripped = v.outage
		}
		return retryCall{}
	case d.retired(), p.exceedsMemory(s):
		return retryCall{}
	case outage == nil && status/100 == 4:
		return c.countRefusal(s, err)
	}
	return c.countFailure(name, err)
}

// exceedsMemory reports whether a probe has found that the server has no memory for the window of a slot's request.
func (p *Pool) exceedsMemory(s *slot) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return s.deployment.info.exceedsMemory(s.request)
}

// countRefusal counts a refusal in words that no rule knows. If it stands, and the request is large, size may be the cause.
func (c *call) countRefusal(s *slot, refusal error) error {
	err := c.countFailure(s.deployment.model.name, refusal)
	_, again := errors.AsType[retryCall](err)
	window := halfWindow(s.request)
	if again || window == 0 || c.req.Window == 0 {
		return err // a caller that planned for no window cannot make its request smaller
	}
	guessedBefore := c.client.guessed.Swap(true)
	if guessedBefore {
		return err
	}
	return &llm.OverflowError{Window: window, Err: refusal}
}

func (c *call) startProbe(s *slot) *probeResult {
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	return c.pool.startProbe(s.deployment, s.request.Window)
}

// countFailure counts a failure on a Model that answers probes.
func (c *call) countFailure(name string, err error) error {
	c.failures[name]++
	failures := c.failures[name]
	outage, ok := errors.AsType[*llm.OutageError](err)
	switch {
	case !ok && failures < maxOtherFailures:
		return retryCall{after: probeBackoff.Base}
	case !ok:
		return err
	case failures < maxOutageFailures:
		return retryCall{after: pauseAfter(failures, outage.RetryAfter)}
	case outage.Quota:
		outage.RetryAfter = max(outage.RetryAfter, quotaPause)
		c.failed[name] = outage
		return retryCall{}
	}
	return asRequestError(outage)
}

// handleContextEnd tells a run that was too slow for its timeout from a server that answers nothing.
func (c *call) handleContextEnd(ctx context.Context, s *slot) error {
	timedOut := errors.Is(context.Cause(ctx), llm.ErrTimedOut)
	skipProbe := c.pool.opts.OneShot && !c.client.ProbeOnTimeout
	if !timedOut || skipProbe || s.deployment.conn.local {
		return ctx.Err()
	}
	v := c.startProbe(s)
	if !c.client.ProbeOnTimeout {
		return ctx.Err()
	}
	<-v.done // the probe's timeout bounds this
	if v.outage == nil {
		return ctx.Err()
	}
	if mayHaveCrashed(nil, v.outage) {
		c.tripped = v.outage
	}
	return v.outage
}

// handleOverflow tells a request that is too large from one that failed beside others, in a context that they share.
func (c *call) handleOverflow(s *slot, overflow *llm.OverflowError) error {
	if !overflow.Shared {
		return overflow
	}
	p := c.pool
	d := s.deployment
	w := s.waiter
	p.mu.Lock()
	defer p.mu.Unlock()
	window := d.info.capabilities().Window
	unseenOthers := p.opts.AcquireShared != nil || p.opts.AcquireRemote != nil
	switch {
	case w.overlapped:
		d.model.queue.context.shrink(window, w.peak)
	case unseenOthers && c.sharedOverflows == 0:
		// As far as is known, another process had a call of the same size in flight.
		d.model.queue.context.shrink(window, 2*w.tokens)
	default:
		return overflow
	}
	c.sharedOverflows++
	return retryCall{}
}
