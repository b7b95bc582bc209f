package store

import (
	"cmp"
	"time"

	"leather/api"
)

// batchDue returns when the batch that an item leads runs, however small it is then. That is zero if it has to be full.
// It follows from the item's arrival alone, so a slot is neither missed nor repeated, and one with no items is nothing.
func (s *sorter) batchDue(first *Item) (due time.Time) {
	if wait := s.want.Flow.Batch.Wait.Std(); wait > 0 {
		due = first.EnqueuedAt.Add(wait)
	}
	if s.slots != nil {
		due = earliest(due, s.slots.Next(first.EnqueuedAt))
	}
	if due.IsZero() {
		return due
	}
	return latest(due, first.NotBefore, s.tx.now) // No earlier than now, so that all that has arrived is sorted first.
}

// followers is the condition for the items of a line that can join the batch of its first.
const followers = inLine + ` AND ` + isBehind + ` AND run = ''`

// releaseFullBatches lets the batches that have reached their size be claimed.
func (s *sorter) releaseFullBatches() error {
	size := s.want.Flow.Batch.Size
	if size == 0 {
		return nil
	}
	for line := range s.grown {
		err := s.tx.exec(`UPDATE items SET state = ? WHERE `+inLine+` AND `+isHeld+` AND run = ''
			AND (SELECT count(*) FROM (SELECT 1 FROM items WHERE `+followers+` LIMIT ?) AS others) = ?`,
			ready, line, line, size-1, size-1)
		if err != nil {
			return err
		}
	}
	return nil
}

// batchOf returns the batch that an item leads, in arrival order.
func (tx *txn) batchOf(w Want, first *Item) ([]*Item, error) {
	others, err := tx.items(followers+` ORDER BY seq LIMIT ?`, first.line, cmp.Or(w.Flow.Batch.Size, api.MaxBatch)-1)
	if err != nil {
		return nil, err
	}
	batch := append([]*Item{first}, others...)
	if w.Flow.Pools() {
		return batch, tx.leaveLines(batch...)
	}
	return batch, nil
}
