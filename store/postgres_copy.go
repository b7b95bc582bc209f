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
type table struct {
	name           string
	columns, types []string
}

func tablesOf(r Reader) (tables []table, err error) {
	names, err := values[string](r, `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT IN ('format', 'nodes', 'tickets') AND name NOT GLOB 'sqlite_*' ORDER BY rowid`)
	for _, name := range names {
		columns, columnsErr := values[string](r, `SELECT name FROM pragma_table_info(?) ORDER BY cid`, name)
		types, typesErr := values[string](r, `SELECT type FROM pragma_table_info(?) ORDER BY cid`, name)
		tables, err = append(tables, table{name, columns, types}), errors.Join(err, columnsErr, typesErr)
	}
	return tables, err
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

// blobColumn is never NULL, as which the SQLite driver gives an empty blob.
type blobColumn struct{ data []byte }

// Scan implements [sql.Scanner].
func (b *blobColumn) Scan(src any) error {
	data, _ := src.([]byte)
	b.data = append([]byte{}, data...)
	return nil
}

// backup copies the tables, as of one moment, into a new SQLite store.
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
		defer hangUp(conn)
		return classify(conn, file.update(ctx, func(tx *txn) error { return copyOut(ctx, conn, tx) }))
	})
	if err := errors.Join(err, file.Close()); err != nil {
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
		if err := tx.exec(`DELETE FROM ` + t.name); err != nil { // a migration may have put rows there
			return err
		}
		insert := t.insertion()
		rows, _ := conn.Query(ctx, t.selection()) // rows carries the error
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
	if err := (Reader{ctx: ctx, db: tx}).scan(`SELECT pg_try_advisory_xact_lock(?, ?), set_config('idle_in_transaction_session_timeout', '1min', true)`,
		[]any{p.schema.Load(), useLock}, &unused, new(string)); err != nil {
		return err
	}
	if !unused {
		return fmt.Errorf("the store in %s is in use; stop every leather that has it open", l)
	}
	if err = upgrade(ctx, tx); err == nil {
		err = tx.copyIn(ctx, from.Read(ctx), force)
	}
	if err == nil {
		err = tx.commit(ctx, nil)
	}
	if errors.Is(err, ErrNotEmpty) {
		err = fmt.Errorf("the store in %s %w", l, err)
	} else if err != nil {
		err = fmt.Errorf("restore into %s: %w", l, err)
	}
	tx.rollback()
	return err
}

func (t *postgresTx) copyIn(ctx context.Context, from Reader, force bool) error {
	tables, err := tablesOf(from)
	if err != nil {
		return err
	}
	to, names := Reader{ctx: ctx, db: t}, []string{"process_runs"}
	for _, table := range tables {
		var holds bool
		if err := to.scan(`SELECT EXISTS (SELECT FROM `+table.name+`)`, nil, &holds); err != nil {
			return err
		}
		names = append(names, table.name)
		if holds && !force && table.name != "state_dirs" {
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
	to, size := Reader{ctx: ctx, db: t}, 0
	insert := table.insertion()
	if err := from.db.query(ctx, table.selection(), nil, func(row scanner) error {
		fields, err := table.read(row)
		if err == nil {
			err = to.exec(insert, fields...)
		}
		if size += sizeOf(fields); err != nil || size < maxCopyBytes {
			return err
		}
		size = 0
		return t.flush(ctx)
	}); err != nil {
		return err
	}
	counted, err := values[string](to, `SELECT attname::text FROM pg_attribute WHERE attrelid = to_regclass(?) AND attidentity <> ''`, table.name)
	for _, column := range counted {
		err = errors.Join(err, to.exec(`SELECT setval(pg_get_serial_sequence(?, ?), max(`+column+`)) FROM `+table.name, table.name, column))
	}
	return err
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
