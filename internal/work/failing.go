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

// runsSearched is how many ended runs are searched for one that was not cancelled.
const runsSearched = 5

// MarkFailing makes a ready Curing or Lifecycle Degraded while its runs or its deliveries fail.
// That is read from the store when a status is shown, so it is the same whichever node did the work.
func MarkFailing(r store.Reader, obj api.Object) error {
	if _, works := api.WorkOf(obj); !works || !api.IsReady(obj) {
		return nil
	}
	run, err := lastFailure(r, obj)
	if err != nil {
		return err
	}
	if run != nil {
		degrade(obj, "RunFailed", "its last run failed: "+run.Error, run.FinishedAt)
	}
	delivery, err := outbox.Failing(r, obj.Ref())
	if delivery != nil {
		degrade(obj, "DeliveryFailing", "a delivery failed: "+delivery.Error, delivery.EnqueuedAt)
	}
	return err
}

// lastFailure returns the newest run that has succeeded or failed, if it has failed. One of an earlier namesake does not count.
func lastFailure(r store.Reader, owner api.Object) (*api.Run, error) {
	runs, err := r.Runs(store.RunFilter{Page: store.Page{Limit: runsSearched}, Owner: owner.Ref(), Ended: true})
	i := slices.IndexFunc(runs, func(run *api.Run) bool { return run.Phase != api.Cancelled })
	if i < 0 || runs[i].Phase != api.Failed || runs[i].FinishedAt.Before(owner.Head().CreationTimestamp) {
		return nil, err
	}
	return runs[i], nil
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
