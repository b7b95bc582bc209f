package store

import "context"

// raiseCounter adds to a mark that holds a number. The raises of one commit share a statement.
var raiseCounter = newMultiRow("marks", `INSERT`+orFail+` INTO marks (key, value) VALUES `,
	`(?, CAST(CAST(? AS BIGINT) AS TEXT))`, ",",
	` ON CONFLICT (key) DO UPDATE SET value = CAST(CAST(marks.value AS BIGINT) + CAST(excluded.value AS BIGINT) AS TEXT)`).
	merging(1, func(into, row []any) { into[1] = into[1].(int64) + row[1].(int64) })

// RaiseCounters adds to the counter of each key, which [Reader.Mark] reads.
func (s *Store) RaiseCounters(ctx context.Context, by map[string]int64) error {
	return s.update(ctx, func(tx *txn) error {
		tx.touch(Records)
		for key, n := range by {
			if err := tx.buffer.add(raiseCounter, key, n); err != nil {
				return err
			}
		}
		return nil
	})
}
