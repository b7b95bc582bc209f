package models

import (
	"cmp"
	"context"

	"leather/llm"
)

// Acquire waits for a slot of a Model, ahead of all background work, for a call
// that another process makes. If the Model is down or unknown, or ctx ends, it
// returns with no slot: that process's own call will say what is wrong.
func (p *Pool) Acquire(ctx context.Context, name string) (release func()) {
	p.mu.Lock()
	m := p.models[name]
	if m == nil || m.down() != nil {
		p.mu.Unlock()
		return func() {}
	}
	d := m.deployment("")
	// The call's size is not known, so it counts as all of a shared context.
	w := &waiter{
		caller: Caller{Interactive: true}, modelID: d.id, tokens: m.queue.context.budget,
		work: workTime(llm.DefaultWindow, 0),
	}
	m.queue.enqueue(w)
	s := &slot{deployment: d, waiter: w}
	p.mu.Unlock()
	select {
	case <-w.done:
		if w.granted {
			_ = p.acquireShared(ctx, s, noPause)
		}
	case <-ctx.Done():
	}
	return func() { p.release(s) }
}

// acquireShared waits for the slot that [Options.AcquireShared] stands for.
// The admission queue has put this server's calls in order.
func (p *Pool) acquireShared(ctx context.Context, s *slot, waiting func() func()) (err error) {
	if p.opts.AcquireShared == nil {
		return nil
	}
	m := s.deployment.model
	p.mu.Lock()
	limit := m.queue.clusterLimit(s.waiter)
	p.mu.Unlock()
	if limit <= 0 {
		return nil
	}
	defer waiting()()
	s.releaseShared, err = p.opts.AcquireShared(ctx, m.name, limit, s.waiter.caller.Interactive)
	if err != nil {
		return cmp.Or[error](ctx.Err(), &llm.OutageError{Reason: llm.Unreachable, Err: err})
	}
	return nil
}

// acquireRemote waits for the slot that [Options.AcquireRemote] stands for.
func (p *Pool) acquireRemote(ctx context.Context, s *slot, waiting func() func()) (release func()) {
	if p.opts.AcquireRemote == nil {
		return func() {}
	}
	defer waiting()()
	return p.opts.AcquireRemote(ctx, s.deployment.model.name)
}
