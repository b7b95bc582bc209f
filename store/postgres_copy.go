package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5"
)

// ErrNotEmpty means that a restore would replace what a database holds.
var ErrNotEmpty = errors.New("is not empty")

// table is one that a snapshot holds. The SQLite file says which there are.
// The search index is not among them, as each engine builds its own.
type table struct {
	name           string
	columns, types []string
}

func tablesOf(r Reader) (tables []table, err error) {
	names, err := values[string](r, `SELECT name FROM sqlite_schema
		WHERE type = 'table' AND name NOT IN ('format', 'nodes', 'tickets') AND name NOT GLOB 'sqlite_*'
		AND name NOT GLOB 'search_*' ORDER BY rowid`)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		columns, err := values[string](r, `SELECT name FROM pragma_table_info(?) ORDER BY cid`, name)
		if err != nil {
			return nil, err
		}
		types, err := values[string](r, `SELECT type FROM pragma_table_info(?) ORDER BY cid`, name)
		if err != nil {
			return nil, err
		}
		tables = append(tables, table{name, columns, types})
	}
	return tables, nil
}

func (t table) list() string      { return `"` + strings.Join(t.columns, `", "`) + `"` }
func (t table) selection() string { return `SELECT ` + t.list() + ` FROM ` + t.name }

func (t table) insertion() string {
	return `INSERT INTO ` + t.name + ` (` + t.list() + `) VALUES (?` + strings.Repeat(",?", len(t.columns)-1) + `)`
}

// read returns a row with each value in its column's type, which SQLite does not enforce.
func (t table) read(row scanner) ([]any, error) {
	dest := make([]any, len(t.columns))
	for i, name := range t.types {
		switch name {
		case "TEXT":
			dest[i] = new(sql.NullString)
		case "BOOLEAN":
			dest[i] = new(sql.NullBool)
		case "BLOB":
			dest[i] = new(blobColumn)
		default:
			dest[i] = new(any)
		}
	}
	err := row.Scan(dest...)
	for i, d := range dest {
		if blob, ok := d.(*blobColumn); ok {
			dest[i] = blob.data
		}
	}
	return dest, err
}

// blobColumn scans NULL as an empty blob, because the SQLite driver gives an empty blob as nil.
type blobColumn struct{ data []byte }

// Scan implements [sql.Scanner].
func (b *blobColumn) Scan(src any) error {
	data, _ := src.([]byte)
	b.data = append([]byte{}, data...)
	return nil
}

// backup copies the tables, as one consistent snapshot, into a new SQLite store.
func (p *postgres) backup(ctx context.Context, path string) error {
	dir, err := os.MkdirTemp(filepath.Dir(path), ".copy")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file, err := Open(ctx, dir)
	if err != nil {
		return err
	}
	err = p.call(ctx, 0, func(ctx context.Context) error {
		conn, err := p.connect(ctx)
		if err != nil {
			return err
		}
		defer closeConn(conn)
		err = file.update(ctx, func(tx *txn) error { return copyOut(ctx, conn, tx) })
		return classify(conn, err)
	})
	closeErr := file.Close()
	if err := errors.Join(err, closeErr); err != nil {
		return err
	}
	return os.Rename(filepath.Join(dir, FileName), path)
}

func copyOut(ctx context.Context, conn *pgx.Conn, tx *txn) error {
	tables, err := tablesOf(tx.Reader)
	if err != nil {
		return err
	}
	if _, err := conn.Exec(ctx, `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
		SET LOCAL idle_in_transaction_session_timeout = '1min'; SET LOCAL enable_seqscan = on`); err != nil {
		return err
	}
	for _, t := range tables {
		if err := tx.exec(`DELETE FROM ` + t.name); err != nil { // A migration may have put rows there.
			return err
		}
		insert := t.insertion()
		rows, _ := conn.Query(ctx, t.selection()) // The rows carry the error.
		if err := eachRow(rows, func(row scanner) error {
			fields, err := t.read(row)
			if err != nil {
				return err
			}
			return tx.exec(insert, fields...)
		}); err != nil {
			return fmt.Errorf("table %s: %w", t.name, err)
		}
	}
	return nil
}

