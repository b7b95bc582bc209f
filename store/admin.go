package store

import (
	"context"
	"math"

	"leather/api"
)

// DrainQueue deletes the items that wait in a queue, cancels the runs that they had begun, and counts the items.
func (s *Store) DrainQueue(ctx context.Context, queue string) (drained int, err error) {
	return s.RemoveItems(ctx, ItemFilter{Selector: Selector{Queue: queue}}, "its queue was drained")
}

// RetryDeadLetters moves all the dead letters of a queue back to its tail, and counts them.
// They keep their attempt counts, so each gets one more try.
func (s *Store) RetryDeadLetters(ctx context.Context, queue string) (moved int, err error) {
	err = s.update(ctx, func(tx *txn) error {
		dead, err := tx.Waiting(queue+DeadSuffix, math.MaxInt32)
		if err != nil {
			return err
		}
		for _, it := range dead {
			if err := tx.requeue(Requeueing{Item: it, Queue: queue}); err != nil {
				return err
			}
		}
		moved = len(dead)
		return nil
	})
	return moved, err
}

// DeleteHide removes a hide. One that is already gone is no error.
func (s *Store) DeleteHide(ctx context.Context, id string) error {
	return s.update(ctx, func(tx *txn) error { return tx.deleteHide(id) })
}

// TransferResources hands resources of an owner to other owners, and clears their sync errors.
// newOwner returns the owner for a resource of the given origin, or "" to leave the resource as it is.
func (s *Store) TransferResources(ctx context.Context, owner string, newOwner func(api.Origin) string) error {
	return s.update(ctx, func(tx *txn) error {
		owned, err := tx.Owned(owner)
		if err != nil {
			return err
		}
		for _, obj := range owned {
			origin := &obj.Head().Origin
			next := newOwner(*origin)
			if next == "" {
				continue
			}
			origin.Owner, origin.SyncError = next, ""
			if err := tx.putResource(obj); err != nil {
				return err
			}
		}
		return nil
	})
}
