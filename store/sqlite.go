package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"
)

const (
	maxReaders = 4
	// smallestDatabase is the size of SQLite's header. SQLite takes a file of one byte or none for a new database.
	smallestDatabase = 100
	// logName and indexName are the files that SQLite keeps beside the database.
	logName   = FileName + "-wal"
	indexName = FileName + "-shm"
)

// embedded is the SQLite engine: one file in the state directory.
type embedded struct {
	*statements
	dir string
	db  *sql.DB
	tx  *embeddedTx
	// files are the database and its log as they were opened, by name.
	files map[string]fs.FileInfo
}

func openEmbedded(ctx context.Context, dir string, t *topics) (*embedded, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if err := checkWritable(dir); err != nil {
		return nil, err
	}
	if err := create(ctx, dir); err != nil {
		return nil, err
	}
	db, err := connect(filepath.Join(dir, FileName))
	if err != nil {
		return nil, err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	// Readers keep 128 KiB of pages, since every commit empties their caches. The writer's lasts. Its first read opens the log.
	if _, err := conn.ExecContext(ctx, `PRAGMA cache_size = -2000; PRAGMA schema_version`); err != nil {
		return nil, errors.Join(err, conn.Close(), db.Close())
	}
	found := new(damage)
	e := &embedded{statements: newStatements(db, found), dir: dir, db: db, files: map[string]fs.FileInfo{}}
	e.tx = &embeddedTx{statements: newStatements(conn, found), conn: conn, topics: t, checkFiles: e.checkFiles}
	for _, name := range []string{FileName, logName} {
		e.files[name], err = os.Stat(filepath.Join(dir, name))
		if err != nil {
			return nil, errors.Join(err, e.close())
		}
	}
	return e, nil
}

// create makes a missing database under another name, so that an empty file is never one that a crash left half made.
func create(ctx context.Context, dir string) error {
	unlock, err := lockDir(dir)
	if err != nil {
		return err
	}
	defer unlock()
	path := filepath.Join(dir, FileName)
	info, err := os.Stat(path)
	if err == nil && info.Size() < smallestDatabase {
		return damaged("it has been emptied")
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	// SQLite would take the log of a database that has been moved away for the new one's.
	for _, name := range []string{logName, indexName} {
		if err := os.RemoveAll(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	draft := path + ".new"
	// SQLite would make the file readable by everyone.
	if err := os.WriteFile(draft, nil, 0o600); err != nil {
		return err
	}
	db, err := connect(draft)
	if err != nil {
		return err
	}
	if err := db.PingContext(ctx); err != nil {
		return errors.Join(err, db.Close())
	}
	if err := db.Close(); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

func connect(path string) (*sql.DB, error) {
	// As durable as fsync, without waiting for the file's times. Where it is missing, fsync stays.
	_, _ = sqlite.Fdatasync(true)
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: url.Values{"mode": {"rw"}, "_txlock": {"immediate"}, "_pragma": {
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

func (e *embedded) writing() transaction       { return e.tx }
func (e *embedded) available() context.Context { return context.Background() }
func (e *embedded) now() time.Time             { return time.Now() }

func (e *embedded) statementCount() int64 { return e.count.Load() + e.tx.count.Load() }

func (e *embedded) backup(ctx context.Context, path string) error {
	if _, err := e.db.ExecContext(ctx, `VACUUM INTO ?`, path); err != nil {
		return err
	}
	return eraseIndex(ctx, path)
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
	checkFiles  func() *Fault
}

func (t *embeddedTx) do(query string) error { return t.exec(context.Background(), query, nil) }

func (t *embeddedTx) begin(context.Context) error {
	if fault := t.checkFiles(); fault != nil {
		return fault
	}
	return t.do(`BEGIN IMMEDIATE`)
}

func (t *embeddedTx) now() time.Time { return time.Now() }

func (t *embeddedTx) commit(context.Context, []Topic) error { return t.do(`COMMIT`) }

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
	on       preparer
	prepared sync.Map
	damage   *damage
	count    atomic.Int64
}

type preparer interface {
	PrepareContext(context.Context, string) (*sql.Stmt, error)
}

// damage holds the first damage that any connection has met.
type damage = atomic.Pointer[Fault]

func newStatements(on preparer, found *damage) *statements { return &statements{on: on, damage: found} }

// noted returns err, as a [*Fault] that is remembered if it tells of damage.
func (s *statements) noted(err error) error {
	if !isCorrupt(err) {
		return err
	}
	fault := damaged(err.Error())
	s.damage.CompareAndSwap(nil, fault)
	return fault
}

// opaqueLimit hides the value of a limit from the planner. SQLite would otherwise compile the statement again at every call.
const opaqueLimit = "LIMIT 0 + ?"

func (s *statements) get(ctx context.Context, query string) (*sql.Stmt, error) {
	s.count.Add(1)
	if stmt, ok := s.prepared.Load(query); ok {
		return stmt.(*sql.Stmt), nil
	}
	stmt, err := s.on.PrepareContext(ctx, strings.ReplaceAll(query, "LIMIT ?", opaqueLimit))
	if err != nil {
		return nil, s.noted(err)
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
		return 0, s.noted(err)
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
		return s.noted(err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := each(rows); err != nil {
			return err
		}
	}
	return s.noted(rows.Err())
}