// Restore makes the PostgreSQL database hold what the SQLite store from does, all or nothing.
// It refuses one that any process has open and, without force, returns [ErrNotEmpty] for one that holds anything.
func (l Location) Restore(ctx context.Context, from *Store, force bool) error {
	p, err := newPostgres(l.URL)
	if err != nil {
		return err
	}
	tx := p.tx
	defer tx.disconnect()
	if err := tx.begin(ctx); err != nil {
		return fmt.Errorf("open the store in %s: %w", l, err)
	}
	var unused bool
	const tryLock = `SELECT pg_try_advisory_xact_lock(?, ?), set_config('idle_in_transaction_session_timeout', '1min', true)`
	err = Reader{ctx: ctx, db: tx}.scan(tryLock, []any{p.schema.Load(), useLock}, &unused, new(string))
	if err != nil {
		return err
	}
	if !unused {
		return fmt.Errorf("the store in %s is in use; stop every leather that has it open", l)
	}
	defer tx.rollback()
	err = tx.commitRestore(ctx, from.Read(ctx), force)
	if errors.Is(err, ErrNotEmpty) {
		return fmt.Errorf("the store in %s %w", l, err)
	}
	if err != nil {
		return fmt.Errorf("restore into %s: %w", l, err)
	}
	return nil
}

func (t *postgresTx) commitRestore(ctx context.Context, from Reader, force bool) error {
	if err := upgrade(ctx, t); err != nil {
		return err
	}
	if err := t.copyIn(ctx, from, force); err != nil {
		return err
	}
	return t.commit(ctx, nil)
}

func (t *postgresTx) copyIn(ctx context.Context, from Reader, force bool) error {
	tables, err := tablesOf(from)
	if err != nil {
		return err
	}
	to := Reader{ctx: ctx, db: t}
	names := []string{"process_runs", "search_words", "search_backlog", "search_cursor"}
	for _, table := range tables {
		var hasRows bool
		if err := to.scan(`SELECT EXISTS (SELECT FROM `+table.name+`)`, nil, &hasRows); err != nil {
			return err
		}
		names = append(names, table.name)
		if hasRows && !force && table.name != "state_dirs" {
			return ErrNotEmpty
		}
	}
	if err := t.run(ctx, 0, `TRUNCATE `+strings.Join(names, ", ")+` RESTART IDENTITY`); err != nil {
		return err
	}
	for _, table := range tables {
		if err := t.copyTable(ctx, from, table); err != nil {
			return fmt.Errorf("table %s: %w", table.name, err)
		}
	}
	return nil
}

func (t *postgresTx) copyTable(ctx context.Context, from Reader, table table) error {
	to := Reader{ctx: ctx, db: t}
	insert := table.insertion()
	pendingBytes := 0
	err := from.db.query(ctx, table.selection(), nil, func(row scanner) error {
		fields, err := table.read(row)
		if err != nil {
			return err
		}
		if err := to.exec(insert, fields...); err != nil {
			return err
		}
		pendingBytes += sizeOf(fields)
		if pendingBytes < maxCopyBytes {
			return nil
		}
		pendingBytes = 0
		return t.flush(ctx)
	})
	if err != nil {
		return err
	}
	return advanceSequences(to, table.name)
}

// advanceSequences makes a table's identity columns continue after the rows that were copied in.
func advanceSequences(to Reader, table string) error {
	const selectIdentities = `SELECT attname::text FROM pg_attribute WHERE attrelid = to_regclass(?) AND attidentity <> ''`
	columns, err := values[string](to, selectIdentities, table)
	if err != nil {
		return err
	}
	for _, column := range columns {
		if err := to.exec(`SELECT setval(pg_get_serial_sequence(?, ?), max(`+column+`)) FROM `+table, table, column); err != nil {
			return err
		}
	}
	return nil
}

// maxCopyBytes bounds the rows that a restore holds in memory.
const maxCopyBytes = 8 << 20

func sizeOf(fields []any) (size int) {
	for _, field := range fields {
		switch v := field.(type) {
		case []byte:
			size += len(v)
		case string:
			size += len(v)
		case *sql.NullString:
			size += len(v.String)
		}
	}
	return size
}
