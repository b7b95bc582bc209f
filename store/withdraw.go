package store

import (
	"context"
	"errors"
)

// ItemsOn returns the items whose input is a hide, in whatever state and queue. It looks through all items.
func (r Reader) ItemsOn(hide string) ([]*Item, error) { return r.items(`hide = ? ORDER BY seq`, hide) }

// ItemsOf returns the items of a run.
func (r Reader) ItemsOf(run string) ([]*Item, error) {
	return r.items(`run <> '' AND run = ? ORDER BY seq`, run)
}

// Withdraw removes the chosen items, and cancels the runs that they have begun.
func (s *Store) Withdraw(ctx context.Context, reason string, choose func(Reader) ([]*Item, error)) error {
	return updateEach(ctx, s, choose, func(tx *txn, it *Item) error {
		if it.Run == "" {
			return tx.removeItems(it)
		}
		err := tx.cancelRun(it.Run, reason)
		if errors.Is(err, ErrEnded) && it.state != leased {
			return tx.removeItems(it) // It waits for another try.
		}
		if errors.Is(err, ErrEnded) {
			return nil
		}
		return err
	})
}
