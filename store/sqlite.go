package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"modernc.org/sqlite"
)

const maxReaders = 4

// embedded is the SQLite engine: one file in the state directory.
type embedded struct {
	*statements
	dir string
	db  *sql.DB
	tx  *embeddedTx
}

func openEmbedded(ctx context.Context, dir string, t *topics) (*embedded, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, FileName)
	if err := create(ctx, path); err != nil {
		return nil, err
	}
	db, err := connect(path)
	if err != nil {
		return nil, err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	// Readers keep 128 KiB of pages, since every commit empties their caches. The writer's lasts.
	if _, err := conn.ExecContext(ctx, `PRAGMA cache_size = -2000`); err != nil {
		return nil, errors.Join(err, conn.Close(), db.Close())
	}
	tx := &embeddedTx{statements: &statements{on: conn}, conn: conn, topics: t}
	return &embedded{statements: &statements{on: db}, dir: dir, db: db, tx: tx}, nil
}

// create makes a missing database under a lock, because SQLite does not wait
// for a second process that also switches a new file to WAL.
func create(ctx context.Context, path string) error {
	unlock, err := lockDir(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer unlock()
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		return nil
	}
	// SQLite would make the file readable by everyone.
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return err
	}
	db, err := connect(path)
	if err != nil {
		return err
	}
	return errors.Join(db.PingContext(ctx), db.Close())
}

func connect(path string) (*sql.DB, error) {
	// As durable as fsync, without waiting for the file's times. Where it is missing, fsync stays.
	_, _ = sqlite.Fdatasync(true)
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: url.Values{"_txlock": {"immediate"}, "_pragma": {
		"busy_timeout(30000)", "journal_mode(WAL)", "synchronous(FULL)",
		"journal_size_limit(16777216)", "temp_store(MEMORY)", "cache_size(-128)",
	}}.Encode()}
	db, err := sql.Open("sqlite", dsn.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(maxReaders + 1)
	db.SetMaxIdleConns(maxReaders)
	return db, nil
}

func (e *embedded) writing() transaction     { return e.tx }
func (e *embedded) present() context.Context { return context.Background() }
func (e *embedded) now() time.Time           { return time.Now() }

func (e *embedded) backup(ctx context.Context, path string) error {
	_, err := e.db.ExecContext(ctx, `VACUUM INTO ?`, path)
	return err
}

func (e *embedded) close() error {
	return errors.Join(e.tx.close(), e.tx.conn.Close(), e.statements.close(), e.db.Close())
}

// embeddedTx is the one connection that writes.
type embeddedTx struct {
	*statements
	conn   *sql.Conn
	topics *topics
	// dataVersion changes when another connection commits.
	dataVersion int64
}

func (t *embeddedTx) do(query string) error { return t.exec(context.Background(), query, nil) }

func (t *embeddedTx) begin(context.Context) error           { return t.do(`BEGIN IMMEDIATE`) }
func (t *embeddedTx) startJob() (time.Time, error)          { return time.Now(), t.do(`SAVEPOINT job`) }
func (t *embeddedTx) keepJob() error                        { return t.do(`RELEASE job`) }
func (t *embeddedTx) commit(context.Context, []Topic) error { return t.do(`COMMIT`) }

func (t *embeddedTx) undoJob() error {
	if err := t.do(`ROLLBACK TO job`); err != nil {
		return err
	}
	return t.keepJob()
}

// rollback fails if SQLite has already rolled back.
func (t *embeddedTx) rollback() { _ = t.do(`ROLLBACK`) }

func (t *embeddedTx) define(ctx context.Context, script string) error {
	_, err := t.conn.ExecContext(ctx, script)
	return err
}

func (t *embeddedTx) noticeForeignWrites() {
	var version int64
	if (Reader{ctx: context.Background(), db: t}).scan(`PRAGMA data_version`, nil, &version) == nil && version != t.dataVersion {
		t.dataVersion = version
		t.topics.wake(everything)
	}
}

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

func (s *statements) exec(ctx context.Context, query string, args []any) error {
	_, err := s.change(ctx, query, args)
	return err
}

func (s *statements) change(ctx context.Context, query string, args []any) (int, error) {
	stmt, err := s.get(ctx, query)
	if err != nil {
		return 0, err
	}
	result, err := stmt.ExecContext(ctx, args...)
	if err != nil {
		return 0, err
	}
	n, err := result.RowsAffected()
	return int(n), err
}

func (s *statements) query(ctx context.Context, query string, args []any, each func(scanner) error) error {
	stmt, err := s.get(ctx, query)
	if err != nil {
		return err
	}
	rows, err := stmt.QueryContext(ctx, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := each(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
