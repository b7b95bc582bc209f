package work

import (
	"fmt"

	"leather/api"
	"leather/internal/spec/rollout"
	"leather/internal/work/intake"
	"leather/internal/work/schedule"
	"leather/store"
)

// Trigger returns the edit that asks for a resource's work to be done now.
func Trigger(r store.Reader, obj api.Object) (edit store.Edit, err error) {
	if api.IsSuspended(obj) {
		return edit, fmt.Errorf("%s is suspended; resume it first", obj.Ref())
	}
	switch obj := obj.(type) {
	case *api.Lifecycle:
		if obj.Spec.Schedule == "" {
			return edit, fmt.Errorf("%s has no schedule: it takes the items of %s as they come", obj.Ref(), obj.Spec.QueueInput)
		}
		edit.Effects, _, err = schedule.Firing(r, obj)
		return edit, err
	case *api.Eval:
		edit = raise(obj)
		edit.Rollout, err = rollout.Forget(r, obj)
		return edit, err
	}
	if api.KindOf(obj).Restarts {
		return raise(obj), nil
	}
	return edit, fmt.Errorf("%s cannot be triggered; lifecycles, workers, sources, mcpservers and evals can", obj.Ref())
}

// Reset returns the edit that makes a worker forget all that it has seen, and poll at once.
func Reset(w *api.Worker) store.Edit {
	edit := intake.ResetWorker(w)
	edit.Put = raise(w).Put
	return edit
}

// raise returns the edit that counts a trigger, which the resource's controller then acts on.
func raise(obj api.Object) store.Edit {
	raised := obj.Copy()
	raised.Head().Triggers++
	return store.Edit{Put: []api.Object{raised}}
}
