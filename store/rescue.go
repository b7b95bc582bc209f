package store

import (
	"context"

	"leather/api"
)

// Rescue lets the items that a dead process held wait again, and counts them.
// It spends no attempt. Only the holder of an SQLite store's [Lock] may call it, before it takes any.
func (s *Store) Rescue(ctx context.Context) (rescued int, err error) {
	err = s.update(ctx, func(tx *txn) (err error) {
		rescued, err = tx.rescueAll(true, `TRUE`)
		return err
	})
	return rescued, err
}

const holderGone = `holder NOT IN (SELECT incarnation FROM nodes WHERE incarnation <> '')`

// reclaim is [Store.Rescue] for the items and tickets that no living node holds.
func (tx *txn) reclaim(crashed bool) (int, error) {
	if err := tx.reclaimTickets(); err != nil {
		return 0, err
	}
	return tx.rescueAll(crashed, holderGone)
}

func (tx *txn) rescueAll(crashed bool, condition string) (int, error) {
	items, err := tx.items(`state = 1 AND ` + condition + ` ORDER BY seq`)
	if err != nil {
		return 0, err
	}
	for _, it := range items {
		if err := tx.rescue(it, crashed); err != nil {
			return 0, err
		}
	}
	return len(items), nil
}

func (tx *txn) rescue(it *Item, crashed bool) error {
	tx.touchItem(it)
	tx.touch(Records)
	err := tx.updateVersioned("runs", `phase = ?, error = 'the server stopped during the run'`, []any{api.Waiting},
		`(id = ? OR root <> '' AND root = ?) AND phase = ?`, it.Run, it.Run, api.Running)
	if err != nil {
		return err
	}
	cancelled, err := tx.advanceAfter(`DELETE FROM items WHERE seq = ? AND (SELECT phase FROM runs WHERE id = ?) = ?`,
		it.seq, it.Run, api.Cancelled)
	if err != nil || cancelled > 0 {
		return err
	}
	if crashed {
		it.Crashes++
	}
	if crashed && it.Crashes >= suspectCrashes {
		return tx.moveItems(it.Queue, it) // The other items get their turn first.
	}
	return tx.exec(`UPDATE items SET state = 0, holder = '', crashes = ? WHERE seq = ?`, it.Crashes, it.seq)
}
