package store

import (
	"context"
	"errors"
	"time"

	"leather/api"
)

// ImportedRecord is a hide or an artifact that was made outside the store. One of the two is set, with its name.
type ImportedRecord struct {
	Hide     *api.Hide
	Artifact *api.Artifact
	Content  Blob
	// Grace keeps a hide from expiring for this long after the import.
	Grace time.Duration
}

// ImportRecords stores the records whose names have not been seen in scope, and counts them. The names stay
// seen for ever, so a record is not imported again after retention has removed it.
func (s *Store) ImportRecords(ctx context.Context, scope string, records []ImportedRecord) (imported int, err error) {
	err = s.update(ctx, func(tx *txn) error {
		imported = 0
		for _, r := range records {
			isNew, err := tx.importRecord(scope, r)
			if err != nil {
				return err
			}
			if isNew {
				imported++
			}
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return imported, nil
}

func (tx *txn) importRecord(scope string, r ImportedRecord) (isNew bool, err error) {
	if r.Hide != nil {
		return tx.importHide(scope, *r.Hide, r.Content, r.Grace)
	}
	return tx.importArtifact(scope, *r.Artifact, r.Content)
}

func (tx *txn) importHide(scope string, hide api.Hide, content Blob, grace time.Duration) (isNew bool, err error) {
	isNew, err = tx.markSeen(scope, hide.Name, "", time.Time{})
	if err != nil || !isNew {
		return false, err
	}
	if _, err := tx.Hide(hide.Name); !errors.Is(err, ErrNotFound) {
		return true, err
	}
	if err := tx.addHide(&hide, content); err != nil {
		return false, err
	}
	return true, tx.spareHide(hide.Name, tx.now.Add(grace))
}

func (tx *txn) importArtifact(scope string, artifact api.Artifact, content Blob) (isNew bool, err error) {
	isNew, err = tx.markSeen(scope, artifact.Name, "", time.Time{})
	if err != nil || !isNew {
		return false, err
	}
	if _, err := tx.Artifact(artifact.Name); !errors.Is(err, ErrNotFound) {
		return true, err
	}
	return true, tx.addArtifact(&artifact, content)
}

// ImportedItem is an item that was queued outside the store. Key tells it from the others of its scope.
type ImportedItem struct {
	Key  string
	Item api.Item
}

// ImportItems enqueues, in their order, the items whose keys have not been seen in scope, and counts them.
func (s *Store) ImportItems(ctx context.Context, scope string, items []ImportedItem) (imported int, err error) {
	err = s.update(ctx, func(tx *txn) error {
		imported = 0
		for _, it := range items {
			isNew, err := tx.markSeen(scope, it.Key, "", time.Time{})
			if err != nil {
				return err
			}
			if !isNew {
				continue
			}
			if err := tx.enqueue(&it.Item); err != nil {
				return err
			}
			imported++
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return imported, nil
}

// MarkImported records keys as seen in scope, for ever.
func (s *Store) MarkImported(ctx context.Context, scope string, keys ...string) error {
	return s.update(ctx, func(tx *txn) error {
		for _, key := range keys {
			if _, err := tx.markSeen(scope, key, "", time.Time{}); err != nil {
				return err
			}
		}
		return nil
	})
}
