package admit

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"leather/llm"
)

// maxStrikes is how often a call may fail like an outage while probes succeed,
// before the fault is taken to be the request's own.
const maxStrikes = 3

// Line is one caller's way to one Model. It holds nothing between calls.
type Line struct {
	// Before, if set, is told which Model is about to take a call, once the call
	// has its slot. Its error is returned as it is, and the call is not made.
	Before func(model string) error

	pool  *Pool
	model string
	who   Caller
}

// For returns a line to a Model, which need not exist yet.
func (p *Pool) For(model string, who Caller) *Line {
	return &Line{pool: p, model: model, who: who}
}

// Capabilities returns what is known of the Model that takes the line's calls now.
func (l *Line) Capabilities(ctx context.Context, modelID string) llm.Capabilities {
	l.pool.mu.Lock()
	m, _ := l.pool.route(l.model, nil)
	var prober llm.Client
	if m != nil {
		prober = m.link.prober
	}
	l.pool.mu.Unlock()
	// If the server cannot be asked, the call that follows says why.
	capabilities, _ := llm.Describe(ctx, prober, modelID)
	return capabilities
}

// slot is the right to make one call.
type slot struct {
	model   *model
	waiter  *waiter
	link    *link
	modelID string
	// unshare is set once it has the slot of [Options.Share].
	unshare func()
}

// Complete makes a call once a slot is free. It calls waiting, if not nil,
// before each wait that is not the model's own work, and resume after it.
//
// Its own error is an [llm.OutageError] only when neither the Model nor a fallback
// takes calls, so the work can wait without spending an attempt.
func (l *Line) Complete(ctx context.Context, req llm.Request, waiting func() (resume func())) (*llm.Reply, error) {
	if waiting == nil {
		waiting = func() func() { return func() {} }
	}
	p := l.pool
	failed := map[string]*llm.OutageError{} // stands in for the breaker in a one-shot pool
	for strikes := 0; ; {
		s, err := l.acquire(ctx, req.Model, failed, waiting)
		if err != nil {
			return nil, err
		}
		if err = p.share(ctx, s, waiting); err == nil && l.Before != nil {
			err = l.Before(s.model.name)
		}
		if err != nil {
			p.vacate(s)
			return nil, err
		}
		reply, verdict, err := l.attempt(ctx, s, req, waiting)
		outage, isOutage := errors.AsType[*llm.OutageError](err)
		switch {
		case !isOutage:
			return reply, err
		case p.opts.OneShot:
			failed[s.model.name] = outage
		case verdict != nil && verdict.healthy:
			if strikes++; strikes == maxStrikes {
				return nil, blame(outage)
			}
			resume := waiting()
			sleep(ctx, backoff(strikes-1, outage))
			resume()
		}
	}
}

// acquire waits for a slot on whichever Model serves the line.
func (l *Line) acquire(ctx context.Context, modelID string, failed map[string]*llm.OutageError, waiting func() func()) (*slot, error) {
	p := l.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	for ctx.Err() == nil {
		m, outage := p.route(l.model, failed)
		if m == nil {
			return nil, outage
		}
		asked := cmp.Or(modelID, p.models[l.model].link.target.model)
		w := m.gate.join(l.who)
		if !w.granted {
			p.mu.Unlock()
			await(ctx, w.done, waiting)
			p.mu.Lock()
		}
		if !w.granted || ctx.Err() != nil || m.link.down != nil {
			m.gate.leave(w)
			continue
		}
		s := &slot{model: m, waiter: w, link: m.link, modelID: cmp.Or(modelID, m.link.target.model)}
		if m.name != l.model {
			s.modelID = cmp.Or(m.link.target.model, asked)
		}
		return s, nil
	}
	return nil, ctx.Err()
}

// attempt makes the call and gives up the slot. After an outage it keeps the
// slot until a probe has judged, so the probe stays within the Model's limit
// and no waiter is let in to fail in the same way.
func (l *Line) attempt(ctx context.Context, s *slot, req llm.Request, waiting func() func()) (*llm.Reply, *verdict, error) {
	p := l.pool
	defer p.vacate(s)
	defer p.borrow(ctx, s, waiting)()
	req.Model = s.modelID
	reply, err := s.link.client.Complete(ctx, req)
	if err == nil {
		return reply, nil, nil
	}
	if ctx.Err() != nil {
		return nil, nil, ctx.Err()
	}
	err = p.describe(s.model.name, err)
	if _, ok := errors.AsType[*llm.OutageError](err); !ok || p.opts.OneShot {
		return nil, nil, err
	}
	v := p.investigate(s)
	if v != nil && !await(ctx, v.done, waiting) {
		return nil, nil, ctx.Err()
	}
	return nil, v, err
}

func (p *Pool) vacate(s *slot) {
	if s.unshare != nil {
		s.unshare()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	s.model.gate.leave(s.waiter)
}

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

var advice = map[string]string{
	llm.Unreachable: "check that its server is running and that the endpoint is right",
	llm.Overloaded:  "wait for its server, or lower the Model's concurrency",
	llm.KeyRejected: "check the Model's API key",
	llm.KeyMissing:  "provide the key where the Model's apiKey says",
}

// advised is an outage's cause and what to do about it.
type advised struct{ cause, advice string }

func (a advised) Error() string { return a.cause + "; " + a.advice }

// describe names the Model in a client's error and scrubs it. The error is
// rebuilt and not wrapped, so that unwrapping it cannot reveal a secret.
func (p *Pool) describe(name string, err error) error {
	text := p.opts.Secrets.Scrub(fmt.Sprintf("model %q: %v", name, err))
	if outage, ok := errors.AsType[*llm.OutageError](err); ok {
		return &llm.OutageError{Reason: outage.Reason, RetryAfter: outage.RetryAfter, Err: advised{text, advice[outage.Reason]}}
	}
	if overflow, ok := errors.AsType[*llm.OverflowError](err); ok {
		return &llm.OverflowError{Window: overflow.Window, Err: errors.New(text)}
	}
	return errors.New(text)
}

// blame turns an outage that only one request meets into an ordinary error.
func blame(outage *llm.OutageError) error {
	last, _ := errors.AsType[advised](outage.Err)
	return fmt.Errorf("%s; this request failed %d times while the model answered others, so check its size and content", last.cause, maxStrikes)
}
