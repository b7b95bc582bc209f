package admit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"leather/llm"
)

const (
	minBackoff    = 250 * time.Millisecond
	maxBackoff    = 3 * time.Second
	maxRetryAfter = 30 * time.Second

	// A probe's patience doubles each time that it runs out, because a server
	// may start loading its model afresh whenever the client hangs up.
	minPatience = 15 * time.Second
	maxPatience = 4 * time.Minute

	// The failed call's model id may be an agent's own, and gone for good. One
	// probe in this many uses the Model's, so that it cannot stay down for ever.
	ownIDEvery = 10
)

// verdict is the result of the probe that follows a failed call.
type verdict struct {
	done    chan struct{}
	healthy bool // read after done
}

// investigate returns the probe that will judge a failed call, starting one if
// none is in flight. It returns nil if the link is already down or replaced.
func (p *Pool) investigate(s *slot) *verdict {
	p.mu.Lock()
	defer p.mu.Unlock()
	k := s.link
	if k.down != nil || k.ctx.Err() != nil {
		return nil
	}
	if k.verdict == nil {
		v := &verdict{done: make(chan struct{})}
		k.verdict = v
		p.probes.Go(func() { p.watch(s.model, k, s.modelID, v) })
	}
	return k.verdict
}

// watch gives the verdict, then probes until the link is healthy or retired.
func (p *Pool) watch(m *model, k *link, modelID string, v *verdict) {
	patience := minPatience
	check := func(id string) (outage *llm.OutageError) {
		if err := k.probe(id, &patience); err != nil {
			outage, _ = errors.AsType[*llm.OutageError](p.describe(m.name, err))
		}
		p.update(func() {
			if k.ctx.Err() != nil {
				return
			}
			k.down, k.verdict = outage, nil
			if outage != nil {
				m.gate.evict()
			}
		})
		return outage
	}
	outage := check(modelID)
	v.healthy = outage == nil && k.ctx.Err() == nil
	close(v.done)
	for n := 1; outage != nil && sleep(k.ctx, backoff(n-1, outage)); n++ {
		id := modelID
		if n%ownIDEvery == 0 && k.target.model != "" {
			id = k.target.model
		}
		outage = check(id)
	}
}

// probe makes the smallest call there is. Silence counts as an outage here,
// although a run's own deadline does not: nothing about a probe is slow.
func (k *link) probe(modelID string, patience *time.Duration) error {
	ctx, cancel := context.WithTimeout(k.ctx, *patience)
	defer cancel()
	_, err := k.prober.Complete(ctx, llm.Ping(modelID))
	if errors.Is(err, context.DeadlineExceeded) {
		err = &llm.OutageError{Reason: llm.Unreachable, Err: fmt.Errorf("no answer within %s", *patience)}
		*patience = min(2**patience, maxPatience)
	}
	return err
}

// backoff returns the pause after so many earlier ones.
func backoff(earlier int, outage *llm.OutageError) time.Duration {
	return max(min(minBackoff<<min(earlier, 8), maxBackoff), min(outage.RetryAfter, maxRetryAfter))
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
