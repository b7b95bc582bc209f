package store

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"leather/api"
)

// detailRun is the detail of a hide that names the run whose answer it is.
const detailRun = "run"

// DetailPartOf is the detail of a hide that names the one which it came with, as a file does with a message.
const DetailPartOf = "partOf"

var insertHide = insertInto("hides", "seq, id, created_at, size, digest, kind, source, media_type, file_name, details", "")

// addHide stores a hide, and fills in its size, its digest and what its header lacks.
func (tx *txn) addHide(h *api.Hide, content Blob) error {
	if err := tx.stamp(&h.Header, api.KindHide, "hide_"+h.HideKind); err != nil {
		return err
	}
	h.SizeBytes, h.Digest = int64(len(content.data)), content.digest
	tx.touch(Records)
	if err := tx.keepBlob(content); err != nil {
		return err
	}
	if err := tx.addLineage(h.Name, h.Details[detailRun], h.Details[DetailPartOf]); err != nil {
		return err
	}
	return tx.buffer.add(insertHide, h.ResourceVersion, h.Name, micros(h.CreationTimestamp), h.SizeBytes, h.Digest,
		h.HideKind, h.Source, h.MediaType, h.FileName, jsonText(h.Details))
}

const selectHides = `SELECT id, seq, created_at, size, digest, kind, source, media_type, file_name, details FROM hides`

func hideColumns(h *api.Hide) []any {
	return recordColumns(&h.Header, api.KindHide,
		&h.SizeBytes, &h.Digest, &h.HideKind, &h.Source, &h.MediaType, &h.FileName, asJSON{&h.Details})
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

// Input is what a run needs of a hide.
type Input struct {
	ID, Kind, Source    string
	MediaType, FileName string
	Content             []byte
	digest              string
}

func (in *Input) intact() bool { return NewBlob(in.Content).digest == in.digest }

// inputs returns those of the hides that exist and have at most maxBytes.
func (r Reader) inputs(ids []string, maxBytes int64) ([]*Input, error) {
	var args []any
	for _, id := range ids {
		args = append(args, id, maxBytes)
	}
	// With IN, SQLite would build a temporary table, which costs more than the reads.
	const one = `SELECT id, kind, source, media_type, file_name, digest, data
		FROM hides LEFT JOIN blobs USING (digest) WHERE id = ? AND size <= ?`
	columns := func(in *Input) []any {
		return []any{&in.ID, &in.Kind, &in.Source, &in.MediaType, &in.FileName, &in.digest, &in.Content}
	}
	return list(r, columns, one+strings.Repeat(` UNION ALL `+one, len(ids)-1), args...)
}

// Input returns a hide with its content, or [ErrNotFound]. One whose bytes have changed or are lost is [ErrAltered].
func (r Reader) Input(id string) (Input, error) {
	rows, err := r.inputs([]string{id}, math.MaxInt64)
	in, err := only("hide", id, rows, err)
	if err != nil {
		return Input{}, err
	}
	if !in.intact() {
		return Input{}, fmt.Errorf("hide/%s: %w", id, ErrAltered)
	}
	return *in, nil
}

// deleteHide removes a hide. One that is already gone is no error.
func (tx *txn) deleteHide(id string) error {
	var seq int64
	var digest, document string
	var details map[string]string
	err := tx.scan(`DELETE FROM hides WHERE id = ? RETURNING seq, digest, document, details`, []any{id},
		&seq, &digest, &document, asJSON{&details})
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	tx.touch(Records)
	if err := tx.unindex(keyOf("hides", seq)); err != nil {
		return err
	}
	if err := tx.forgetExpiredReaders(id); err != nil {
		return err
	}
	if err := tx.deleteLineage(id, details[detailRun], details[DetailPartOf]); err != nil {
		return err
	}
	if document != "" {
		if err := tx.discardBlob(document); err != nil {
			return err
		}
	}
	return tx.discardBlob(digest)
}
