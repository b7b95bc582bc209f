package reconciler

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"time"

	"leather/api"
	"leather/store"
)

// maxUnstoredEvents bounds memory while the store takes no writes.
const maxUnstoredEvents = 50000

// statusWriter stores changed statuses in batches, so that no pass waits for the disk.
type statusWriter struct {
	store *store.Store
	log   *slog.Logger
	wake  chan struct{}

	flushing sync.Mutex
	mu       sync.Mutex
	changed  api.Set
	events   []api.Event
	// writes are those of [Pass.Later], and owed counts them by resource until they are stored.
	writes []lateWrite
	owed   map[api.Ref]int
	// failing is set from a failed flush until one succeeds, so that a lasting fault is logged once.
	failing bool
}

type lateWrite struct {
	of    api.Ref
	write store.RolloutFunc
}

func (w *statusWriter) later(of api.Ref, write store.RolloutFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.owed == nil {
		w.owed = map[api.Ref]int{}
	}
	w.writes = append(w.writes, lateWrite{of, write})
	w.owed[of]++
	w.signal()
}

func (w *statusWriter) owes(ref api.Ref) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.owed[ref] > 0
}

func (w *statusWriter) submit(before, after api.Object, events []api.Event) {
	was, _ := json.Marshal(before.StatusValue())
	now, _ := json.Marshal(after.StatusValue())
	if bytes.Equal(was, now) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.changed == nil {
		w.changed = api.Set{}
	}
	w.changed[after.Ref()] = after
	if len(w.events) < maxUnstoredEvents {
		w.events = append(w.events, events...)
	}
	w.signal()
}

func (w *statusWriter) signal() {
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *statusWriter) run(ctx context.Context) {
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-w.wake:
			if retry != nil {
				continue
			}
		case <-retry:
		}
		if retry = nil; !w.flush(ctx) {
			retry = time.After(2 * time.Second)
		}
	}
}

// flush stores what has been submitted. What cannot be stored is kept for the next try.
func (w *statusWriter) flush(ctx context.Context) (stored bool) {
	w.flushing.Lock()
	defer w.flushing.Unlock()
	w.mu.Lock()
	changed, events, writes := w.changed, w.events, w.writes
	w.changed, w.events, w.writes = nil, nil, nil
	w.mu.Unlock()
	if len(changed)+len(writes) == 0 {
		return true
	}
	err := w.store.Update(ctx, func(tx *store.Tx) error { return writeStatuses(tx, changed, events, writes) })
	w.mu.Lock()
	defer w.mu.Unlock()
	failedBefore := w.failing
	w.failing = err != nil
	if err == nil {
		for _, late := range writes {
			if w.owed[late.of]--; w.owed[late.of] == 0 {
				delete(w.owed, late.of)
			}
		}
		return true
	}
	if !failedBefore && ctx.Err() == nil {
		w.log.Error("cannot store status", "error", err)
	}
	if changed == nil {
		changed = api.Set{}
	}
	for ref, newer := range w.changed {
		changed[ref] = newer
	}
	w.changed, w.events, w.writes = changed, append(events, w.events...), append(writes, w.writes...)
	return false
}

func writeStatuses(tx *store.Tx, changed api.Set, events []api.Event, writes []lateWrite) error {
	for _, late := range writes {
		if err := tx.UpdateRollout(late.write); err != nil {
			return err
		}
	}
	for _, obj := range changed {
		if err := tx.PutStatus(obj); err != nil {
			return err
		}
	}
	for _, e := range events {
		if err := tx.AddEvent(e.Object, e.Type, e.Reason, e.Message); err != nil {
			return err
		}
	}
	return nil
}
