package reconciler

import (
	"context"
	"log/slog"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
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
		conditions[i].Message = l.opts.Scrub(conditions[i].Message)
	}
	events := SetConditions(obj, conditions)
	for _, e := range events {
		level := slog.LevelDebug
		if e.Type == api.EventWarning && status.WaitingFor == nil && !slices.Contains(l.opts.Quiet, e.Reason) || e.Reason == "LastGoodSpec" {
			level = slog.LevelWarn
		} else if e.Type == api.EventWarning {
			level = slog.LevelInfo
		}
		l.opts.Log.Log(context.Background(), level, "status changed", "resource", e.Object.String(), "reason", e.Reason, "message", e.Message)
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
