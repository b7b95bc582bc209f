package store

import (
	"context"
	"errors"
	"fmt"

	"leather/api"
)

// Edit is a change to the resources, with what has to be stored along with it. The zero Edit changes nothing.
type Edit struct {
	// Put stores metadata and specs, and keeps the stored statuses. An object with no UID is new.
	Put []api.Object
	// Delete fails with [ErrNotFound] for a resource that is not stored.
	Delete []api.Ref
	// UsedBy is an owner of resources that uses this store, for [Reader.UsesOriginal].
	UsedBy string
	// Rollout replaces the rollout of an agent.
	Rollout *RolloutChange
	// ForgetSeen is a scope whose seen keys are removed.
	ForgetSeen string
	// ForgetStates is a resource that is to remember nothing.
	ForgetStates api.Ref
	Effects
}

// EditFunc decides on an edit from what is stored. It may be called more than once, so it must have no other effect.
type EditFunc func(Reader) (Edit, error)

// EditResources stores the edits of all the steps in one commit, or none of them. Each step reads what the earlier ones wrote.
func (s *Store) EditResources(ctx context.Context, steps ...EditFunc) error {
	return s.update(ctx, func(tx *txn) error { return tx.editInSteps(steps) })
}

var errDryRun = errors.New("dry run")

// DryRunEdits calls the steps as [Store.EditResources] does, and stores nothing.
func (s *Store) DryRunEdits(ctx context.Context, steps ...EditFunc) error {
	err := s.update(ctx, func(tx *txn) error {
		if err := tx.editInSteps(steps); err != nil {
			return err
		}
		return errDryRun
	})
	if errors.Is(err, errDryRun) {
		return nil
	}
	return err
}

func (tx *txn) editInSteps(steps []EditFunc) error {
	for _, step := range steps {
		edit, err := step(tx.Reader)
		if err != nil {
			return err
		}
		if err := tx.applyEdit(edit); err != nil {
			return err
		}
	}
	return nil
}

// applyEdit stores an edit.
func (tx *txn) applyEdit(e Edit) error {
	if err := tx.editResources(e); err != nil {
		return err
	}
	if e.ForgetSeen != "" {
		if err := tx.forgetSeen(e.ForgetSeen); err != nil {
			return err
		}
	}
	if err := tx.forgetStates(e.ForgetStates); err != nil {
		return err
	}
	if e.UsedBy != "" {
		if err := tx.noteUseBy(e.UsedBy); err != nil {
			return err
		}
	}
	if err := tx.addEffects(e.Effects); err != nil {
		return err
	}
	return tx.changeRollout(e.Rollout)
}

func (tx *txn) editResources(e Edit) error {
	for _, obj := range e.Put {
		if err := tx.putResource(obj); err != nil {
			return fmt.Errorf("store %s: %w", obj.Ref(), err)
		}
	}
	for _, ref := range e.Delete {
		if err := tx.deleteResource(ref); err != nil {
			return err
		}
	}
	return nil
}
