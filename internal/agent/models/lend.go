package models

import (
	"cmp"
	"context"

	"leather/llm"
)

// Acquire waits for a slot of a Model, ahead of all background work, for a call
// that another process makes. If the Model is down or unknown, or ctx ends, it
// returns with no slot: the borrower's own call will say what is wrong.
func (p *Pool) Acquire(ctx context.Context, name string) (release func()) {
	p.mu.Lock()
	m := p.models[name]
	if m == nil || m.down() != nil {
		p.mu.Unlock()
		return func() {}
	}
	d := m.deployment("")
	// The call's size is not known, so it counts as all of a shared context.
	w := &waiter{who: Caller{Interactive: true}, modelID: d.id, tokens: m.gate.context.budget, work: workTime(llm.DefaultWindow, 0)}
	m.gate.join(w)
	s := &slot{deployment: d, waiter: w}
	p.mu.Unlock()
	select {
	case <-w.done:
		if w.granted {
			_ = p.share(ctx, s, noPause)
		}
	case <-ctx.Done():
	}
	return func() { p.vacate(s) }
}

// share waits for the slot that [Options.Share] stands for. The gate has put this server's calls in order.
func (p *Pool) share(ctx context.Context, s *slot, waiting func() func()) (err error) {
	if p.opts.AcquireShared == nil {
		return nil
	}
	m := s.deployment.model
	p.mu.Lock()
	limit := m.gate.places(s.waiter)
	p.mu.Unlock()
	if limit <= 0 {
		return nil
	}
	defer waiting()()
	s.unshare, err = p.opts.AcquireShared(ctx, m.name, limit, s.waiter.who.Interactive)
	if err != nil {
		return cmp.Or[error](ctx.Err(), &llm.OutageError{Reason: llm.Unreachable, Err: err})
	}
	return nil
}

// borrow waits for the slot that [Options.Borrow] stands for.
func (p *Pool) borrow(ctx context.Context, s *slot, waiting func() func()) (release func()) {
	if p.opts.AcquireRemote == nil {
		return func() {}
	}
	defer waiting()()
	return p.opts.AcquireRemote(ctx, s.deployment.model.name)
}
