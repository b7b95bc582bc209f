package models

import (
	"cmp"
	"context"
	"errors"
	"time"

	"leather/internal/base/retry"
	"leather/llm"
)

var backoff = retry.Backoff{Base: 250 * time.Millisecond, Max: 3 * time.Second}

const (
	maxRetryAfter = time.Minute

	// A probe's patience doubles each time that it runs out, because a server
	// may start loading its model afresh whenever the client hangs up.
	minPatience = 15 * time.Second
	maxPatience = 4 * time.Minute

	// An agent's own model id may be a mistake that has been corrected. Its probes end once nobody has wanted it for this long.
	abandonAfter = 5 * time.Minute
)

// verdict is the result of the probe that follows a failed call.
type verdict struct {
	done chan struct{}
	// outage is nil if the probe was answered. Read it after done.
	outage *llm.OutageError
}

// investigate returns the verdict on a deployment at which a call has failed, and starts a probe if none is
// in flight. The probe asks for the call's window, as a server may load its model again for another.
// The caller holds the lock.
func (p *Pool) investigate(d *deployment, window int) *verdict {
	if d.verdict != nil {
		return d.verdict
	}
	v := &verdict{done: make(chan struct{}), outage: d.down}
	if d.down != nil || d.retired() {
		close(v.done)
		return v
	}
	d.verdict = v
	pr := &probe{deployment: d, window: window}
	p.tasks.Go(func() { p.watch(pr, v) })
	return v
}

// watch gives the verdict, then probes until the deployment is healthy, retired or abandoned.
func (p *Pool) watch(pr *probe, v *verdict) {
	d := pr.deployment
	outage := p.examine(pr)
	p.update(func() {
		d.verdict = nil
		if outage != nil && !p.opts.OneShot {
			p.trip(d, outage)
		}
	})
	v.outage = outage
	close(v.done)
	if p.opts.OneShot {
		return
	}
	for n := 1; outage != nil; n++ {
		_ = retry.Sleep(d.link.ctx, pauseAfter(n, outage.RetryAfter)) // The context ends only when d is retired.
		if d.retired() {
			return
		}
		outage = p.examine(pr)
		p.update(func() { outage = p.revise(d, outage) })
	}
}

// trip opens a breaker. If the id is an agent's own, the Model's is probed too, since the whole server may be down.
func (p *Pool) trip(d *deployment, outage *llm.OutageError) {
	if d.retired() {
		return
	}
	d.down = outage
	d.model.gate.evict(func(w *waiter) bool { return w.modelID == d.id })
	if outage.Reason == llm.ModelNotFound {
		return
	}
	d.link.lastTripped = d
	if !d.isOwn() && d.link.target.model != "" {
		p.investigate(d.model.deployment(""), 0)
	}
}

// revise takes the result of a further probe, and returns the outage that now stands.
func (p *Pool) revise(d *deployment, outage *llm.OutageError) *llm.OutageError {
	d.down = outage
	switch {
	case outage == nil:
		// The server may have been restarted with other settings.
		d.facts.refusals = refusals{}
		p.ask(d)
	case !d.isOwn() && time.Since(d.wanted) >= abandonAfter:
		d.down, d.facts.told = nil, llm.Capabilities{}
		d.facts.askedAt = time.Time{}
	case outage.Reason == llm.Failing && d.facts.failure != nil:
		// The server is there now, and what it is decides whether a smaller window is worth a probe.
		p.ask(d)
	}
	return d.down
}

// probe is a series of the smallest calls that there are.
type probe struct {
	deployment *deployment
	window     int
	// silent says that the latest one ran out of time.
	silent bool
	// doubted says that the window may be why the server fails, and halved that it is no longer the call's.
	doubted, halved bool
}

// leastPatience returns how long a probe gets on a server that has not been found slow.
func (m *model) leastPatience() time.Duration {
	return min(cmp.Or(m.idleTimeout, minPatience), minPatience)
}

// probe makes one of them, and returns the outage that it shows, or nil.
func (p *Pool) probe(pr *probe, window int) *llm.OutageError {
	d := pr.deployment
	p.mu.Lock()
	patience := max(d.patience, d.model.leastPatience())
	p.mu.Unlock()
	ctx, cancel := context.WithTimeout(d.link.ctx, patience)
	defer cancel()
	ping := llm.Ping(d.id)
	ping.Window = window
	heard := d.link.heard.Load()
	_, err := d.link.prober.Complete(ctx, ping)
	pr.silent = ctx.Err() != nil
	overflow, _ := errors.AsType[*llm.OverflowError](err)
	switch {
	case err == nil, d.retired():
		return nil
	case overflow != nil && overflow.Shared:
		return nil // other calls have filled the context, so the server is at work
	case pr.silent && d.link.heard.Load() != heard:
		return nil // the probe stood behind calls that are being answered
	case pr.silent:
		err = silence(patience)
		p.mu.Lock()
		d.patience = min(2*patience, maxPatience)
		p.mu.Unlock()
	}
	return p.outageOf(d.model.name, err)
}

// pauseAfter returns the pause after the nth failure in a row, which a server's Retry-After can lengthen.
func pauseAfter(n int, retryAfter time.Duration) time.Duration {
	return max(backoff.Pause(n), min(retryAfter, maxRetryAfter))
}
