package reconciler

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/store"
)

// setConditions writes the outcome of a pass into obj's status, and returns an event for each transition.
func (l *Loop) setConditions(obj api.Object, why, degraded *NotReady) (events []api.Event) {
	status, generation := obj.CommonStatus(), obj.Head().Generation
	status.ObservedGeneration, status.WaitingFor = generation, nil
	set := func(c api.Condition, eventType string) {
		c.ObservedGeneration, c.Message = generation, l.Scrub(c.Message)
		was := status.Condition(c.Type)
		changed := was == nil || was.Status != c.Status || was.Reason != c.Reason
		if c.Type == api.Synced {
			changed = was == nil && eventType == api.EventWarning || was != nil && was.Message != c.Message
		}
		if changed && eventType != "" {
			events = append(events, api.Event{Object: obj.Ref(), Type: eventType, Reason: c.Reason, Message: c.Message})
		}
		meta.SetStatusCondition(&status.Conditions, c)
	}
	ready, eventType := readiness(why)
	if ready.Reason == api.ReasonSuspended && obj.Head().Suspended {
		eventType = "" // the command has recorded it, with who gave it
	}
	set(ready, eventType)
	if why != nil {
		status.WaitingFor = why.On
	}
	if fault := obj.Head().Origin.SyncError; fault != "" {
		set(api.Condition{Type: api.Synced, Status: metav1.ConditionFalse, Reason: "LastGoodSpec", Message: fault}, api.EventWarning)
	} else {
		set(api.Condition{Type: api.Synced, Status: metav1.ConditionTrue, Reason: "Synced", Message: "its spec is as declared"}, api.EventNormal)
	}
	if degraded != nil {
		set(api.Condition{Type: api.Degraded, Status: metav1.ConditionTrue, Reason: degraded.Reason, Message: degraded.Message}, api.EventWarning)
	} else {
		meta.RemoveStatusCondition(&status.Conditions, api.Degraded)
	}
	for _, e := range events {
		level := slog.LevelDebug
		if e.Type == api.EventWarning && status.WaitingFor == nil && !slices.Contains(l.Quiet, e.Reason) || e.Reason == "LastGoodSpec" {
			level = slog.LevelWarn
		} else if e.Type == api.EventWarning {
			level = slog.LevelInfo
		}
		l.Log.Log(context.Background(), level, "status changed", "resource", e.Object.String(), "reason", e.Reason, "message", e.Message)
	}
	return events
}

func readiness(why *NotReady) (c api.Condition, eventType string) {
	if why == nil {
		return api.Condition{Type: api.Ready, Status: metav1.ConditionTrue, Reason: api.ReasonReady, Message: "ready"}, api.EventNormal
	}
	c = api.Condition{Type: api.Ready, Status: metav1.ConditionFalse, Reason: why.Reason, Message: why.Message}
	switch {
	case why.Starting:
		c.Status = metav1.ConditionUnknown
		return c, ""
	case why.Reason == api.ReasonSuspended || why.Reason == api.ReasonSourceInactive:
		return c, api.EventNormal
	}
	return c, api.EventWarning
}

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
	changed, events := w.changed, w.events
	w.changed, w.events = nil, nil
	w.mu.Unlock()
	if len(changed) == 0 {
		return true
	}
	err := w.store.Update(ctx, func(tx *store.Tx) error { return writeStatuses(tx, changed, events) })
	if err == nil {
		return true
	}
	if ctx.Err() == nil {
		w.log.Error("cannot store status", "error", err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for ref, newer := range w.changed {
		changed[ref] = newer
	}
	w.changed, w.events = changed, append(events, w.events...)
	return false
}

func writeStatuses(tx *store.Tx, changed api.Set, events []api.Event) error {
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
