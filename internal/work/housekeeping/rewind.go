package housekeeping

import (
	"context"
	"errors"
	"time"

	"leather/internal/base/backoff"
	"leather/internal/work/clock"
	"leather/store"
)

// longestWait is the most that an item is asked to wait by a right clock, as by a service's Retry-After.
const longestWait = 24 * time.Hour

// ReadLastUse compares the clock with the time at which the store was last used. Call it before this process writes anything.
func (h *Housekeeper) ReadLastUse(ctx context.Context) error {
	last, err := h.Store.Read(ctx).LastRecorded()
	if err != nil {
		return err
	}
	h.Clock.Observe(last)
	h.wasAhead = clock.SetBack(last, h.Store.Now())
	return nil
}

// followClock rewinds what waits, at the start and whenever the clock is set back.
// Unless the clock is known to have been ahead, a wait that a right clock could have stored is kept.
func (h *Housekeeper) followClock(ctx context.Context) {
	due, wait := true, longestWait
	if h.wasAhead {
		wait = clock.FurthestAhead
	}
	for ctx.Err() == nil {
		before := h.Store.Now()
		h.Clock.Observe(before) // Otherwise a day with nothing to do would be taken for a leap.
		if due {
			due = !h.rewind(ctx, wait)
		}
		_ = backoff.Sleep(ctx, clock.LongestSleep)
		if clock.SetBack(before, h.Store.Now()) {
			due, wait = true, clock.FurthestAhead
		}
	}
}

func (h *Housekeeper) rewind(ctx context.Context, wait time.Duration) (done bool) {
	changed, err := h.Store.Rewind(ctx, clock.FurthestAhead, wait)
	if err != nil {
		if ctx.Err() == nil && !errors.Is(err, store.ErrUnavailable) {
			h.Log.Error("cannot correct stored times; trying again", "error", err)
		}
		return false
	}
	if changed > 0 {
		h.Log.Info("stored times that lay far ahead were brought back to the present", "count", changed)
	}
	return true
}
