package store

import (
	"context"

	"leather/api"
)

// StatusBatch is what many passes of the controllers have found.
type StatusBatch struct {
	// Edits are stored first.
	Edits []EditFunc
	// Objects hold the statuses. Those of deleted resources are dropped.
	Objects api.Set
	// Events need only their Object, Type, Reason and Message.
	Events []api.Event
}

// UpdateStatuses stores a batch.
func (s *Store) UpdateStatuses(ctx context.Context, batch StatusBatch) error {
	return s.update(ctx, func(tx *txn) error {
		if err := tx.editInSteps(batch.Edits); err != nil {
			return err
		}
		for _, obj := range batch.Objects {
			if err := tx.putStatus(obj); err != nil {
				return err
			}
		}
		return tx.addEffects(Effects{Events: batch.Events})
	})
}

// StatusUpdate is a resource's new status, with the events of its transitions.
type StatusUpdate struct {
	Object api.Object
	Events []api.Event
}

// UpdateStatusesAt stores the updates, but for those of resources that have been written after a resourceVersion.
func (s *Store) UpdateStatusesAt(ctx context.Context, version int64, updates []StatusUpdate) error {
	return s.update(ctx, func(tx *txn) error {
		changes, err := tx.Changes(version)
		if err != nil {
			return err
		}
		stale := map[api.Ref]bool{}
		for _, change := range changes {
			stale[change.Object.Ref()] = true
		}
		for _, u := range updates {
			if stale[u.Object.Ref()] {
				continue
			}
			if err := tx.putStatus(u.Object); err != nil {
				return err
			}
			if err := tx.addEffects(Effects{Events: u.Events}); err != nil {
				return err
			}
		}
		return nil
	})
}
