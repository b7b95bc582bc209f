package store

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"time"
	"unicode"

	"leather/api"
)

// Every change to a record takes the next number of one sequence, which is then the record's resourceVersion.
// A record's seq is the number of its creation. Runs and approvals keep that of their latest change in version.

var setCounter = insertInto("counters", "name, last", "ON CONFLICT (name) DO UPDATE SET last = excluded.last").
	merging(1, func(into, row []any) { into[1] = row[1] })

func (tx *txn) nextVersion() (version int64, err error) {
	if tx.lastVersion == 0 {
		tx.lastVersion, err = tx.RecordVersion()
		if err != nil {
			return 0, err
		}
	}
	tx.lastVersion++
	return tx.lastVersion, tx.buffer.add(setCounter, "records", tx.lastVersion)
}

// updateVersioned sets columns of the runs or approvals that meet a condition, and gives each a new version.
func (tx *txn) updateVersioned(table, set string, setArgs []any, condition string, conditionArgs ...any) error {
	seqs, err := values[int64](tx.Reader, `SELECT seq FROM `+table+` WHERE `+condition+` ORDER BY seq`, conditionArgs...)
	if err != nil {
		return err
	}
	for _, seq := range seqs {
		version, err := tx.nextVersion()
		if err != nil {
			return err
		}
		args := slices.Concat(setArgs, []any{version, seq})
		if err := tx.exec(`UPDATE `+table+` SET `+set+`, version = ? WHERE seq = ?`, args...); err != nil {
			return err
		}
	}
	return nil
}

// RecordVersion returns a number that is below that of every later change to a record, and of no earlier one. It is at least 1.
func (r Reader) RecordVersion() (version int64, err error) {
	// The counter outlasts deleted records. The tables are ahead of it if an older leather was still running at the migration.
	err = r.scan(`SELECT coalesce(max(last), 1) FROM (
		SELECT last FROM counters WHERE name = 'records' UNION ALL SELECT max(seq) FROM runs UNION ALL SELECT max(seq) FROM hides
		UNION ALL SELECT max(seq) FROM artifacts UNION ALL SELECT max(seq) FROM events UNION ALL SELECT max(seq) FROM approvals
		) AS newest`, nil, &version)
	return version, err
}

// stamp completes a new record's header. A name and a time that are given stay.
func (tx *txn) stamp(h *api.Header, kind, idPrefix string) (err error) {
	h.APIVersion, h.Kind = api.Version, kind
	if h.Name == "" {
		h.Name = NewID(idPrefix)
	}
	if h.CreationTimestamp.IsZero() {
		h.CreationTimestamp = tx.now
	}
	h.ResourceVersion, err = tx.nextVersion()
	return err
}

// recordColumns prepares a record's header for scanning, and returns its three columns before the others.
func recordColumns(h *api.Header, kind string, others ...any) []any {
	*h = api.NewHeader(kind, "")
	return append([]any{&h.Name, &h.ResourceVersion, timeColumn{&h.CreationTimestamp}}, others...)
}

// Page picks records, newest first.
type Page struct {
	// Limit is the most to return; 0 is all.
	Limit int
	// Since leaves out those created before it.
	Since time.Time
	// Before picks those stored before the record of that name, and none if it is gone.
	Before string
	// Prefix picks those whose names start with it. They come in the reverse order of their names, which Before then follows.
	Prefix string
	// CreatedAfter picks those created after a [Reader.RecordVersion].
	CreatedAfter int64
	// ChangedAfter picks those created or changed after one, with the latest change first.
	ChangedAfter int64
}

// newest completes a selection that ends in the name of a table of records.
func (w *where) newest(selection string, p Page) (string, []any) {
	table := selection[strings.LastIndexByte(selection, ' ')+1:]
	order := "seq"
	if p.ChangedAfter > 0 && (table == "runs" || table == "approvals") {
		order = "version"
	}
	w.add(p.ChangedAfter > 0, order+" > ?", p.ChangedAfter)
	w.add(p.CreatedAfter > 0, "seq > ?", p.CreatedAfter)
	if p.Prefix != "" {
		order = "id"
		w.add(true, "id >= ? AND id < ?", p.Prefix, cmp.Or(p.Before, p.Prefix+string(unicode.MaxRune)))
	} else {
		w.add(p.Before != "", "seq < (SELECT seq FROM "+table+" WHERE id = ?)", p.Before)
	}
	w.add(!p.Since.IsZero(), "created_at >= ?", micros(p.Since))
	if p.Limit <= 0 {
		p.Limit = math.MaxInt32
	}
	return selection + " WHERE TRUE" + w.sql + " ORDER BY " + order + " DESC LIMIT ?", append(w.args, p.Limit)
}
