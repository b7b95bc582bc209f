package store

import (
	"math"
	"strings"
	"time"

	"leather/api"
)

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

// Page picks records, newest first.
type Page struct {
	// Limit is the most to return; 0 is all.
	Limit int
	// Since leaves out those created before it.
	Since time.Time
	// Before picks those stored before the record of that name, and none if it is gone.
	Before string
}

// newest completes a selection that ends in the name of a table of records.
func (w *where) newest(selection string, p Page) (string, []any) {
	table := selection[strings.LastIndexByte(selection, ' ')+1:]
	w.add(p.Before != "", "seq < (SELECT seq FROM "+table+" WHERE id = ?)", p.Before)
	w.add(!p.Since.IsZero(), "created_at >= ?", micros(p.Since))
	if p.Limit <= 0 {
		p.Limit = math.MaxInt32
	}
	return selection + " WHERE TRUE" + w.sql + " ORDER BY seq DESC LIMIT ?", append(w.args, p.Limit)
}
