package backoff

import (
	"context"
	"errors"
	"math"
	"testing"
	"testing/synctest"
	"time"
)

func TestPausesDoubleUpToTheCeiling(t *testing.T) {
	backoff := Exponential{Base: time.Second, Max: 5 * time.Second}
	for n, seconds := range map[int]time.Duration{-1: 1, 0: 1, 1: 1, 2: 2, 3: 4, 4: 5, 64: 5, math.MaxInt: 5} {
		if got := backoff.Pause(n); got != seconds*time.Second {
			t.Errorf("pause %d is %s, want %s", n, got, seconds*time.Second)
		}
	}
}

func TestSleepEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := Sleep(ctx, time.Second); err != nil || time.Since(start) != time.Second {
			t.Errorf("a short sleep gave %v after %s", err, time.Since(start))
		}
		if err := Sleep(ctx, time.Hour); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Minute {
			t.Errorf("a long sleep gave %v after %s", err, time.Since(start))
		}
	})
}
