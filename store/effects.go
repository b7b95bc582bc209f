package store

import (
	"maps"
	"slices"
	"time"

	"leather/api"
)

// Effects are what follows from an operation, and is stored in the same commit. The zero value is nothing.
type Effects struct {
	Hides     []NewHide
	Artifacts []NewArtifact
	// Enqueue adds items at the tails of their queues.
	Enqueue []api.Item
	// Events need only their Object, Type, Reason and Message.
	Events []api.Event
	// Marks are stored by key, for [Reader.Mark].
	Marks map[string]any
	// Seen are kept for [Reader.Seen].
	Seen []SeenKey
	// States replace what is remembered for their keys.
	States []State
	// Wake names the topics to wake besides those of the changes.
	Wake []Topic
}

// NewHide is a hide with its bytes. Its size and digest are filled in, and so are a missing name and time.
type NewHide struct {
	api.Hide
	Content Blob
}

// NewArtifact is an artifact with its bytes. Its digest is filled in, and so are a missing name and time.
type NewArtifact struct {
	api.Artifact
	Content Blob
}

// SeenKey is a key that must not be taken twice within its scope.
type SeenKey struct {
	Scope, Key, Note string
	// Replace overwrites the note of a key that has been seen before.
	Replace bool
	// Expires is when the key may be forgotten. Zero is never.
	Expires time.Time
}

// AddEvent adds a Normal event.
func (e *Effects) AddEvent(object api.Ref, reason, message string) {
	e.Events = append(e.Events, api.Event{Object: object, Type: api.EventNormal, Reason: reason, Message: message})
}

// AddWarning adds a Warning event.
func (e *Effects) AddWarning(object api.Ref, reason, message string) {
	e.Events = append(e.Events, api.Event{Object: object, Type: api.EventWarning, Reason: reason, Message: message})
}

func (tx *txn) addEffects(e Effects) error {
	if err := tx.addRecords(e); err != nil {
		return err
	}
	for _, item := range e.Enqueue {
		if err := tx.enqueue(&item); err != nil {
			return err
		}
	}
	for _, key := range slices.Sorted(maps.Keys(e.Marks)) {
		if err := tx.setMark(key, e.Marks[key]); err != nil {
			return err
		}
	}
	for _, key := range e.Seen {
		if err := tx.addSeen(key); err != nil {
			return err
		}
	}
	for _, state := range e.States {
		if err := tx.remember(state); err != nil {
			return err
		}
	}
	for _, topic := range e.Wake {
		tx.touch(topic)
	}
	return nil
}

func (tx *txn) addRecords(e Effects) error {
	for _, artifact := range e.Artifacts {
		if err := tx.addArtifact(&artifact.Artifact, artifact.Content); err != nil {
			return err
		}
	}
	for _, hide := range e.Hides {
		if err := tx.addHide(&hide.Hide, hide.Content); err != nil {
			return err
		}
	}
	for _, event := range e.Events {
		if err := tx.addEvent(event.Object, event.Type, event.Reason, event.Message); err != nil {
			return err
		}
	}
	return nil
}
