package server

import (
	"slices"

	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/work"
	"leather/store"
)

// present turns a stored object into what is true now: its counters are exact,
// and its conditions are unknown unless a running controller has set them.
func (l *lister) present(r store.Reader, named api.Named) error {
	if run, ok := named.(*api.Run); ok && l.live == nil && run.Phase == api.Running && run.Queue != "" {
		run.Phase = api.Waiting
		run.Error = noServer(l.store)
	}
	obj, ok := named.(api.Object)
	if !ok {
		return nil
	}
	if err := work.Observe(r, obj); err != nil {
		return err
	}
	switch status := obj.CommonStatus(); {
	case l.live == nil:
		message := noServer(l.store)
		if api.IsSuspended(obj) {
			message = "suspended, and " + message
		}
		setUnknown(obj, api.ReasonNoServer, message)
		api.MarkStopped(obj)
	case status.ObservedGeneration < obj.Head().Generation || status.Condition(api.Ready) == nil:
		setUnknown(obj, api.ReasonPending, "the server has not acted on this spec yet")
	}
	if l.live != nil && !api.IsSuspended(obj) && !api.IsInactive(obj) {
		l.setFault(obj)
	}
	return work.MarkFailing(r, obj)
}

// setFault makes a resource that takes in or does work unready while the store has a fault, which cannot itself be stored.
func (l *lister) setFault(obj api.Object) {
	if !api.KindOf(obj).Works {
		return
	}
	ready, fault := obj.CommonStatus().Condition(api.Ready), l.store.Fault()
	if fault != nil && ready != nil {
		ready.Status, ready.Reason = metav1.ConditionFalse, fault.Reason
		ready.Message = l.store.Location().String() + ": " + fault.Message
	}
}

func setUnknown(obj api.Object, reason, message string) {
	status := obj.CommonStatus()
	status.WaitingFor, status.Nodes = nil, nil
	status.Conditions = slices.DeleteFunc(status.Conditions, func(c api.Condition) bool {
		return c.Type != api.Synced || obj.Head().Origin.SyncError == ""
	})
	// The time is a fixed one, so that a watch sees no change where there is none.
	apimeta.SetStatusCondition(&status.Conditions, api.Condition{
		Type: api.Ready, Status: metav1.ConditionUnknown, Reason: reason, Message: message,
		ObservedGeneration: obj.Head().Generation, LastTransitionTime: metav1.NewTime(obj.Head().CreationTimestamp),
	})
}
