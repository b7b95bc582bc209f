package store

import (
	"context"
	"time"

	"leather/api"
)

// Submission is input on its way in: hides, items, or a hide with its items.
type Submission struct {
	Hides []NewHide
	Items []api.Item
	// Admit, if set, can refuse it by what is stored, such as the depth of a queue.
	Admit func(Reader) error
	// Delivery, if it has a key, keeps the same input from being stored again within RememberFor.
	Delivery    SeenKey
	RememberFor time.Duration
	// Counter, if set, is the key of a counter that is raised by one if it is stored.
	Counter string
}

// Submitted says whether a delivery had been stored before, and with which note.
type Submitted struct {
	Duplicate bool
	Note      string
}

// Submit stores input whole or not at all. A duplicate stores nothing, and is never refused.
func (s *Store) Submit(ctx context.Context, sub Submission) (result Submitted, err error) {
	err = s.update(ctx, func(tx *txn) (err error) {
		result, err = tx.submit(sub)
		return err
	})
	return result, err
}

func (tx *txn) submit(sub Submission) (result Submitted, err error) {
	var refusal error
	if sub.Admit != nil {
		refusal = sub.Admit(tx.Reader)
	}
	delivery := sub.Delivery
	isNew := refusal == nil
	if isNew && delivery.Key != "" {
		isNew, err = tx.markSeen(delivery.Scope, delivery.Key, delivery.Note, tx.now.Add(sub.RememberFor))
		if err != nil {
			return result, err
		}
	}
	if isNew && sub.Counter != "" {
		if err := tx.buffer.add(raiseCounter, sub.Counter, int64(1)); err != nil {
			return result, err
		}
	}
	if isNew {
		return result, tx.addEffects(Effects{Hides: sub.Hides, Enqueue: sub.Items})
	}
	if delivery.Key == "" {
		return result, refusal
	}
	result.Note, result.Duplicate, err = tx.Seen(delivery.Scope, delivery.Key)
	if err != nil || result.Duplicate {
		return result, err
	}
	return result, refusal
}

// Enqueue adds items at the tails of their queues.
func (s *Store) Enqueue(ctx context.Context, items ...api.Item) error {
	_, err := s.Submit(ctx, Submission{Items: items})
	return err
}

// EnqueueKeeping adds an item to a queue that keeps only its newest limit items.
func (s *Store) EnqueueKeeping(ctx context.Context, item api.Item, limit int) error {
	return s.update(ctx, func(tx *txn) error {
		full, err := tx.Holds(Selector{Queue: item.Queue}, limit)
		if err != nil {
			return err
		}
		if full {
			oldest, err := tx.Waiting(item.Queue, 1)
			if err != nil {
				return err
			}
			if err := tx.removeItems(oldest...); err != nil {
				return err
			}
		}
		return tx.addEffects(Effects{Enqueue: []api.Item{item}})
	})
}

// Move is an item, with the fields that it is to have, and the queue that it goes to.
type Move struct {
	Item  *Item
	Queue string
}

// MoveItems puts the items that choose returns at the tails of their new queues.
func (s *Store) MoveItems(ctx context.Context, choose func(Reader) ([]Move, error)) error {
	return updateEach(ctx, s, choose, func(tx *txn, m Move) error { return tx.moveItems(m.Queue, m.Item) })
}
