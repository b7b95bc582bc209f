package store

import (
	"context"

	"leather/api"
)

var insertEvent = insertInto("events", "seq, id, created_at, size, kind, name, type, reason, message", "")

// addEvent records that something happened to a resource.
func (tx *txn) addEvent(object api.Ref, eventType, reason, message string) error {
	version, err := tx.nextVersion()
	if err != nil {
		return err
	}
	tx.touch(Events)
	size := len(object.Name) + len(reason) + len(message)
	return tx.buffer.add(insertEvent, version, NewID("event"), micros(tx.now), size,
		object.Kind, object.Name, eventType, reason, message)
}

const selectEvents = `SELECT id, seq, created_at, kind, name, type, reason, message FROM events`

func eventColumns(e *api.Event) []any {
	return recordColumns(&e.Header, api.KindEvent, &e.Object.Kind, &e.Object.Name, &e.Type, &e.Reason, &e.Message)
}

// Events lists the events of one resource, or with the zero Ref all of them.
func (r Reader) Events(object api.Ref, p Page) ([]*api.Event, error) {
	var w where
	w.add(object.Name != "", "name = ? AND kind = ?", object.Name, object.Kind)
	query, args := w.newest(selectEvents, p)
	return list(r, eventColumns, query, args...)
}

// Event returns one event, or [ErrNotFound].
func (r Reader) Event(id string) (*api.Event, error) {
	rows, err := list(r, eventColumns, selectEvents+` WHERE id = ?`, id)
	return only("event", id, rows, err)
}

// AddEvent records that something happened to a resource.
func (s *Store) AddEvent(ctx context.Context, object api.Ref, eventType, reason, message string) error {
	return s.update(ctx, func(tx *txn) error { return tx.addEvent(object, eventType, reason, message) })
}
