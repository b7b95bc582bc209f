package work

import (
	"context"
	"errors"
	"sync"
	"time"

	"leather/store"
)

const (
	// leap is the step forward past which the clock may be wrong. The machine may as well have been off.
	leap = 24 * time.Hour
	// furthestAhead is how far in the future a slot that has fired, or a retry, is left to wait.
	furthestAhead = time.Hour
	// longestWait is the most that an item is asked to wait by a right clock, as by a service's Retry-After.
	longestWait = 24 * time.Hour
	// The clock is doubted for this long after a leap: long enough for a person to correct it
	// before anything is deleted, and for a time server to before anything is given up on.
	doubtBeforeDeleting = 24 * time.Hour
	doubtBeforeGivingUp = time.Hour
)

// clock follows the time of day, which can jump, against the time that the process has run, which cannot.
type clock struct {
	mu sync.Mutex
	// last is the latest reading.
	last time.Time
	// beforeLeap is the reading before the latest leap, and leapt is when that was noticed.
	beforeLeap, leapt time.Time
	// wasAhead is set if the store's last record lay in the future at the start.
	wasAhead bool
}

// believed returns now, unless the clock has leapt within the time of doubt: then it counts on from before the leap.
func (c *clock) believed(now time.Time, doubt time.Duration) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	now = now.Round(0)
	if !c.last.IsZero() && now.Sub(c.last) > leap {
		c.beforeLeap, c.leapt = c.last, time.Now()
	}
	c.last = now
	if c.leapt.IsZero() || time.Since(c.leapt) >= doubt {
		return now
	}
	return earliest(now, c.beforeLeap.Add(time.Since(c.leapt)))
}

// believedTime is the time to go by for what cannot be undone.
func (e *Engine) believedTime(doubt time.Duration) time.Time {
	return e.clock.believed(e.Store.Now(), doubt)
}

// RecallTime tells the engine when the store was last used. Call it before this process writes anything.
func (e *Engine) RecallTime(ctx context.Context) error {
	last, err := e.Store.Read(ctx).LastRecorded()
	e.clock.mu.Lock()
	defer e.clock.mu.Unlock()
	e.clock.last, e.clock.wasAhead = last, setBack(last, e.Store.Now())
	return err
}

// setBack reports whether the time of day went back between two readings, by more than a time server's small steps.
func setBack(before, now time.Time) bool { return before.Round(0).Sub(now.Round(0)) > longestSleep }

// followClock rewinds what waits, at the start and whenever the clock is set back.
// Unless the clock is known to have been ahead, a wait that a right clock could have stored is kept.
func (e *Engine) followClock(ctx context.Context) {
	due, wait := true, longestWait
	if e.clock.wasAhead {
		wait = furthestAhead
	}
	for {
		before := e.Store.Now()
		e.clock.believed(before, 0) // so that a day with nothing to do is not taken for a leap
		if due {
			err := e.rewind(ctx, wait)
			if err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrAway) {
				e.Log.Error("cannot correct stored times; trying again", "error", err)
			}
			due = err != nil
		}
		if !sleep(ctx, longestSleep) {
			return
		}
		if setBack(before, e.Store.Now()) {
			due, wait = true, furthestAhead
		}
	}
}

func (e *Engine) rewind(ctx context.Context, wait time.Duration) error {
	var changed int
	err := e.Store.Update(ctx, func(tx *store.Tx) (err error) {
		changed, err = tx.Rewind(furthestAhead, wait)
		return err
	})
	if err == nil && changed > 0 {
		e.Log.Info("stored times that lay far ahead were brought back to the present", "count", changed)
	}
	return err
}
