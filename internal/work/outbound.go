package work

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/store"
)

// maxOutboundDead keeps a tool that fails for months from filling the disk.
const maxOutboundDead = 1000

// firstDeadLetter returns the oldest item of a dead-letter queue, if it has one.
// A failed tool call is none: its run went on, and there is nothing to requeue.
func firstDeadLetter(r store.Reader, queue string) ([]*store.Item, error) {
	if queue != store.OutboundDead {
		return r.Waiting(queue, 1)
	}
	items, err := r.Waiting(queue, maxOutboundDead+1)
	return slices.DeleteFunc(items, func(it *store.Item) bool { return it.DiedIn == "" }), err
}

// NoteToolFailure adds a call that did not get through to outbound-dlq, which keeps the newest thousand.
func NoteToolFailure(ctx context.Context, st *store.Store, f tools.Failure) error {
	payload, err := json.Marshal(struct {
		Tool    string          `json:"tool"`
		Target  string          `json:"target"`
		Agent   string          `json:"agent"`
		Error   string          `json:"error"`
		Attempt int             `json:"attempt"`
		Args    json.RawMessage `json:"args"`
	}{f.Tool, f.Target, f.Agent, f.Error, f.Attempts, f.Args})
	if err != nil {
		return err
	}
	return st.Update(ctx, func(tx *store.Tx) error {
		full, err := tx.Holds(store.Selector{Queue: store.OutboundDead}, maxOutboundDead)
		if full {
			oldest, listErr := tx.Waiting(store.OutboundDead, 1)
			err = errors.Join(listErr, tx.Remove(oldest...))
		}
		return errors.Join(err, tx.Enqueue(&api.Item{ID: store.NewID("odlq"), Queue: store.OutboundDead,
			Agent: f.Agent, Payload: payload, Attempts: f.Attempts, Error: f.Error}))
	})
}
