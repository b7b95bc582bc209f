package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"leather/api"
)

// Edit is a change to the resources, with what has to be stored along with it. The zero Edit changes nothing.
type Edit struct {
	// Put stores metadata and specs, and keeps the stored statuses. An object with no UID is new.
	Put []api.Object
	// Delete fails with [ErrNotFound] for a resource that is not stored.
	Delete []api.Ref
	// Events need only their Object, Type, Reason and Message.
	Events []api.Event
	// Marks are stored by key, for [Reader.Mark].
	Marks map[string]any
	// UsedBy is an owner of resources that uses this store, for [Reader.UsesOriginal].
	UsedBy string
	// Rollout replaces the rollout of an agent.
	Rollout *RolloutChange
	// ForgetSeen is a scope whose seen keys are removed.
	ForgetSeen string
	// Enqueue adds items to their queues.
	Enqueue []api.Item
	// Wake names the topics to wake besides those of the changes.
	Wake []Topic
}

// AddEvent adds a Normal event to the edit.
func (e *Edit) AddEvent(object api.Ref, reason, message string) {
	e.Events = append(e.Events, api.Event{Object: object, Type: api.EventNormal, Reason: reason, Message: message})
}

// EditFunc decides on an edit from what is stored. It may be called more than once, so it must have no other effect.
type EditFunc func(Reader) (Edit, error)

// EditResources stores the edits of all the steps in one commit, or none of them. Each step reads what the earlier ones wrote.
func (s *Store) EditResources(ctx context.Context, steps ...EditFunc) error {
	return s.Update(ctx, func(tx *Tx) error { return tx.editInSteps(steps) })
}

var errDryRun = errors.New("dry run")

// DryRunEdits calls the steps as [Store.EditResources] does, and stores nothing.
func (s *Store) DryRunEdits(ctx context.Context, steps ...EditFunc) error {
	err := s.Update(ctx, func(tx *Tx) error {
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

func (tx *Tx) editInSteps(steps []EditFunc) error {
	for _, step := range steps {
		edit, err := step(tx.Reader)
		if err != nil {
			return err
		}
		if err := tx.Edit(edit); err != nil {
			return err
		}
	}
	return nil
}

// Edit stores an edit.
func (tx *Tx) Edit(e Edit) error {
	if err := tx.editResources(e); err != nil {
		return err
	}
	if err := tx.editMarks(e); err != nil {
		return err
	}
	for _, item := range e.Enqueue {
		if err := tx.Enqueue(&item); err != nil {
			return err
		}
	}
	for _, topic := range e.Wake {
		tx.touch(topic)
	}
	return tx.changeRollout(e.Rollout)
}

func (tx *Tx) editResources(e Edit) error {
	for _, obj := range e.Put {
		if err := tx.PutResource(obj); err != nil {
			return fmt.Errorf("store %s: %w", obj.Ref(), err)
		}
	}
	for _, ref := range e.Delete {
		if err := tx.DeleteResource(ref); err != nil {
			return err
		}
	}
	for _, event := range e.Events {
		if err := tx.AddEvent(event.Object, event.Type, event.Reason, event.Message); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) editMarks(e Edit) error {
	for _, key := range slices.Sorted(maps.Keys(e.Marks)) {
		if err := tx.SetMark(key, e.Marks[key]); err != nil {
			return err
		}
	}
	if e.ForgetSeen != "" {
		if err := tx.ForgetSeen(e.ForgetSeen); err != nil {
			return err
		}
	}
	if e.UsedBy == "" {
		return nil
	}
	return tx.NoteUseBy(e.UsedBy)
}
