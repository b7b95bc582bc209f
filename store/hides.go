package store

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"leather/api"
)

// Blob is bytes with their digest. Make it before the transaction, so that hashing holds up no other write.
type Blob struct {
	data   []byte
	digest string
}

// NewBlob hashes data, which must not change afterwards.
func NewBlob(data []byte) Blob {
	if data == nil {
		data = []byte{}
	}
	sum := sha256.Sum256(data)
	return Blob{data: data, digest: hex.EncodeToString(sum[:])}
}

// Digest returns the SHA-256 in hex.
func (b Blob) Digest() string { return b.digest }

func (tx *Tx) hold(b Blob) error {
	return tx.exec(`INSERT INTO blobs VALUES (?, 1, ?) ON CONFLICT (digest) DO UPDATE SET refs = blobs.refs + 1`, b.digest, b.data)
}

func (tx *Tx) letGo(digest string) error {
	if n, err := tx.change(`DELETE FROM blobs WHERE digest = ? AND refs = 1`, digest); err != nil || n > 0 {
		return err
	}
	return tx.exec(`UPDATE blobs SET refs = refs - 1 WHERE digest = ?`, digest)
}

// stamp completes a new record's header. A name and a time that are given stay.
func (tx *Tx) stamp(h *api.Header, kind, idPrefix string) {
	h.APIVersion, h.Kind = api.Version, kind
	if h.Name == "" {
		h.Name = NewID(idPrefix)
	}
	if h.CreationTimestamp.IsZero() {
		h.CreationTimestamp = tx.now
	}
}

// recordColumns prepares a record's header for scanning, and returns its two columns before the others.
func recordColumns(h *api.Header, kind string, others ...any) []any {
	*h = api.NewHeader(kind, "")
	return append([]any{&h.Name, moment{&h.CreationTimestamp}}, others...)
}

// AddHide stores a hide, and fills in its size, its digest and what its header lacks.
func (tx *Tx) AddHide(h *api.Hide, content Blob) error {
	tx.stamp(&h.Header, api.KindHide, "hide_"+h.HideKind)
	h.SizeBytes, h.Digest = int64(len(content.data)), content.digest
	tx.touch(Records)
	if err := tx.hold(content); err != nil {
		return err
	}
	return tx.exec(`INSERT INTO hides (id, created_at, size, digest, kind, source, details) VALUES (?,?,?,?,?,?,?)`,
		h.Name, micros(h.CreationTimestamp), h.SizeBytes, h.Digest, h.HideKind, h.Source, asJSON{h.Details})
}

const selectHides = `SELECT id, created_at, size, digest, kind, source, details FROM hides`

func hideColumns(h *api.Hide) []any {
	return recordColumns(&h.Header, api.KindHide, &h.SizeBytes, &h.Digest, &h.HideKind, &h.Source, asJSON{&h.Details})
}

// Hides lists hides, without their content.
func (r Reader) Hides(p Page) ([]*api.Hide, error) { return r.FindHides(HideFilter{Page: p}) }

// HideFilter picks hides. A field that is unset picks all.
type HideFilter struct {
	Page
	Kind, Source string
}

// FindHides lists the hides that a filter picks, without their content.
func (r Reader) FindHides(f HideFilter) ([]*api.Hide, error) {
	var w where
	w.add(f.Kind != "", "kind = ?", f.Kind)
	w.add(f.Source != "", "source = ?", f.Source)
	query, args := w.newest(selectHides, f.Page)
	return list(r, hideColumns, query, args...)
}

// Hide returns one hide without its content, or [ErrNotFound].
func (r Reader) Hide(id string) (*api.Hide, error) {
	rows, err := list(r, hideColumns, selectHides+` WHERE id = ?`, id)
	return only("hide", id, rows, err)
}

// Content returns the bytes with that digest.
func (r Reader) Content(digest string) (data []byte, err error) {
	if err := r.scan(`SELECT data FROM blobs WHERE digest = ?`, []any{digest}, &data); err != nil {
		return nil, fmt.Errorf("content %s: %w", digest, err)
	}
	return data, nil
}

// HideContent returns what a run needs of a hide. One that is larger than maxBytes is [ErrNotFound].
func (r Reader) HideContent(id string, maxBytes int64) (kind, source string, content []byte, err error) {
	err = r.scan(`SELECT kind, source, data FROM hides JOIN blobs USING (digest) WHERE id = ? AND size <= ?`,
		[]any{id, maxBytes}, &kind, &source, &content)
	return kind, source, content, err
}

// DeleteHide removes a hide. One that is already gone is no error.
func (tx *Tx) DeleteHide(id string) error { return tx.deleteContent("hides", id) }

func (tx *Tx) deleteContent(table, id string) error {
	var digest string
	err := tx.scan(`DELETE FROM `+table+` WHERE id = ? RETURNING digest`, []any{id}, &digest)
	if errors.Is(err, ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	tx.touch(Records)
	return tx.letGo(digest)
}
