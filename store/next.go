package store

import (
	"fmt"
	"time"
)

// next returns the items of each of the next runs, up to limit. With more, it should be asked again once those are leased.
func (tx *txn) next(w Want, limit int) (batches [][]*Item, more bool, err error) {
	if w.Flow.sorts() {
		if err := tx.makeReady(w); err != nil {
			return nil, false, err
		}
	}
	condition, args := w.claimable(tx.now)
	if w.Collect > 1 {
		group, err := tx.nextGroup(w, condition, args)
		if err != nil || len(group) == 0 {
			return nil, false, err
		}
		return [][]*Item{group}, true, nil
	}
	items, err := tx.items(condition+` ORDER BY seq LIMIT ?`+skipLocked, append(args, limit)...)
	if err != nil {
		return nil, false, err
	}
	for _, it := range items {
		if it.Run == "" && it.Crashes < suspectCrashes && !w.Flow.batches() {
			batches = append(batches, []*Item{it})
			continue
		}
		// Leasing this one changes which of the others may be taken.
		batch := []*Item{it}
		if it.Run != "" {
			batch, err = tx.triedTogether(w.Selector, it.Run)
		} else if w.Flow.batches() {
			batch, err = tx.batchOf(w, it)
		}
		return append(batches, batch), true, err
	}
	return batches, false, nil
}

var noOtherSuspect = fmt.Sprintf(
	` AND (crashes < %[1]d OR NOT EXISTS (SELECT 1 FROM items WHERE state = 1 AND crashes >= %[1]d))`, suspectCrashes)

// claimable returns the condition for an item that the consumer may take now.
func (w Want) claimable(now time.Time) (condition string, args []any) {
	condition, args = w.where()
	if w.Serial {
		condition = `seq = (SELECT min(seq) FROM items WHERE ` + condition + `)`
	}
	if w.NoRetries {
		condition += ` AND error = ''`
	}
	if w.Flow.sorts() {
		condition += ` AND ` + isReady
	} else {
		condition += ` AND state = 0 AND not_before <= ?`
		args = append(args, micros(now))
	}
	if w.StartedOnly {
		condition = `seq IN (SELECT seq FROM ` + startedItems + ` WHERE ` + condition + `
			AND (SELECT phase FROM runs WHERE runs.id = items.run) = 'Waiting')`
	}
	return condition + noOtherSuspect, args
}

// startedItems are those that have a run. The limit makes the database find these few first, and not look through a deep queue.
const startedItems = `(SELECT * FROM items WHERE run <> '' LIMIT 2147483647) AS items`

func (tx *txn) triedTogether(s Selector, run string) ([]*Item, error) {
	condition, args := s.where()
	return tx.items(`seq IN (SELECT seq FROM (SELECT * FROM items WHERE run <> '' AND run = ? LIMIT 2147483647) AS items
		WHERE `+condition+` AND state <= 0) ORDER BY seq`+skipLocked, append([]any{run}, args...)...)
}

// NextDue returns when the first item that is held back from a consumer falls due, or the zero time.
func (r Reader) NextDue(w Want) (due time.Time, err error) {
	if w.Flow.sorts() {
		return r.nextHeld(w.Selector)
	}
	from := `items`
	if w.StartedOnly {
		from = startedItems
	}
	condition, args := w.where()
	err = r.scan(`SELECT min(not_before) FROM `+from+` WHERE `+condition+` AND state = 0 AND not_before > ?`,
		append(args, micros(r.now)), timeColumn{&due})
	return due, err
}
