package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// The operations that store records do nothing for the search index. It follows them by the records' sequence:
// [Store.NoteUnindexed] puts what has changed in a backlog, and [Store.Index] takes it out again.

// MaxTermBytes bounds the terms of one record together. PostgreSQL takes no more than 1 MiB.
const MaxTermBytes = 768 << 10

// Unindexed is a record whose terms are missing or out of date.
type Unindexed struct {
	Key SearchKey
	// Terms are for the caller to fill in. Each is like the text of a [Term], and none repeats.
	Terms   []string
	version int64
}

// changedRows returns the end of a query for the rows of a table that have changed after a version.
func changedRows(table string) string {
	if table == "runs" {
		return ` FROM runs WHERE version > ?`
	}
	return ` FROM ` + table + ` WHERE seq > ?`
}

// searchCursor starts below 0, which is the version of the runs that the oldest formats stored.
func (r Reader) searchCursor() (last int64, err error) {
	err = r.scan(`SELECT coalesce(max(last), -1) FROM search_cursor`, nil, &last)
	return last, err
}

func (r Reader) changedPastSearchCursor() (changed bool, err error) {
	err = r.scan(`SELECT coalesce(max(newest), -1) > (SELECT coalesce(max(last), -1) FROM search_cursor) FROM (
		SELECT max(version) AS newest FROM runs UNION ALL SELECT max(seq) FROM hides UNION ALL SELECT max(seq) FROM artifacts
		) AS versions`, nil, &changed)
	return changed, err
}

// NoteUnindexed adds the records that have changed since the last call to the backlog. If none has, it writes nothing.
func (s *Store) NoteUnindexed(ctx context.Context) error {
	changed, err := s.Read(ctx).changedPastSearchCursor()
	if err != nil || !changed {
		return err
	}
	return s.update(ctx, func(tx *txn) error {
		last, err := tx.searchCursor()
		if err != nil {
			return err
		}
		version, err := tx.RecordVersion()
		if err != nil {
			return err
		}
		for _, table := range searchTables {
			if err := tx.addToBacklog(table, version, changedRows(table), last); err != nil {
				return err
			}
		}
		if err := tx.exec(`DELETE FROM search_cursor`); err != nil {
			return err
		}
		return tx.exec(`INSERT INTO search_cursor VALUES (?)`, version)
	})
}

// addToBacklog takes the rows that the end of a query picks by one argument.
func (tx *txn) addToBacklog(table string, version int64, rows string, arg any) error {
	key := fmt.Sprintf("seq * %d + %d", len(searchTables), keyOf(table, 0))
	return tx.exec(`INSERT INTO search_backlog SELECT `+key+`, CAST(? AS BIGINT)`+rows+`
		ON CONFLICT (key) DO UPDATE SET version = excluded.version`, version, arg)
}

// reindex adds a record to the backlog, for a change to its text that gives it no new version.
func (tx *txn) reindex(table, id string) error {
	version, err := tx.nextVersion()
	if err != nil {
		return err
	}
	tx.touch(Records)
	return tx.addToBacklog(table, version, ` FROM `+table+` WHERE id = ?`, id)
}

// unindex removes a record from the index and from the backlog.
func (tx *txn) unindex(key SearchKey) error {
	if err := tx.exec(`DELETE FROM search_backlog WHERE key = ?`, key); err != nil {
		return err
	}
	return tx.exec(`DELETE FROM search_words WHERE rowid = ?`, key)
}

// Unindexed returns the newest records of the backlog.
func (r Reader) Unindexed(limit int) ([]*Unindexed, error) {
	return list(r, func(u *Unindexed) []any { return []any{&u.Key, &u.version} },
		`SELECT key, version FROM search_backlog ORDER BY key DESC LIMIT ?`, limit)
}

// CountUnindexed returns the size of the backlog.
func (r Reader) CountUnindexed() (n int, err error) {
	err = r.scan(`SELECT count(*) FROM search_backlog`, nil, &n)
	return n, err
}

// Index stores the terms of at least one record, and takes them out of the backlog.
// It passes over those that have been indexed, deleted or noted again since [Reader.Unindexed] returned them.
func (s *Store) Index(ctx context.Context, records []*Unindexed) error {
	// SQLite starts a new segment of its index whenever a key is lower than the last.
	records = slices.SortedFunc(slices.Values(records), func(a, b *Unindexed) int { return cmp.Compare(a.Key, b.Key) })
	return s.update(ctx, func(tx *txn) error {
		current, err := tx.stillUnindexed(records)
		if err != nil {
			return err
		}
		for _, u := range current {
			if err := tx.unindex(u.Key); err != nil {
				return err
			}
		}
		for _, u := range current {
			err := tx.exec(`INSERT INTO search_words (rowid, words) VALUES (?, `+termList+`)`, u.Key, strings.Join(u.Terms, " "))
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// stillUnindexed returns those of some records, in the order of their keys, that the backlog holds at the same version.
func (tx *txn) stillUnindexed(records []*Unindexed) ([]*Unindexed, error) {
	versions := map[SearchKey]int64{}
	rows, err := list(tx.Reader, func(u *Unindexed) []any { return []any{&u.Key, &u.version} },
		`SELECT key, version FROM search_backlog WHERE key BETWEEN ? AND ?`, records[0].Key, records[len(records)-1].Key)
	for _, row := range rows {
		versions[row.Key] = row.version
	}
	return slices.DeleteFunc(slices.Clone(records), func(u *Unindexed) bool { return versions[u.Key] != u.version }), err
}
