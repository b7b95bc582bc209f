package reconciler

import (
	"context"
	"log/slog"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
)

const reasonLastGoodSpec = "LastGoodSpec"

// setConditions writes the outcome of a pass into obj's status, and returns an event for each transition.
func (l *Loop) setConditions(obj api.Object, why, degraded *NotReady, progress *api.Condition) []api.Event {
	status := obj.CommonStatus()
	status.Nodes = nil // the nodes of a stored status are no finding of this pass
	status.WaitingFor = nil
	if why != nil {
		status.WaitingFor = why.On
	}
	conditions := []api.Condition{readyCondition(why), syncedCondition(obj)}
	if degraded != nil {
		conditions = append(conditions, api.Condition{
			Type: api.Degraded, Status: metav1.ConditionTrue, Reason: degraded.Reason, Message: degraded.Message,
		})
	}
	if progress != nil {
		conditions = append(conditions, *progress)
	}
	for i := range conditions {
		conditions[i].Message = l.opts.Scrub(conditions[i].Message)
	}
	events := SetConditions(obj, conditions)
	for _, e := range events {
		l.opts.Log.Log(context.Background(), l.logLevel(e, status.WaitingFor), "status changed",
			"resource", e.Object.String(), "reason", e.Reason, "message", e.Message)
	}
	return events
}

// logLevel warns of a fault at the resource that has it, and not at each one that waits for that.
func (l *Loop) logLevel(e api.Event, waitingFor *api.Ref) slog.Level {
	switch {
	case e.Type != api.EventWarning:
		return slog.LevelDebug
	case e.Reason == reasonLastGoodSpec:
		return slog.LevelWarn
	case waitingFor != nil || slices.Contains(l.hooks.QuietReasons, e.Reason):
		return slog.LevelInfo
	}
	return slog.LevelWarn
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
		eventType := eventTypeOf(obj, c)
		if eventType != "" && isTransition(status.Condition(c.Type), c) {
			events = append(events, api.Event{Object: obj.Ref(), Type: eventType, Reason: c.Reason, Message: c.Message})
		}
		meta.SetStatusCondition(&status.Conditions, c)
	}
	return events
}

// isTransition reports whether a condition is news. was is nil if the resource did not have it.
func isTransition(was *api.Condition, now api.Condition) bool {
	switch {
	case was == nil:
		return now.Type != api.Synced || now.Status == metav1.ConditionFalse
	case now.Type == api.Synced:
		return was.Message != now.Message
	case was.Status != now.Status || was.Reason != now.Reason:
		return true
	}
	delayed := now.Reason == api.ReasonEvalDelayed || now.Reason == api.ReasonRolloutDelayed
	return now.Type == api.Progressing && was.Message != now.Message && !delayed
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

func syncedCondition(obj api.Object) api.Condition {
	if fault := obj.Head().Origin.SyncError; fault != "" {
		return api.Condition{Type: api.Synced, Status: metav1.ConditionFalse, Reason: reasonLastGoodSpec, Message: fault}
	}
	return api.Condition{Type: api.Synced, Status: metav1.ConditionTrue, Reason: "Synced", Message: "its spec is as declared"}
}

func readyCondition(why *NotReady) api.Condition {
	if why == nil {
		return api.Condition{Type: api.Ready, Status: metav1.ConditionTrue, Reason: api.ReasonReady, Message: "ready"}
	}
	c := api.Condition{Type: api.Ready, Status: metav1.ConditionFalse, Reason: why.Reason, Message: why.Message}
	if why.Starting {
		c.Status = metav1.ConditionUnknown
	}
	return c
}
