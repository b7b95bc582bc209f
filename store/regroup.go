package store

import (
	"context"
	"fmt"
	"slices"
)

// sortedKey names the mark that says by which flow control the items of these queues have been sorted.
func (w Want) sortedKey() string { return "sorted/" + string(w.Topic()) }

func (w Want) sortedBy() string { return w.digest(fmt.Sprintf("%#v", w.Flow)) }

// Regroup has the next claims look again at the items that a fan-in or other flow control has set aside.
// A consumer calls it before its first claim, and whenever its [Want] changes.
func (s *Store) Regroup(ctx context.Context, w Want) error {
	return s.update(ctx, func(tx *txn) error {
		if !w.Flow.sorts() {
			return tx.putBack(w)
		}
		var sortedBy string
		if _, err := tx.Mark(w.sortedKey(), &sortedBy); err != nil {
			return err
		}
		if sortedBy == w.sortedBy() {
			return tx.renewOverdue(w)
		}
		if err := tx.putBack(w); err != nil {
			return err
		}
		return tx.setMark(w.sortedKey(), w.sortedBy())
	})
}

// putBack lets the items line up again in their order. The first of a line stays so if its run has begun.
func (tx *txn) putBack(w Want) error {
	condition, args := w.where()
	changed, err := tx.change(`UPDATE`+orFail+` items SET state = 0, line = CASE WHEN run <> '' AND `+isFirst+` THEN line ELSE '' END
		WHERE `+condition+` AND state < 0`, args...)
	if err != nil {
		return err
	}
	if changed > 0 {
		tx.touch(w.Topic())
	}
	return tx.forgetOtherSorting(w)
}

// renewOverdue makes the holds that ended while nothing was claimed end now, so that what arrived meanwhile is sorted first.
func (tx *txn) renewOverdue(w Want) error {
	condition, args := w.where()
	now := micros(tx.now)
	return tx.exec(`UPDATE`+orFail+` items SET due = ? WHERE `+condition+` AND `+isHeld+` AND due BETWEEN 1 AND ?`,
		slices.Concat([]any{now}, args, []any{now})...)
}

// forgetOtherSorting makes the next [Store.Regroup] under any other flow control put the items back.
func (tx *txn) forgetOtherSorting(w Want) error {
	return tx.exec(`DELETE FROM marks WHERE key = ? AND value <> ?`, w.sortedKey(), jsonText(w.sortedBy()))
}
