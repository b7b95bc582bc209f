// Package schedule fires Lifecycles. A firing is an item on the Lifecycle's own queue, or credit to take items of its queueInput.
package schedule

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"leather/api"
	"leather/internal/base/cron"
	"leather/internal/base/task"
	"leather/internal/work/clock"
	"leather/internal/work/cluster"
	"leather/store"
)

// Selector returns the queue whose items a lifecycle runs on.
func Selector(l *api.Lifecycle) store.Selector {
	if l.Spec.QueueInput != "" {
		return store.Selector{Queue: l.Spec.QueueInput}
	}
	return store.Selector{Queue: "@schedule:" + l.Name}
}

// CreditKey names the mark that counts how many items of its queueInput a lifecycle's latest firing may still take.
func CreditKey(lifecycle string) string { return "credit/" + lifecycle }

// Firing returns what lets a lifecycle run once more, unless a firing already waits. It reports whether there is anything to run.
func Firing(r store.Reader, l *api.Lifecycle) (effects store.Effects, found bool, err error) {
	selected := Selector(l)
	waiting, err := r.Waiting(selected.Queue, max(l.Spec.QueueBatchSize, 1))
	if err != nil {
		return effects, false, err
	}
	if l.Spec.QueueInput != "" {
		if len(waiting) == 0 {
			return effects, false, nil
		}
		effects.Wake = []store.Topic{selected.Topic()}
		effects.Marks = map[string]any{CreditKey(l.Name): min(len(waiting), l.Spec.QueueBatchSize)}
		return effects, true, nil
	}
	// One that waits to go on, after an outage or a failure, stands for the slots since as well.
	if len(waiting) == 0 {
		effects.Enqueue = []api.Item{{Queue: selected.Queue, Agent: l.Spec.Agent}}
	}
	return effects, true, nil
}

// Scheduler keeps a timer for each Lifecycle.
type Scheduler struct {
	Store *store.Store
	Node  *cluster.Node
	Log   *slog.Logger
	Tasks *task.Group
	// Counted is told of a Lifecycle whose next slot has changed.
	Counted func(api.Ref)
	// FiredEmpty is told of each firing that found its queueInput empty.
	FiredEmpty func()

	// started holds the names of the Lifecycles that this process has scheduled, so that once means once.
	started sync.Map
}

// Ensure keeps a lifecycle's timer running, and returns its next slot, if it has one.
func (s *Scheduler) Ensure(ctx context.Context, l *api.Lifecycle) (next time.Time, err error) {
	var slots *cron.Schedule
	if l.Spec.Schedule != "" {
		slots, err = cron.Parse(l.Spec.Schedule, l.Spec.TimeZone, l.Spec.DayMatch == "both")
		if err != nil {
			return next, err
		}
	}
	if slots != nil && !slots.Once() {
		t := &timer{scheduler: s, lifecycle: l, slots: slots, began: s.Store.Now(), identity: identity(l)}
		next = slots.Next(t.began)
		s.Tasks.Ensure("schedule "+l.Name, fmt.Sprint(t.identity, l.Spec.CatchUp, l.Spec.QueueInput, l.Spec.QueueBatchSize), t.run)
	} else {
		s.Stop(l.Name)
	}
	if _, started := s.started.Load(l.Name); !started && slots != nil && slots.Once() {
		if err := s.fireOnce(ctx, l); err != nil {
			return next, err
		}
	}
	s.started.Store(l.Name, true)
	return next, nil
}

// Stop ends a lifecycle's timer. A firing that waits stays.
func (s *Scheduler) Stop(name string) { s.Tasks.Stop("schedule " + name) }

// identity differs between two schedules, neither of which makes up for the other's slots.
func identity(l *api.Lifecycle) string {
	return fmt.Sprint(l.UID, " ", l.Spec.Schedule, " ", l.Spec.TimeZone, " ", l.Spec.DayMatch)
}

// fireOnce fires a schedule of once, unless it has fired since a node that still lives started.
func (s *Scheduler) fireOnce(ctx context.Context, l *api.Lifecycle) error {
	return fire(ctx, s, l, "once/"+l.Name, func(r store.Reader, fired *time.Time) (verdict, error) {
		if !s.Node.Shared() {
			return verdict{due: true}, nil
		}
		last := *fired
		if clock.SetBack(last, r.Now()) {
			last = time.Time{}
		}
		live, err := s.Node.Live(r)
		if err != nil || slices.ContainsFunc(live, func(n *store.Node) bool { return !n.Started.After(last) }) {
			return verdict{}, err
		}
		*fired = r.Now()
		return verdict{due: true}, nil
	})
}

// verdict says whether a lifecycle fires now.
type verdict struct {
	due bool
	// missed explains a slot that is passed over.
	missed string
}

// fire lets decide update the mark under key, and stores the firing in the same commit if it is due.
func fire[T any](
	ctx context.Context, s *Scheduler, l *api.Lifecycle, key string, decide func(store.Reader, *T) (verdict, error),
) error {
	var empty bool
	err := store.UpdateMark(ctx, s.Store, key, func(r store.Reader, mark *T) (effects store.Effects, err error) {
		empty = false
		v, err := decide(r, mark)
		if v.missed != "" {
			effects.AddWarning(l.Ref(), "SlotMissed", v.missed)
		}
		if err != nil || !v.due {
			return effects, err
		}
		effects, found, err := Firing(r, l)
		empty = !found
		return effects, err
	})
	if err == nil && empty {
		s.FiredEmpty()
	}
	return err
}
