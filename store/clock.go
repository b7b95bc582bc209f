package store

import (
	"context"
	"time"
)

// LastRecorded returns when the newest event, run or hide was stored, or the zero time.
func (r Reader) LastRecorded() (last time.Time, err error) {
	err = r.scan(`SELECT max(created_at) FROM (
		SELECT created_at FROM events WHERE seq = (SELECT max(seq) FROM events) UNION ALL
		SELECT created_at FROM runs WHERE seq = (SELECT max(seq) FROM runs) UNION ALL
		SELECT created_at FROM hides WHERE seq = (SELECT max(seq) FROM hides)) AS newest`, nil, timeColumn{&last})
	return last, err
}

// Rewind brings back to the present the times that work waits for, where they were stored by a clock that was ahead.
// Those are the arrivals of items and approvals more than slack in the future, and the waits that are longer than
// longestWait. Records keep their times.
func (s *Store) Rewind(ctx context.Context, slack, longestWait time.Duration) (changed int, err error) {
	err = s.update(ctx, func(tx *txn) (err error) {
		changed, err = tx.rewind(slack, longestWait)
		return err
	})
	return changed, err
}

func (tx *txn) rewind(slack, longestWait time.Duration) (changed int, err error) {
	now, limit := micros(tx.now), micros(tx.now.Add(slack))
	for _, update := range []struct {
		query string
		args  []any
	}{
		{`UPDATE items SET not_before = 0 WHERE not_before > ?`, []any{micros(tx.now.Add(longestWait))}},
		{`UPDATE items SET enqueued_at = ? WHERE enqueued_at > ?`, []any{now, limit}},
		{`UPDATE approvals SET expires_at = expires_at - created_at + ?, created_at = ? WHERE decided_at = 0 AND created_at > ?`,
			[]any{now, now, limit}},
	} {
		n, err := tx.change(update.query, update.args...)
		if err != nil {
			return 0, err
		}
		changed += n
	}
	// A hold of flow control may rightly be long. It is worked out again from the item's arrival.
	holds, err := tx.change(`UPDATE items SET state = 0 WHERE `+isHeld+` AND due > ?`, limit)
	if changed+holds > 0 {
		tx.touch(everything)
	}
	return changed, err
}
