// Package backoff spaces out the attempts at something that may fail.
package backoff

import (
	"context"
	"time"
)

// Exponential is a series of pauses that starts at Base and doubles until it reaches Max.
type Exponential struct {
	Base, Max time.Duration
}

// Pause returns the pause after the nth failure in a row, counted from 1. A smaller n counts as 1.
func (b Exponential) Pause(n int) time.Duration {
	doublings := max(n, 1) - 1
	// Halving Max cannot overflow, as doubling Base could.
	if b.Base > b.Max>>doublings {
		return b.Max
	}
	return b.Base << doublings
}

// Sleep waits for d. If ctx ends first, or has already ended, it returns the error of ctx.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
