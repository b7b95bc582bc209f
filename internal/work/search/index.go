// Package search finds runs, artifacts and hides by the words in their text.
//
// It splits text into terms itself, so that SQLite and PostgreSQL find the same. The store's index holds only
// those terms, and follows the work in batches: a server calls [IndexBatch] as records change, and a search
// first calls [CatchUp].
package search

import (
	"context"
	"errors"
	"fmt"
	"time"

	"leather/api"
	"leather/store"
)

// A batch is one commit, for which other writes wait.
const (
	batchRecords   = 200
	batchTextBytes = 256 << 10
)

// CatchUp indexes what has been stored, newest first, for about as long as it has patience. It counts the records that are left.
func CatchUp(ctx context.Context, st *store.Store, patience time.Duration) (left int, err error) {
	deadline := time.Now().Add(patience)
	if err := st.NoteUnindexed(ctx); err != nil {
		return 0, err
	}
	for {
		indexed, err := IndexBatch(ctx, st)
		if err != nil || indexed == 0 {
			return 0, err
		}
		if time.Now().After(deadline) {
			return st.Read(ctx).CountUnindexed()
		}
	}
}

// IndexBatch indexes the newest records of the store's backlog, and counts them. With none, it writes nothing.
func IndexBatch(ctx context.Context, st *store.Store) (indexed int, err error) {
	r := st.Read(ctx)
	batch, err := r.Unindexed(batchRecords)
	if err != nil || len(batch) == 0 {
		return 0, err
	}
	for size := 0; indexed < len(batch) && size < batchTextBytes; indexed++ {
		record, err := r.Record(batch[indexed].Key)
		if errors.Is(err, store.ErrNotFound) {
			continue
		}
		if err != nil {
			return 0, err
		}
		text, err := TextOf(r, record, Unscrubbed)
		if err != nil {
			return 0, fmt.Errorf("read %s: %w", record.Ref(), err)
		}
		batch[indexed].Terms = append(fieldTerms(record), termsOf(text)...)
		size += len(text)
	}
	return indexed, st.Index(ctx, batch[:indexed])
}

// fieldTerms returns the terms that let the index filter a record by its kind and its selectable fields.
func fieldTerms(record api.Named) []string {
	kind := api.KindOf(record)
	terms := []string{fieldTerm(KindField, kind.Name)}
	for field, value := range kind.Selectable(record) {
		if value != "" {
			terms = append(terms, fieldTerm(field, value))
		}
	}
	return terms
}
