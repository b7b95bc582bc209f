package store

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"leather/api"
)

// SearchKey names a run, a hide or an artifact in the search index. A later record has a greater one.
// It is made of the record's seq and of its table, as the tables of old stores share their numbers.
type SearchKey int64

// searchTables are in the order of their parts in a [SearchKey].
var searchTables = []string{"hides", "runs", "artifacts"}

func keyOf(table string, seq int64) SearchKey {
	return SearchKey(seq*int64(len(searchTables)) + int64(slices.Index(searchTables, table)))
}

// Record returns the run, the hide or the artifact that has a key, or [ErrNotFound].
func (r Reader) Record(key SearchKey) (api.Named, error) {
	n := SearchKey(len(searchTables))
	switch seq := int64(key / n); searchTables[key%n] {
	case "hides":
		return bySeq(r, hideColumns, selectHides, seq)
	case "runs":
		return bySeq(r, runColumns, selectRuns, seq)
	default:
		return bySeq(r, artifactColumns, selectArtifacts, seq)
	}
}

func bySeq[T any](r Reader, columns func(*T) []any, selection string, seq int64) (*T, error) {
	rows, err := list(r, columns, selection+` WHERE seq = ?`, seq)
	return only("record", fmt.Sprint(seq), rows, err)
}

// Term is something to look for in the index. Of ASCII, its text has only digits and lower-case letters.
type Term struct {
	Text string
	// Prefix also takes the terms that start with Text.
	Prefix bool
}

// SearchFilter picks records by their terms.
type SearchFilter struct {
	// Terms must all be there. There is at least one.
	Terms []Term
	// From is the lowest key to take. Before, if set, is above the highest.
	From, Before SearchKey
	Limit        int
}

// Search returns the keys of the indexed records that a filter picks, newest first.
func (s *Store) Search(ctx context.Context, f SearchFilter) ([]SearchKey, error) {
	if f.Before == 0 {
		f.Before = math.MaxInt64
	}
	return s.engine.search(ctx, f)
}

// FirstKeySince returns a key that no record created at or after a time is below.
func (r Reader) FirstKeySince(since time.Time) (SearchKey, error) {
	first := SearchKey(math.MaxInt64)
	for _, table := range searchTables {
		seqs, err := values[int64](r, `SELECT seq FROM `+table+` WHERE created_at >= ? ORDER BY seq LIMIT 1`, micros(since))
		if err != nil {
			return 0, err
		}
		if len(seqs) > 0 {
			first = min(first, keyOf(table, seqs[0]))
		}
	}
	return first, nil
}

// joinTerms writes terms in an engine's query language. They hold nothing that needs an escape.
func joinTerms(terms []Term, quote, prefixMark, operator string) string {
	written := make([]string, len(terms))
	for i, term := range terms {
		written[i] = quote + term.Text + quote
		if term.Prefix {
			written[i] += prefixMark
		}
	}
	return strings.Join(written, operator)
}
