package store

import (
	"context"
	"fmt"
)

// KeepDocument stores what has been derived from a hide, for as long as the hide lasts.
// It does nothing if the hide has a document already, or is gone.
func (s *Store) KeepDocument(ctx context.Context, hide string, document Blob) error {
	return s.update(ctx, func(tx *txn) error {
		n, err := tx.change(`UPDATE hides SET document = ? WHERE id = ? AND document = ''`, document.digest, hide)
		if err != nil || n == 0 {
			return err
		}
		if err := tx.reindex("hides", hide); err != nil {
			return err
		}
		return tx.keepBlob(document)
	})
}

// Document returns what [Store.KeepDocument] has stored for a hide, or [ErrNotFound].
func (r Reader) Document(hide string) ([]byte, error) {
	var digest string
	if err := r.scan(`SELECT document FROM hides WHERE id = ? AND document <> ''`, []any{hide}, &digest); err != nil {
		return nil, fmt.Errorf("the document of hide/%s: %w", hide, err)
	}
	return r.Content(digest)
}
