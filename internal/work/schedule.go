package work

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"leather/api"
	"leather/internal/base/cron"
	"leather/store"
)

// lateness is how far behind a running timer may be and still fire, whatever catchUp says.
const lateness = time.Minute

// slotMark is the newest slot that has been dealt with, and of which schedule.
type slotMark struct {
	Slot     time.Time `json:"slot"`
	Schedule string    `json:"schedule"`
}

// Schedule keeps a lifecycle's timer running, and returns its next slot, if it has one.
func (e *Engine) Schedule(ctx context.Context, l *api.Lifecycle) (next time.Time, err error) {
	e.mu.Lock()
	first := !e.started[l.Name]
	e.mu.Unlock()
	var schedule *cron.Schedule
	if l.Spec.Schedule != "" {
		if schedule, err = cron.Parse(l.Spec.Schedule, l.Spec.TimeZone, l.Spec.DayMatch == "both"); err != nil {
			return next, err
		}
	}
	if schedule != nil && !schedule.Once() {
		t := &timer{Engine: e, lifecycle: l, schedule: schedule, began: e.Store.Now(), identity: scheduleIdentity(l)}
		e.tasks.Ensure("schedule "+l.Name, fmt.Sprint(t.identity, l.Spec.CatchUp, l.Spec.QueueInput, l.Spec.QueueBatchSize), t.run)
		next = schedule.Next(t.began)
	} else {
		e.Unschedule(l.Name)
		if schedule != nil && first {
			if err := e.fire(ctx, l, func(tx *store.Tx) (bool, error) { return e.dueOnce(tx, l) }); err != nil {
				return next, err
			}
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.started[l.Name] = true
	return next, nil
}

func scheduleIdentity(l *api.Lifecycle) string {
	return fmt.Sprint(l.UID, " ", l.Spec.Schedule, " ", l.Spec.TimeZone, " ", l.Spec.DayMatch)
}

// dueOnce reports whether a schedule of once should fire: unless it has since a node that still lives started.
func (e *Engine) dueOnce(tx *store.Tx, l *api.Lifecycle) (bool, error) {
	if !e.Node.Shared() {
		return true, nil
	}
	key, fired := "once/"+l.Name, time.Time{}
	_, markErr := tx.Mark(key, &fired)
	if setBack(fired, tx.Now()) {
		fired = time.Time{}
	}
	live, err := e.Node.Live(tx.Reader)
	if err = errors.Join(err, markErr); err != nil || slices.ContainsFunc(live, func(n *store.Node) bool { return !n.Started.After(fired) }) {
		return false, err
	}
	return true, tx.SetMark(key, tx.Now())
}

// Unschedule stops a lifecycle's timer. A firing that waits stays.
func (e *Engine) Unschedule(name string) { e.tasks.Stop("schedule " + name) }

type timer struct {
	*Engine
	lifecycle *api.Lifecycle
	schedule  *cron.Schedule
	// identity differs between two schedules, neither of which makes up for the other's slots.
	identity string
	began    time.Time
}

func (t *timer) run(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; {
		var dealtWith time.Time
		err := t.fire(ctx, t.lifecycle, func(tx *store.Tx) (due bool, err error) {
			dealtWith, due, err = t.advance(tx)
			return due, err
		})
		next := t.schedule.Next(dealtWith)
		if err != nil {
			if failures++; failures%60 == 1 && ctx.Err() == nil {
				t.Log.Error("cannot store a firing; trying again", "resource", t.lifecycle.Ref().String(), "error", err)
			}
			next = t.Store.Now().Add(storeRetry)
		} else if failures = 0; next.IsZero() {
			<-ctx.Done()
		}
		t.await(ctx, next)
		t.Counted(t.lifecycle.Ref())
	}
}

// await returns at a time of day, or once the clock has been set back, which may bring another slot before it.
func (t *timer) await(ctx context.Context, next time.Time) {
	for now := t.Store.Now(); now.Before(next); now = t.Store.Now() {
		if !sleep(ctx, min(next.Sub(now), longestSleep)) || setBack(now, t.Store.Now()) {
			return
		}
	}
}

// tooFarAhead reports whether a mark was made by a clock that was so wrong that waiting for it would stop the schedule.
// Waiting is right for an hour of slots, or for the next slot alone if that is within a day: they have fired.
func (t *timer) tooFarAhead(mark, now time.Time) bool {
	ahead := mark.Sub(now)
	return ahead > leap || ahead > furthestAhead && mark.After(t.schedule.Next(now))
}

// advance stores the newest slot that has come, and reports whether it should fire.
// The mark moves back only from far ahead, so neither an edit, a restart nor a small step of the clock repeats a slot.
func (t *timer) advance(tx *store.Tx) (dealtWith time.Time, due bool, err error) {
	if outdated, err := t.outdated(tx); err != nil || outdated {
		return tx.Now(), false, err
	}
	key, mark := "slot/"+t.lifecycle.Name, slotMark{}
	if _, err := tx.Mark(key, &mark); err != nil {
		return dealtWith, false, err
	}
	if setBack(t.began, tx.Now()) {
		t.began = tx.Now()
	}
	edited, rewound := mark.Schedule != t.identity, t.tooFarAhead(mark.Slot, tx.Now())
	if rewound {
		mark.Slot = tx.Now()
	}
	if edited && mark.Slot.Before(t.began) {
		mark.Slot = t.began
	}
	slot := t.schedule.Latest(mark.Slot, tx.Now())
	if !slot.IsZero() {
		late := tx.Now().Sub(slot)
		mark.Slot, due = slot, late <= t.lifecycle.Spec.CatchUp.Std() || slot.After(t.began) && late <= lateness
		if !due {
			err = tx.AddEvent(t.lifecycle.Ref(), api.EventWarning, "SlotMissed",
				fmt.Sprintf("the slot at %s was missed by more than catchUp, %s", slot.Format(time.RFC3339), t.lifecycle.Spec.CatchUp))
		}
	}
	if edited || rewound || !slot.IsZero() {
		err = errors.Join(err, tx.SetMark(key, slotMark{Slot: mark.Slot, Schedule: t.identity}))
	}
	return mark.Slot, due, err
}

// outdated reports whether the schedule has been edited, suspended or deleted through
// another node. One that was frozen or cut off reaches its slot before it hears of that.
func (t *timer) outdated(tx *store.Tx) (bool, error) {
	if !t.Node.Shared() {
		return false, nil
	}
	stored, err := tx.Resource(t.lifecycle.Ref())
	if errors.Is(err, store.ErrNotFound) {
		return true, nil
	}
	l, ok := stored.(*api.Lifecycle)
	return !ok || api.IsSuspended(l) || scheduleIdentity(l) != t.identity, err
}

// fire queues a firing, in one transaction with due if that says so.
func (e *Engine) fire(ctx context.Context, l *api.Lifecycle, due func(*store.Tx) (bool, error)) error {
	var empty bool
	err := e.Store.Update(ctx, func(tx *store.Tx) error {
		if fire, err := due(tx); err != nil || !fire {
			return err
		}
		edit, found, err := firing(tx.Reader, l)
		if err != nil {
			return err
		}
		empty = !found
		return tx.Edit(edit)
	})
	// A firing on an empty queueInput runs nothing, and is still a job done.
	if err == nil && empty && e.quota.reserve() {
		e.quota.release(true)
	}
	return err
}

// firing returns the edit that lets a lifecycle run once more, unless a firing already waits.
// It reports whether there is anything to run.
func firing(r store.Reader, l *api.Lifecycle) (edit store.Edit, found bool, err error) {
	selected := lifecycleSelector(l)
	waiting, err := r.Waiting(selected.Queue, max(l.Spec.QueueBatchSize, 1))
	if err != nil {
		return edit, false, err
	}
	if l.Spec.QueueInput != "" {
		if len(waiting) == 0 {
			return edit, false, nil
		}
		edit.Wake = []store.Topic{selected.Topic()}
		edit.Marks = map[string]any{creditMark(l.Name): min(len(waiting), l.Spec.QueueBatchSize)}
		return edit, true, nil
	}
	// One that waits to go on, after an outage or a failure, stands for the slots since as well.
	if len(waiting) == 0 {
		edit.Enqueue = []api.Item{{Queue: selected.Queue, Agent: l.Spec.Agent}}
	}
	return edit, true, nil
}
