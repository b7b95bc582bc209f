package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"leather/internal/base/backoff"
)

// A trial is one run of a scenario. It owns a temporary directory, and every
// model and server started in it.
type trial struct {
	*bench
	name     string
	ctx      context.Context
	dir      string
	rand     *rand.Rand
	cleanups []func()
}

func (b *bench) runTrial(ctx context.Context, s scenario) error {
	dir, err := os.MkdirTemp("", "bench-")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	t := &trial{bench: b, name: s.name, ctx: ctx, dir: dir, rand: rand.New(rand.NewPCG(1, 0))}
	err = s.run(t)
	for _, cleanup := range slices.Backward(t.cleanups) {
		cleanup()
	}
	if b.keep {
		fmt.Fprintln(os.Stderr, "bench: kept", dir)
	} else {
		_ = os.RemoveAll(dir) // The figures hold even if this fails.
	}
	return err
}

// size scales a count.
func (t *trial) size(n int) int { return max(int(float64(n)*t.scale), 1) }

func (t *trial) sleep(d time.Duration) error { return backoff.Sleep(t.ctx, d) }

// pause sleeps for up to a second, so that what follows finds the server at
// rest and cannot fall into step with one of its timers.
func (t *trial) pause() error { return t.sleep(time.Duration(t.rand.Int64N(int64(time.Second)))) }

func (t *trial) until(what string, done func() bool) error {
	for !done() {
		if err := t.sleep(2 * time.Millisecond); err != nil {
			return fmt.Errorf("wait for %s: %w", what, err)
		}
	}
	return nil
}
