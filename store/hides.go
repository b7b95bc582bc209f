package store

import (
	"fmt"

	"leather/api"
)

// AddHide stores a hide, and fills in its size, its digest and what its header lacks.
func (tx *Tx) AddHide(h *api.Hide, content Blob) error {
	tx.stamp(&h.Header, api.KindHide, "hide_"+h.HideKind)
	h.SizeBytes, h.Digest = int64(len(content.data)), content.digest
	tx.touch(Records)
	if err := tx.Keep(content); err != nil {
		return err
	}
	return tx.exec(`INSERT INTO hides (id, created_at, size, digest, kind, source, details) VALUES (?,?,?,?,?,?,?)`,
		h.Name, micros(h.CreationTimestamp), h.SizeBytes, h.Digest, h.HideKind, h.Source, asJSON{h.Details})
}

const selectHides = `SELECT id, created_at, size, digest, kind, source, details FROM hides`

func hideColumns(h *api.Hide) []any {
	return recordColumns(&h.Header, api.KindHide, &h.SizeBytes, &h.Digest, &h.HideKind, &h.Source, asJSON{&h.Details})
}

// HideFilter picks hides. A field that is unset picks all.
type HideFilter struct {
	Page
	Kind, Source string
}

// Hides lists the hides that a filter picks, without their content.
func (r Reader) Hides(f HideFilter) ([]*api.Hide, error) {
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

// HideContent returns what a run needs of a hide. One that is larger than maxBytes is [ErrNotFound].
// One whose bytes have changed or are lost is [ErrAltered].
func (r Reader) HideContent(id string, maxBytes int64) (kind, source string, content []byte, err error) {
	var digest string
	err = r.scan(`SELECT kind, source, digest, data FROM hides LEFT JOIN blobs USING (digest) WHERE id = ? AND size <= ?`,
		[]any{id, maxBytes}, &kind, &source, &digest, &content)
	if err == nil && NewBlob(content).digest != digest {
		return "", "", nil, fmt.Errorf("hide/%s: %w", id, ErrAltered)
	}
	return kind, source, content, err
}

// DeleteHide removes a hide. One that is already gone is no error.
func (tx *Tx) DeleteHide(id string) error { return tx.deleteContent("hides", id) }
