package reconciler

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"maps"
	"sync"
	"time"

	"leather/api"
	"leather/store"
)

const (
	// maxUnstoredEvents bounds memory while the store takes no writes.
	maxUnstoredEvents = 50000
	statusRetry       = 2 * time.Second
)

// statusWriter stores changed statuses in batches, so that no pass waits for the disk.
type statusWriter struct {
	store *store.Store
	log   *slog.Logger
	wake  chan struct{}

	// flushing keeps the batches in order, and guards failing.
	flushing sync.Mutex
	// failing is set from a failed flush until one succeeds, so that a lasting fault is logged once.
	failing bool

	mu   sync.Mutex
	next store.StatusBatch
	// editors holds the resource whose pass gave each edit that is yet to be stored, oldest first.
	editors []api.Ref
	// unstored counts those edits by resource.
	unstored map[api.Ref]int
}

func newStatusWriter(st *store.Store, log *slog.Logger) *statusWriter {
	return &statusWriter{
		store: st, log: log, wake: make(chan struct{}, 1),
		next: store.StatusBatch{Objects: api.Set{}}, unstored: map[api.Ref]int{},
	}
}

// submit queues a status and its events, unless the status has not changed.
func (w *statusWriter) submit(before, after api.Object, events []api.Event) {
	was, _ := json.Marshal(before.StatusValue()) // a status always encodes
	now, _ := json.Marshal(after.StatusValue())
	if bytes.Equal(was, now) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.next.Objects[after.Ref()] = after
	if len(w.next.Events) < maxUnstoredEvents {
		w.next.Events = append(w.next.Events, events...)
	}
	w.signal()
}

func (w *statusWriter) submitEdit(by api.Ref, edit store.EditFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.next.Edits = append(w.next.Edits, edit)
	w.editors = append(w.editors, by)
	w.unstored[by]++
	w.signal()
}

func (w *statusWriter) hasUnstoredEdits(by api.Ref) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.unstored[by] > 0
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
		retry = nil
		if stored := w.flush(ctx); !stored {
			retry = time.After(statusRetry)
		}
	}
}

// flush stores what has been submitted. What cannot be stored is kept for the next try.
func (w *statusWriter) flush(ctx context.Context) (stored bool) {
	w.flushing.Lock()
	defer w.flushing.Unlock()
	batch := w.take()
	if len(batch.Objects)+len(batch.Edits) == 0 {
		return true
	}
	err := w.store.UpdateStatuses(ctx, batch)
	if err != nil && !w.failing && ctx.Err() == nil {
		w.log.Error("cannot store status", "error", err)
	}
	w.failing = err != nil
	if err != nil {
		w.putBack(batch)
		return false
	}
	w.markStored(len(batch.Edits))
	return true
}

func (w *statusWriter) take() store.StatusBatch {
	w.mu.Lock()
	defer w.mu.Unlock()
	batch := w.next
	w.next = store.StatusBatch{Objects: api.Set{}}
	return batch
}

// putBack queues a batch again, ahead of what has been submitted since it was taken.
func (w *statusWriter) putBack(batch store.StatusBatch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.Copy(batch.Objects, w.next.Objects)
	batch.Events = append(batch.Events, w.next.Events...)
	batch.Edits = append(batch.Edits, w.next.Edits...)
	w.next = batch
}

// markStored notes that the n oldest edits are stored.
func (w *statusWriter) markStored(n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, ref := range w.editors[:n] {
		w.unstored[ref]--
		if w.unstored[ref] == 0 {
			delete(w.unstored, ref)
		}
	}
	w.editors = w.editors[n:]
}
