package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"
)

// Reader reads the store. Outside a transaction, each call sees the latest commit.
type Reader struct {
	ctx   context.Context
	stmts *statements
}

// Read returns a Reader whose calls end with ctx.
func (s *Store) Read(ctx context.Context) Reader { return Reader{ctx: ctx, stmts: s.reads} }

// statements prepares each query once.
type statements struct {
	on interface {
		PrepareContext(context.Context, string) (*sql.Stmt, error)
	}
	prepared sync.Map
}

func (s *statements) get(ctx context.Context, query string) (*sql.Stmt, error) {
	if stmt, ok := s.prepared.Load(query); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := s.on.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	if first, raced := s.prepared.LoadOrStore(query, stmt); raced {
		return first.(*sql.Stmt), stmt.Close()
	}
	return stmt, nil
}

func (s *statements) close() (err error) {
	for _, stmt := range s.prepared.Range {
		err = errors.Join(err, stmt.(*sql.Stmt).Close())
	}
	return err
}

func (r Reader) exec(query string, args ...any) error {
	_, err := r.change(query, args...)
	return err
}

// change runs a statement and returns how many rows it changed.
func (r Reader) change(query string, args ...any) (int, error) {
	stmt, err := r.stmts.get(r.ctx, query)
	if err != nil {
		return 0, err
	}
	result, err := stmt.ExecContext(r.ctx, args...)
	if err != nil {
		return 0, err
	}
	n, err := result.RowsAffected()
	return int(n), err
}

// scan reads one row, or returns ErrNotFound.
func (r Reader) scan(query string, args []any, dest ...any) error {
	stmt, err := r.stmts.get(r.ctx, query)
	if err != nil {
		return err
	}
	err = stmt.QueryRowContext(r.ctx, args...).Scan(dest...)
	if errors.Is(err, sql.ErrNoRows) {
		return ErrNotFound
	}
	return err
}

// list reads all rows. columns says where in a new T each column goes.
func list[T any](r Reader, columns func(*T) []any, query string, args ...any) ([]*T, error) {
	stmt, err := r.stmts.get(r.ctx, query)
	if err != nil {
		return nil, err
	}
	rows, err := stmt.QueryContext(r.ctx, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var found []*T
	for rows.Next() {
		row := new(T)
		if err := rows.Scan(columns(row)...); err != nil {
			return nil, err
		}
		found = append(found, row)
	}
	return found, rows.Err()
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

func micros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

// moment scans a time column.
type moment struct{ t *time.Time }

func (m moment) Scan(src any) error {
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

func (j asJSON) Scan(src any) error {
	text, _ := src.(string)
	if text == "null" {
		return nil
	}
	return json.Unmarshal([]byte(text), j.v)
}
