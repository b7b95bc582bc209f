package mcp

import (
	"context"
	"time"
)

// AwaitingProbes keeps a server that is slow to answer a probe from passing for a stuck one.
func (c Config) AwaitingProbes() Config {
	c.probeSlack = time.Minute
	return c
}

// AwaitingExits keeps a process that is slow to die from passing for a living one.
func (c Config) AwaitingExits() Config {
	c.exitSlack = time.Minute
	return c
}

// StartShellTimeoutsAfter keeps each command's time from running until wait has returned.
func StartShellTimeoutsAfter(wait func()) {
	withTimeout := withTimeoutCause
	withTimeoutCause = func(ctx context.Context, d time.Duration, cause error) (context.Context, context.CancelFunc) {
		ctx, cancel := context.WithCancelCause(ctx)
		go func() {
			wait()
			limited, stop := withTimeout(ctx, d, cause)
			defer stop()
			<-limited.Done()
			cancel(context.Cause(limited))
		}()
		return ctx, func() { cancel(nil) }
	}
}
