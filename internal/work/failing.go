package work

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/work/outbox"
	"leather/store"
)

// runsSearched is how many of the newest runs are searched for one that was not cancelled, or for one that waits.
const runsSearched = 5

// marker makes a resource Degraded if it finds one sort of failure.
type marker func(store.Reader, api.Object) error

// markers holds those of each kind that has runs. A Channel's controller tells of its deliveries.
var markers = map[string][]marker{
	api.KindCuring:    {markFailedRun, markWaitingRun, markUntriedItem, markFailedDelivery},
	api.KindLifecycle: {markFailedRun, markWaitingRun, markFailedDelivery},
	api.KindChannel:   {markFailedRun, markWaitingRun},
}

// MarkFailing makes a ready resource Degraded while its runs, its items or its deliveries fail.
// That is read from the store when a status is shown, so it is the same whichever node did the work.
func MarkFailing(r store.Reader, obj api.Object) error {
	if !api.IsReady(obj) {
		return nil
	}
	for _, mark := range markers[obj.Head().Kind] {
		if err := mark(r, obj); err != nil {
			return err
		}
	}
	return nil
}

// markFailedRun looks at the newest run that has succeeded or failed. One of an earlier namesake does not count.
func markFailedRun(r store.Reader, obj api.Object) error {
	runs, err := r.Runs(store.RunFilter{Page: store.Page{Limit: runsSearched}, Owner: obj.Ref(), Ended: true})
	i := slices.IndexFunc(runs, func(run *api.Run) bool { return run.Phase != api.Cancelled })
	if i >= 0 && runs[i].Phase == api.Failed && !runs[i].FinishedAt.Before(obj.Head().CreationTimestamp) {
		degrade(obj, "RunFailed", "its last run failed: "+runs[i].Error, runs[i].FinishedAt)
	}
	return err
}

// markWaitingRun looks for a run that goes on after a failure. In an outage none ends, so none would count as failed.
func markWaitingRun(r store.Reader, obj api.Object) error {
	runs, err := r.Runs(store.RunFilter{Page: store.Page{Limit: runsSearched}, Owner: obj.Ref()})
	i := slices.IndexFunc(runs, func(run *api.Run) bool { return run.Phase == api.Waiting && run.Error != "" })
	if i >= 0 {
		degrade(obj, "RunWaiting", "a run waits to try again: "+runs[i].Error, runs[i].CreationTimestamp)
	}
	return err
}

// markUntriedItem looks for a dead letter that never came to a run, as for want of a key. A later run clears that.
func markUntriedItem(r store.Reader, obj api.Object) error {
	c := obj.(*api.Curing)
	if c.Status.Dead == 0 {
		return nil
	}
	dead, err := r.LastDead(CuringSelector(c))
	if err != nil || dead == nil || dead.Run != "" {
		return err
	}
	last, err := newestRun(r, store.RunFilter{Owner: c.Ref()})
	if last.CreationTimestamp.Before(dead.EnqueuedAt) {
		degrade(c, "ItemFailed", "its last item became a dead letter without a run: "+dead.Error, dead.EnqueuedAt)
	}
	return err
}

func markFailedDelivery(r store.Reader, obj api.Object) error {
	delivery, err := outbox.Failing(r, obj.Ref())
	if delivery != nil {
		degrade(obj, "DeliveryFailing", "a delivery failed: "+delivery.Error, delivery.EnqueuedAt)
	}
	return err
}

// degrade joins a message to any that the condition has, under the first reason.
func degrade(obj api.Object, reason, message string, since time.Time) {
	status := obj.CommonStatus()
	if known := status.Condition(api.Degraded); known != nil {
		known.Message += "; " + message
		return
	}
	meta.SetStatusCondition(&status.Conditions, api.Condition{
		Type: api.Degraded, Status: metav1.ConditionTrue, Reason: reason, Message: message,
		ObservedGeneration: status.ObservedGeneration, LastTransitionTime: metav1.NewTime(since),
	})
}
