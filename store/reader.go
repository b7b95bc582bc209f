package store

import (
	"context"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"time"
)

// Reader reads the store. Outside a transaction, each call sees the latest commit.
type Reader struct {
	ctx context.Context
	db  querier
	at  Location
	now time.Time
	// depths is nil outside a transaction.
	depths *depthBounds
}

// Now returns the time of the transaction, or of the call to [Store.Read], by the database's clock.
func (r Reader) Now() time.Time { return r.now }

// Read returns a Reader whose calls end with ctx.
func (s *Store) Read(ctx context.Context) Reader {
	return Reader{ctx: ctx, db: s.engine, at: s.at, now: s.Now()}
}

// Ping fails unless the database answers a read.
func (r Reader) Ping() error {
	return r.scan(`SELECT coalesce(max(version), 0) FROM resources`, nil, new(int64))
}

// exec runs a statement. In a transaction its failure may show only at a later
// call, or at the commit. The operation fails either way.
func (r Reader) exec(query string, args ...any) error { return r.db.exec(r.ctx, query, args) }

// change runs a statement and returns how many rows it changed. Unlike exec, it costs a round trip.
func (r Reader) change(query string, args ...any) (int, error) {
	return r.db.change(r.ctx, query, args)
}

// scan reads the first row, or returns ErrNotFound.
func (r Reader) scan(query string, args []any, dest ...any) error {
	found := false
	err := r.db.query(r.ctx, query, args, func(row scanner) error {
		if found {
			return nil
		}
		found = true
		return row.Scan(dest...)
	})
	if err == nil && !found {
		return ErrNotFound
	}
	return err
}

// list reads all rows. columns says where in a new T each column goes.
func list[T any](r Reader, columns func(*T) []any, query string, args ...any) (found []*T, err error) {
	if err := r.db.query(r.ctx, query, args, func(row scanner) error {
		found = append(found, new(T))
		return row.Scan(columns(found[len(found)-1])...)
	}); err != nil {
		return nil, err
	}
	return found, nil
}

// values reads a single column.
func values[T any](r Reader, query string, args ...any) ([]T, error) {
	rows, err := list(r, func(v *T) []any { return []any{v} }, query, args...)
	found := make([]T, len(rows))
	for i, v := range rows {
		found[i] = *v
	}
	return found, err
}

// only turns a list of at most one record into that record, or a not-found error that names it.
func only[T any](kind, name string, rows []*T, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s %q %w", kind, name, ErrNotFound)
	}
	return rows[0], nil
}

// where builds the conditions of a query from the filters that are set.
type where struct {
	sql  string
	args []any
}

func (w *where) add(set bool, condition string, args ...any) {
	if set {
		w.sql += " AND " + condition
		w.args = append(w.args, args...)
	}
}

func micros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

// timeColumn scans a time column.
type timeColumn struct{ t *time.Time }

func (m timeColumn) Scan(src any) error {
	if n, _ := src.(int64); n != 0 {
		*m.t = time.UnixMicro(n)
	}
	return nil
}

// asJSON stores and scans a value as JSON text.
type asJSON struct{ v any }

func (j asJSON) Value() (driver.Value, error) {
	data, err := json.Marshal(j.v)
	return string(data), err
}

// jsonText encodes a value that always encodes. A buffered row needs that done at once, as the value may change later.
func jsonText(v any) string {
	data, _ := json.Marshal(v)
	return string(data)
}

func (j asJSON) Scan(src any) error {
	text, _ := src.(string)
	if text == "null" {
		return nil
	}
	return json.Unmarshal([]byte(text), j.v)
}

// Context returns the context that the reader was made with.
func (r Reader) Context() context.Context { return r.ctx }
