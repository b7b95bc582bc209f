package app

import (
	"sync"
	"time"
)

// clock is read by a source at each look that finds a removal or a fault. It tells the real time until it is stopped.
type clock struct {
	mu      sync.Mutex
	stopped time.Time
	looks   int
}

func (c *clock) now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.looks++
	if c.stopped.IsZero() {
		return time.Now()
	}
	return c.stopped
}

func (c *clock) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = time.Now()
}

// advance moves a stopped clock on, and returns the number of looks so far.
func (c *clock) advance(d time.Duration) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = c.stopped.Add(d)
	return c.looks
}

// pause lets just d pass on the stopped clock, between two looks at a file that is missing.
func (r *rig) pause(d time.Duration) {
	r.Helper()
	awaitLooks := func(n int) {
		r.Helper()
		await(r, n, func() int { return min(n, r.clock.advance(0)) })
	}
	awaitLooks(r.clock.advance(0) + 2) // the first may have read the files earlier
	awaitLooks(r.clock.advance(d) + 1)
}
