package schedule

import (
	"context"
	"errors"
	"fmt"
	"time"

	"leather/api"
	"leather/internal/base/backoff"
	"leather/internal/base/cron"
	"leather/internal/work/clock"
	"leather/internal/work/retry"
	"leather/store"
)

// lateness is how far behind a running timer may be and still fire, whatever catchUp says.
const lateness = time.Minute

// slotMark is the newest slot that has been dealt with, and of which schedule.
type slotMark struct {
	Slot     time.Time `json:"slot"`
	Schedule string    `json:"schedule"`
}

// timer fires one Lifecycle at its slots.
type timer struct {
	scheduler *Scheduler
	lifecycle *api.Lifecycle
	slots     *cron.Schedule
	identity  string
	began     time.Time
}

func (t *timer) run(ctx context.Context) {
	s := t.scheduler
	for failures := 0; ctx.Err() == nil; {
		next, err := t.fireIfDue(ctx)
		if err != nil {
			if failures%retry.LogEvery == 0 && ctx.Err() == nil {
				s.Log.Error("cannot store a firing; trying again", "resource", t.lifecycle.Ref().String(), "error", err)
			}
			failures++
			next = s.Store.Now().Add(retry.StorePause)
		} else {
			failures = 0
		}
		if next.IsZero() {
			<-ctx.Done()
		}
		t.sleepUntil(ctx, next)
		s.Counted(t.lifecycle.Ref())
	}
}

// fireIfDue returns the next slot, or the zero time if there is none.
func (t *timer) fireIfDue(ctx context.Context) (next time.Time, err error) {
	var dealtWith time.Time
	err = fire(ctx, t.scheduler, t.lifecycle, "slot/"+t.lifecycle.Name, func(r store.Reader, mark *slotMark) (verdict, error) {
		dealtWith = r.Now()
		outdated, err := t.outdated(r)
		if err != nil || outdated {
			return verdict{}, err
		}
		v := t.advance(mark, r.Now())
		dealtWith = mark.Slot
		return v, nil
	})
	return t.slots.Next(dealtWith), err
}

// sleepUntil returns at a time of day, or once the clock has been set back, which may bring another slot before it.
func (t *timer) sleepUntil(ctx context.Context, next time.Time) {
	st := t.scheduler.Store
	for now := st.Now(); now.Before(next); now = st.Now() {
		err := backoff.Sleep(ctx, min(next.Sub(now), clock.LongestSleep))
		if err != nil || clock.SetBack(now, st.Now()) {
			return
		}
	}
}

// tooFarAhead reports whether a mark was made by a clock that was so wrong that waiting for it would stop the schedule.
// Waiting is right for an hour of slots, or for the next slot alone if that is within a day: they have fired.
func (t *timer) tooFarAhead(mark, now time.Time) bool {
	ahead := mark.Sub(now)
	return ahead > clock.Leap || ahead > clock.FurthestAhead && mark.After(t.slots.Next(now))
}

// advance moves the mark to the newest slot that has come, and says whether that should fire.
// The mark moves back only from far ahead, so neither an edit, a restart nor a small step of the clock repeats a slot.
func (t *timer) advance(mark *slotMark, now time.Time) verdict {
	if clock.SetBack(t.began, now) {
		t.began = now
	}
	if t.tooFarAhead(mark.Slot, now) {
		mark.Slot = now
	}
	if mark.Schedule != t.identity && mark.Slot.Before(t.began) {
		mark.Slot = t.began
	}
	mark.Schedule = t.identity
	slot := t.slots.Latest(mark.Slot, now)
	if slot.IsZero() {
		return verdict{}
	}
	mark.Slot = slot
	late, catchUp := now.Sub(slot), t.lifecycle.Spec.CatchUp
	if late <= catchUp.Std() || slot.After(t.began) && late <= lateness {
		return verdict{due: true}
	}
	return verdict{missed: fmt.Sprintf("the slot at %s was missed by more than catchUp, %s", slot.Format(time.RFC3339), catchUp)}
}

// outdated reports whether the schedule has been edited, suspended or deleted through
// another node. One that was frozen or cut off reaches its slot before it hears of that.
func (t *timer) outdated(r store.Reader) (bool, error) {
	if !t.scheduler.Node.Shared() {
		return false, nil
	}
	stored, err := r.Resource(t.lifecycle.Ref())
	if errors.Is(err, store.ErrNotFound) {
		return true, nil
	}
	l, ok := stored.(*api.Lifecycle)
	return !ok || api.IsSuspended(l) || identity(l) != t.identity, err
}
