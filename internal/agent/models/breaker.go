package models

import (
	"cmp"
	"context"
	"errors"
	"time"

	"leather/internal/base/backoff"
	"leather/llm"
)

var probeBackoff = backoff.Exponential{Base: 250 * time.Millisecond, Max: 3 * time.Second}

const (
	maxRetryAfter = time.Minute

	// A probe's timeout doubles each time that it runs out, because a server
	// may start loading its model afresh whenever the client hangs up.
	minProbeTimeout = 15 * time.Second
	maxProbeTimeout = 4 * time.Minute

	// An agent's own model id may be a mistake that has been corrected. Its probes end once nobody has wanted it for this long.
	abandonAfter = 5 * time.Minute
)

// probeResult is the result of the probe that follows a failed call.
type probeResult struct {
	done chan struct{}
	// outage is nil if the probe was answered. Read it after done.
	outage *llm.OutageError
}

// startProbe returns the pending result for a deployment at which a call has failed, and starts a probe if none is
// in flight. The probe asks for the call's window, as a server may load its model again for another.
// The caller holds the lock.
func (p *Pool) startProbe(d *deployment, window int) *probeResult {
	if d.pendingProbe != nil {
		return d.pendingProbe
	}
	v := &probeResult{done: make(chan struct{}), outage: d.down}
	if d.down != nil || d.retired() {
		close(v.done)
		return v
	}
	d.pendingProbe = v
	pr := &probe{deployment: d, window: window}
	p.tasks.Go(func() { p.probeUntilHealthy(pr, v) })
	return v
}

// probeUntilHealthy publishes the result of a first probe, then probes until the deployment is healthy, retired or abandoned.
func (p *Pool) probeUntilHealthy(pr *probe, v *probeResult) {
	d := pr.deployment
	outage := p.probeWindows(pr)
	p.update(func() {
		d.pendingProbe = nil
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
		_ = backoff.Sleep(d.conn.ctx, pauseAfter(n, outage.RetryAfter)) // The context ends only when d is retired.
		if d.retired() {
			return
		}
		outage = p.probeWindows(pr)
		p.update(func() { outage = p.applyProbe(d, outage) })
	}
}

// trip opens a breaker. If the id is an agent's own, the Model's is probed too, since the whole server may be down.
func (p *Pool) trip(d *deployment, outage *llm.OutageError) {
	if d.retired() {
		return
	}
	d.down = outage
	d.model.queue.evict(func(w *waiter) bool { return w.modelID == d.id })
	if outage.Reason == llm.ModelNotFound {
		return
	}
	d.conn.lastTripped = d
	if !d.isOwn() && d.conn.target.model != "" {
		p.startProbe(d.model.deployment(""), 0)
	}
}

// applyProbe takes the result of a further probe, and returns the outage that now stands.
func (p *Pool) applyProbe(d *deployment, outage *llm.OutageError) *llm.OutageError {
	d.down = outage
	switch {
	case outage == nil:
		// The server may have been restarted with other settings.
		d.info.refusals = refusals{}
		p.refreshCapabilities(d)
	case !d.isOwn() && time.Since(d.lastWanted) >= abandonAfter:
		d.down, d.info.reported = nil, llm.Capabilities{}
		d.info.askedAt = time.Time{}
	case outage.Reason == llm.Failing && d.info.failure != nil:
		// The server is there now, and what it is decides whether a smaller window is worth a probe.
		p.refreshCapabilities(d)
	}
	return d.down
}

// probe is a series of the smallest calls that there are.
type probe struct {
	deployment *deployment
	window     int
	// timedOut says that the latest one ran out of time.
	timedOut bool
	// windowSuspected says that the window may be why the server fails, and halved that it is no longer the call's.
	windowSuspected, halved bool
}

// baseProbeTimeout returns how long a probe gets on a server that has not been found slow.
func (m *model) baseProbeTimeout() time.Duration {
	return min(cmp.Or(m.idleTimeout, minProbeTimeout), minProbeTimeout)
}

// probe makes one call of the series, and returns the outage that it shows, or nil.
func (p *Pool) probe(pr *probe, window int) *llm.OutageError {
	d := pr.deployment
	p.mu.Lock()
	probeTimeout := max(d.probeTimeout, d.model.baseProbeTimeout())
	p.mu.Unlock()
	ctx, cancel := context.WithTimeout(d.conn.ctx, probeTimeout)
	defer cancel()
	ping := llm.Ping(d.id)
	ping.Window = window
	heard := d.conn.progress.Load()
	_, err := d.conn.probeClient.Complete(ctx, ping)
	pr.timedOut = ctx.Err() != nil
	overflow, _ := errors.AsType[*llm.OverflowError](err)
	switch {
	case err == nil, d.retired():
		return nil
	case overflow != nil && overflow.Shared:
		return nil // other calls have filled the context, so the server is at work
	case pr.timedOut && d.conn.progress.Load() != heard:
		return nil // the probe stood behind calls that are being answered
	case pr.timedOut:
		err = noAnswerError(probeTimeout)
		p.mu.Lock()
		d.probeTimeout = min(2*probeTimeout, maxProbeTimeout)
		p.mu.Unlock()
	}
	return p.outageOf(d.model.name, err)
}

// pauseAfter returns the pause after the nth failure in a row, which a server's Retry-After can lengthen.
func pauseAfter(n int, retryAfter time.Duration) time.Duration {
	return max(probeBackoff.Pause(n), min(retryAfter, maxRetryAfter))
}
