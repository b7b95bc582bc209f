package ask

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"time"

	"leather/api"
	"leather/internal/base/backoff"
	"leather/store"
)

const (
	// A follower rests for shortestPause after each look, or for restFactor times as long as that took.
	shortestPause = 20 * time.Millisecond
	restFactor    = 10
)

// Tracker tells where the work on a hide stands, whichever node does it.
type Tracker struct {
	Store *store.Store
	// Catalog holds the resources with their status.
	Catalog api.Catalog
	// FirstStage leaves out the stages that an answer is handed on to.
	FirstStage bool
}

// Outcome returns where the work stands now. The error is [store.ErrNotFound] if there is no such hide.
func (t Tracker) Outcome(ctx context.Context, hide string) (Outcome, error) {
	walked, err := t.trace(t.Store.Read(ctx), hide)
	if err != nil {
		return Outcome{}, err
	}
	outcome := newOutcome(hide, walked.legs, walked.usage)
	if outcome.State != api.Running {
		return outcome, nil
	}
	outcome.Draft, err = t.Store.ReadDraft(ctx, outcome.Run)
	if err != nil {
		return outcome, err
	}
	outcome.Page, outcome.Pages, err = t.Store.ReadBookmark(ctx, outcome.Run)
	return outcome, err
}

// Follow calls tell with the outcome now and after each change, and returns the last that it knew.
// It returns when the work has ended, and with an error if tell fails or ctx ends before that. It waits out a store that is away.
func (t Tracker) Follow(ctx context.Context, hide string, tell func(Outcome) error) (Outcome, error) {
	changed, stop := t.Store.Watch(store.Records, store.Queues, store.Resources, store.Drafts)
	defer stop()
	last, told := Outcome{ID: hide, Leg: Leg{State: Queued}}, false
	for {
		began := time.Now()
		now, err := t.Outcome(ctx, hide)
		rest := max(shortestPause, restFactor*time.Since(began))
		if err == nil && (!told || !reflect.DeepEqual(now, last)) {
			last, told = now, true
			err = tell(now)
		}
		if last.Ended() || err != nil && !errors.Is(err, store.ErrUnavailable) {
			return last, err
		}
		if err := backoff.Sleep(ctx, rest); err != nil {
			return last, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return last, context.Cause(ctx)
		}
	}
}

// Cancel ends what is left of the work. A run that also holds the input of others, as a batch does, is left to go on.
func (t Tracker) Cancel(ctx context.Context, hide, reason string) error {
	return t.Store.Withdraw(ctx, reason, func(r store.Reader) (items []*store.Item, err error) {
		walked, err := t.trace(r, hide)
		if err != nil {
			return nil, err
		}
		for _, it := range walked.open {
			shared, err := walked.isShared(it)
			if err != nil {
				return nil, err
			}
			if !shared {
				items = append(items, it)
			}
		}
		return items, nil
	})
}

// isShared reports whether an item's run holds items that stem from another hide.
func (t *trace) isShared(it *store.Item) (bool, error) {
	if it.Run == "" {
		return false, nil
	}
	held, err := t.reader.ItemsOf(it.Run)
	return slices.ContainsFunc(held, func(other *store.Item) bool { return !t.visited[other.Hide] }), err
}
