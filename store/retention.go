package store

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"leather/api"
)

// Limit bounds one sort of record. Zero is no bound.
type Limit struct {
	Age   time.Duration
	Bytes int64
}

// Retention says how long records are kept.
type Retention struct {
	Runs, Hides, Artifacts, Events Limit
}

// expireBatch keeps each transaction short, so that other writes are not held up.
const expireBatch = 200

// abandonedAfter is when the command that started a run, and has not ended it, is taken to have been killed.
const abandonedAfter = 24 * time.Hour

const sparedHides = "spared hides"

// spareHide keeps a hide from expiring before a time.
func (tx *txn) spareHide(id string, until time.Time) error {
	_, err := tx.markSeen(sparedHides, id, "", until)
	return err
}

// Expire removes the records that are past their limits, oldest first, and
// counts them. Whatever an item, a dead letter, an unfinished run or a rated one needs stays.
func (s *Store) Expire(ctx context.Context, keep Retention, now time.Time) (removed int, err error) {
	abandonedBefore := micros(now.Add(-abandonedAfter))
	tables := []recordTable{
		{"runs", keep.Runs, fmt.Sprintf(`(finished_at <> 0 OR owner_name = '' AND created_at < %d)
			AND id NOT IN (SELECT run FROM items WHERE run <> '') AND root NOT IN (SELECT run FROM items WHERE run <> '')
			AND root NOT IN (SELECT id FROM runs WHERE finished_at = 0 AND created_at >= %[1]d)
			AND id NOT IN (%[2]s)`, abandonedBefore, ratedRuns),
			(*txn).deleteRun},
		// A hide that a run made of an item's payload is named by the run alone.
		{"hides", keep.Hides, `id NOT IN (SELECT hide FROM items) AND id NOT IN (` + ratedHides + `)
			AND id NOT IN (SELECT product FROM lineage JOIN items ON items.hide = lineage.source)
			AND id NOT IN (SELECT key FROM seen WHERE scope = '` + sparedHides + `') AND NOT EXISTS (
			SELECT 1 FROM lineage JOIN items ON items.run = lineage.product WHERE lineage.source = hides.id AND items.run <> '')`,
			(*txn).deleteHide},
		{"artifacts", keep.Artifacts, `TRUE`, (*txn).deleteArtifact},
		{"events", keep.Events, `TRUE`, nil},
	}
	for _, t := range tables {
		n, err := s.expire(ctx, t, now)
		removed += n
		if err != nil {
			return removed, err
		}
	}
	return removed, s.update(ctx, func(tx *txn) error {
		if err := tx.expireStates(now); err != nil {
			return err
		}
		err := tx.exec(`DELETE FROM seen WHERE expires_at BETWEEN 1 AND ?`, micros(now))
		if err != nil || removed == 0 {
			return err
		}
		tx.definitions = nil
		return tx.exec(`DELETE FROM definitions WHERE digest NOT IN (SELECT definition FROM runs)`)
	})
}

type recordTable struct {
	name  string
	limit Limit
	// unneeded is the condition under which a row may go.
	unneeded string
	// deleteOne removes a record with what belongs to it. It is nil if the row is all there is.
	deleteOne func(tx *txn, id string) error
}

func (s *Store) expire(ctx context.Context, t recordTable, now time.Time) (removed int, err error) {
	if t.limit == (Limit{}) {
		return 0, nil
	}
	before, room := int64(0), int64(math.MaxInt64)
	if t.limit.Age > 0 {
		before = micros(now.Add(-t.limit.Age))
	}
	if t.limit.Bytes > 0 {
		room = t.limit.Bytes
	}
	expired, err := values[int64](s.Read(ctx), `SELECT seq FROM
		(SELECT seq, created_at, sum(size) OVER (ORDER BY seq DESC) AS newer FROM `+t.name+`) AS sized
		WHERE created_at < ? OR newer > ? ORDER BY seq`, before, room)
	if err != nil {
		return 0, err
	}
	for batch := range slices.Chunk(expired, expireBatch) {
		var n int
		if err := s.update(ctx, func(tx *txn) (err error) {
			n, err = t.remove(tx, batch)
			return err
		}); err != nil {
			return removed, err
		}
		removed += n
	}
	return removed, nil
}

func (t recordTable) remove(tx *txn, seqs []int64) (removed int, err error) {
	type row struct {
		seq int64
		id  string
	}
	rows, err := list(tx.Reader, func(r *row) []any { return []any{&r.seq, &r.id} },
		`SELECT seq, id FROM `+t.name+` WHERE seq BETWEEN ? AND ? AND `+t.unneeded, seqs[0], seqs[len(seqs)-1])
	if err != nil {
		return 0, err
	}
	for _, r := range rows {
		if _, expired := slices.BinarySearch(seqs, r.seq); !expired {
			continue
		}
		if t.deleteOne != nil {
			err = t.deleteOne(tx, r.id)
		} else {
			err = tx.exec(`DELETE FROM `+t.name+` WHERE seq = ?`, r.seq)
		}
		if err != nil {
			return 0, err
		}
		removed++
	}
	return removed, nil
}

func (tx *txn) deleteRun(id string) error {
	tx.touch(Records)
	var seq int64
	run := api.Run{Header: api.NewHeader(api.KindRun, id)}
	err := tx.scan(`DELETE FROM runs WHERE id = ? RETURNING seq, hides, step, artifact`, []any{id},
		&seq, asJSON{&run.Hides}, &run.Step, &run.Artifact)
	if err != nil {
		return err
	}
	if err := tx.unindex(keyOf("runs", seq)); err != nil {
		return err
	}
	if err := tx.bridgeLineage(&run); err != nil {
		return err
	}
	if err := tx.exec(`DELETE FROM steps WHERE run = ?`, id); err != nil {
		return err
	}
	return tx.exec(`DELETE FROM approvals WHERE run = ?`, id)
}
