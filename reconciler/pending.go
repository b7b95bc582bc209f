package reconciler

import (
	"context"
	"errors"
	"sync"

	"leather/api"
)

// pending knows when the loop has nothing left to do, timers aside.
type pending struct {
	mu     sync.Mutex
	queued map[api.Ref]bool
	active int
	idle   chan struct{}
	// closed is closed once no more passes will begin.
	closed chan struct{}
}

func (p *pending) close() { close(p.closed) }

func (p *pending) add(ref api.Ref) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.queued == nil {
		p.queued = map[api.Ref]bool{}
	}
	p.queued[ref] = true
}

func (p *pending) begin(ref api.Ref) (end func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.queued, ref)
	p.active++
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.active--
		if p.active == 0 && len(p.queued) == 0 && p.idle != nil {
			close(p.idle)
			p.idle = nil
		}
	}
}

func (p *pending) wait(ctx context.Context) error {
	p.mu.Lock()
	if p.active == 0 && len(p.queued) == 0 {
		p.mu.Unlock()
		return nil
	}
	if p.idle == nil {
		p.idle = make(chan struct{})
	}
	idle := p.idle
	p.mu.Unlock()
	select {
	case <-idle:
		return nil
	case <-p.closed:
		return errors.New("the controllers have stopped")
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
