package work

import (
	"errors"
	"fmt"

	"leather/api"
	"leather/internal/spec/rollout"
	"leather/store"
)

// Trigger asks for a resource's work to be done now.
func Trigger(tx *store.Tx, obj api.Object) error {
	if api.IsSuspended(obj) {
		return fmt.Errorf("%s is suspended; resume it first", obj.Ref())
	}
	switch obj := obj.(type) {
	case *api.Lifecycle:
		if obj.Spec.Schedule == "" {
			return fmt.Errorf("%s has no schedule: it takes the items of %s as they come", obj.Ref(), obj.Spec.QueueInput)
		}
		_, err := queueFiring(tx, obj)
		return err
	case *api.Eval:
		return errors.Join(rollout.Forget(tx, obj), raise(tx, obj))
	case *api.Worker, *api.Source, *api.MCPServer:
		return raise(tx, obj)
	}
	return fmt.Errorf("%s cannot be triggered; lifecycles, workers, sources, mcpservers and evals can", obj.Ref())
}

func raise(tx *store.Tx, obj api.Object) error {
	raised := obj.Copy()
	raised.Head().Triggers++
	return tx.PutResource(raised)
}
