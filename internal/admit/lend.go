package admit

import "context"

// Lend waits for a slot of a Model, ahead of all background work, for a call
// that another process makes. If the Model is down or unknown, or ctx ends, it
// returns with no slot: the borrower's own call will say what is wrong.
func (p *Pool) Lend(ctx context.Context, name string) (giveBack func()) {
	p.mu.Lock()
	m := p.models[name]
	if m == nil || m.link.down != nil {
		p.mu.Unlock()
		return func() {}
	}
	w := m.gate.join(Caller{Interactive: true})
	p.mu.Unlock()
	select {
	case <-w.done:
	case <-ctx.Done():
	}
	return func() { p.vacate(&slot{model: m, waiter: w}) }
}

// borrow waits for the slot that [Options.Borrow] stands for.
func (p *Pool) borrow(ctx context.Context, s *slot, waiting func() func()) (giveBack func()) {
	if p.opts.Borrow == nil {
		return func() {}
	}
	defer waiting()()
	return p.opts.Borrow(ctx, s.model.name)
}
