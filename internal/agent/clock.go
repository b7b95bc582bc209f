package agent

import (
	"context"
	"fmt"
	"sync"
	"time"

	"leather/api"
)

// clock is a timeout that can be paused.
type clock struct {
	cancel context.CancelCauseFunc

	mu     sync.Mutex
	timer  *time.Timer // nil without a limit
	left   time.Duration
	since  time.Time
	pauses int
}

// startClock returns a context that ends after limit, pauses aside; 0 is no limit.
func startClock(parent context.Context, limit time.Duration) (context.Context, *clock) {
	ctx, cancel := context.WithCancelCause(parent)
	c := &clock{cancel: cancel, left: limit, since: time.Now()}
	if limit > 0 {
		c.timer = time.AfterFunc(limit, func() { cancel(fmt.Errorf("%w after %s", ErrTimedOut, api.Duration(limit))) })
	}
	return ctx, c
}

func (c *clock) pause() (resume func()) {
	if c.timer == nil {
		return func() {}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pauses++
	if c.pauses == 1 {
		c.timer.Stop()
		c.left -= time.Since(c.since)
	}
	return sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.pauses--
		if c.pauses == 0 {
			c.since = time.Now()
			c.timer.Reset(c.left)
		}
	})
}

func (c *clock) stop() {
	c.pause()
	c.cancel(nil)
}
