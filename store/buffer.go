package store

import (
	"context"
	"slices"
	"strings"
	"sync"
)

const (
	// maxRows is the most rows in one statement. Each number of rows is a prepared statement of its own.
	maxRows = 16
	// maxBufferedBytes keeps large hides from being copied to the database all at once.
	maxBufferedBytes = 1 << 20
)

// multiRow is a statement that takes any number of rows.
type multiRow struct {
	table string
	// text returns the statement for each number of rows.
	text func() [maxRows + 1]string
	// merge, if set, adds a row to an earlier one whose first keyColumns are the same.
	merge      func(into, row []any)
	keyColumns int
	// deletes puts the statement before the others, as a deleted row's number may be given out again.
	deletes bool
}

func newMultiRow(table, head, row, separator, tail string) *multiRow {
	return &multiRow{table: table, text: sync.OnceValue(func() (text [maxRows + 1]string) {
		for n := 1; n <= maxRows; n++ {
			text[n] = head + strings.Repeat(row+separator, n-1) + row + tail
		}
		return text
	})}
}

// insertInto returns the insert of a list of columns. tail may be an ON CONFLICT clause.
func insertInto(table, columns, tail string) *multiRow {
	row := "(?" + strings.Repeat(",?", strings.Count(columns, ",")) + ")"
	return newMultiRow(table, "INSERT"+orFail+" INTO "+table+" ("+columns+") VALUES ", row, ",", " "+tail)
}

// deleteFrom returns the deletion of the rows that meet a condition with any of its arguments.
func deleteFrom(table, condition string) *multiRow {
	m := newMultiRow(table, "DELETE FROM "+table+" WHERE ", condition, " OR ", "")
	m.deletes = true
	return m
}

func (m *multiRow) merging(keyColumns int, merge func(into, row []any)) *multiRow {
	m.keyColumns, m.merge = keyColumns, merge
	return m
}

// buffer holds rows back until the commit, or until another statement names their table.
// So the writes of a batch share a few statements, and each still reads all that came before it.
type buffer struct {
	conn    transaction
	pending []*pendingRows
	// writes counts the changes that have been asked for.
	writes int
	// failed is the first error of the database. It spoils the transaction.
	failed error
}

type pendingRows struct {
	statement *multiRow
	rows      [][]any
	bytes     int
}

// add holds back one row of a statement.
func (b *buffer) add(statement *multiRow, row ...any) error {
	b.writes++
	p := b.pendingFor(statement)
	if statement.merge != nil {
		key := row[:statement.keyColumns]
		for _, earlier := range p.rows {
			if slices.Equal(earlier[:len(key)], key) {
				statement.merge(earlier, row)
				return nil
			}
		}
	}
	p.rows = append(p.rows, row)
	p.bytes += sizeOf(row)
	if len(p.rows) < maxRows && p.bytes < maxBufferedBytes {
		return nil
	}
	return b.flushFor(statement.table)
}

func (b *buffer) pendingFor(statement *multiRow) *pendingRows {
	for _, p := range b.pending {
		if p.statement == statement {
			return p
		}
	}
	p := &pendingRows{statement: statement}
	if statement.deletes {
		b.pending = slices.Insert(b.pending, 0, p)
	} else {
		b.pending = append(b.pending, p)
	}
	return p
}

// flushFor sends the rows of the tables that a query names.
func (b *buffer) flushFor(query string) error {
	for _, p := range b.pending {
		if len(p.rows) > 0 && strings.Contains(query, p.statement.table) {
			b.flush(p)
		}
	}
	return b.failed
}

func (b *buffer) flushAll() error {
	for _, p := range b.pending {
		b.flush(p)
	}
	return b.failed
}

func (b *buffer) flush(p *pendingRows) {
	if len(p.rows) > 0 && b.failed == nil {
		b.failed = b.conn.exec(context.Background(), p.statement.text()[len(p.rows)], slices.Concat(p.rows...))
	}
	p.rows, p.bytes = p.rows[:0], 0
}

func (b *buffer) exec(ctx context.Context, query string, args []any) error {
	b.writes++
	if err := b.flushFor(query); err != nil {
		return err
	}
	b.failed = b.conn.exec(ctx, query, args)
	return b.failed
}

func (b *buffer) change(ctx context.Context, query string, args []any) (int, error) {
	if err := b.flushFor(query); err != nil {
		return 0, err
	}
	changed, err := b.conn.change(ctx, query, args)
	b.writes += changed
	b.failed = err
	return changed, err
}

func (b *buffer) query(ctx context.Context, query string, args []any, each func(scanner) error) error {
	if !strings.HasPrefix(query, "SELECT") {
		b.writes++
	}
	if err := b.flushFor(query); err != nil {
		return err
	}
	b.failed = b.conn.query(ctx, query, args, each)
	return b.failed
}
