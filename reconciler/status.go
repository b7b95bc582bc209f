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
func (l *Loop) setConditions(obj api.Object, why, degraded *NotReady, progress *api.Condition) []api.Event {
	status := obj.CommonStatus()
	// The nodes of a stored status are no finding of this pass.
	if status.Nodes, status.WaitingFor = nil, nil; why != nil {
		status.WaitingFor = why.On
	}
	conditions := []api.Condition{readiness(why), {Type: api.Synced, Status: metav1.ConditionTrue, Reason: "Synced", Message: "its spec is as declared"}}
	if fault := obj.Head().Origin.SyncError; fault != "" {
		conditions[1] = api.Condition{Type: api.Synced, Status: metav1.ConditionFalse, Reason: "LastGoodSpec", Message: fault}
	}
	if degraded != nil {
		conditions = append(conditions, api.Condition{Type: api.Degraded, Status: metav1.ConditionTrue, Reason: degraded.Reason, Message: degraded.Message})
	}
	if progress != nil {
		conditions = append(conditions, *progress)
	}
	for i := range conditions {
		conditions[i].Message = l.Scrub(conditions[i].Message)
	}
	events := SetConditions(obj, conditions)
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

// SetConditions makes these the conditions of obj's generation, and returns an event for each transition.
func SetConditions(obj api.Object, conditions []api.Condition) (events []api.Event) {
	status := obj.CommonStatus()
	status.ObservedGeneration = obj.Head().Generation
	status.Conditions = slices.DeleteFunc(status.Conditions, func(c api.Condition) bool {
		return meta.FindStatusCondition(conditions, c.Type) == nil
	})
	for _, c := range conditions {
		c.ObservedGeneration, c.LastTransitionTime = status.ObservedGeneration, metav1.Time{}
		was, eventType := status.Condition(c.Type), eventTypeOf(obj, c)
		changed := was == nil || was.Status != c.Status || was.Reason != c.Reason
		if c.Type == api.Synced {
			changed = was == nil && eventType == api.EventWarning || was != nil && was.Message != c.Message
		}
		if c.Type == api.Progressing {
			changed = changed || was.Message != c.Message && c.Reason != api.ReasonEvalDelayed
		}
		if changed && eventType != "" {
			events = append(events, api.Event{Object: obj.Ref(), Type: eventType, Reason: c.Reason, Message: c.Message})
		}
		meta.SetStatusCondition(&status.Conditions, c)
	}
	return events
}

// eventTypeOf returns the type of the event that tells of a condition, or "" for none.
func eventTypeOf(obj api.Object, c api.Condition) string {
	switch ready := c.Type == api.Ready; {
	case ready && c.Status == metav1.ConditionUnknown:
		return ""
	case ready && c.Reason == api.ReasonSuspended && obj.Head().Suspended:
		return "" // the command has recorded it, with who gave it
	case ready && (c.Reason == api.ReasonSuspended || c.Reason == api.ReasonSourceInactive):
		return api.EventNormal
	case c.Type == api.Degraded || c.Status == metav1.ConditionFalse:
		return api.EventWarning
	}
	return api.EventNormal
}

func readiness(why *NotReady) api.Condition {
	if why == nil {
		return api.Condition{Type: api.Ready, Status: metav1.ConditionTrue, Reason: api.ReasonReady, Message: "ready"}
	}
	c := api.Condition{Type: api.Ready, Status: metav1.ConditionFalse, Reason: why.Reason, Message: why.Message}
	if why.Starting {
		c.Status = metav1.ConditionUnknown
	}
	return c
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
	// writes are those of [Pass.Later], and owed counts them by resource until they are stored.
	writes []lateWrite
	owed   map[api.Ref]int
}

type lateWrite struct {
	of    api.Ref
	write func(*store.Tx) error
}

func (w *statusWriter) later(of api.Ref, write func(*store.Tx) error) {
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
	if err == nil {
		for _, late := range writes {
			if w.owed[late.of]--; w.owed[late.of] == 0 {
				delete(w.owed, late.of)
			}
		}
		return true
	}
	if ctx.Err() == nil {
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
		if err := late.write(tx); err != nil {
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
