package store

import "context"

// ItemsOn returns the items whose input is a hide, in whatever state and queue. It looks through all items.
func (r Reader) ItemsOn(hide string) ([]*Item, error) { return r.items(`hide = ? ORDER BY seq`, hide) }

// ItemsOf returns the items of a run.
func (r Reader) ItemsOf(run string) ([]*Item, error) {
	return r.items(`run <> '' AND run = ? ORDER BY seq`, run)
}

// Withdraw removes the chosen items, and cancels the runs that they have begun.
func (s *Store) Withdraw(ctx context.Context, reason string, choose func(Reader) ([]*Item, error)) error {
	return updateEach(ctx, s, choose, func(tx *txn, it *Item) error { return tx.discard(it, reason) })
}
