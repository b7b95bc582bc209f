// Package store holds everything durable: resources, queues, hides, runs,
// artifacts and the outbox. All SQL is here.
//
// Read through [Store.Read] and write through [Store.Update], which returns
// after an fsync. Several processes may have one store open.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"
)

// FileName is the database's name inside a state directory.
const FileName = "leather.db"

// ErrNotFound means that no such resource, record or item is stored.
var ErrNotFound = errors.New("not found")

const maxReaders = 4

// Store is an open state directory.
type Store struct {
	dir    string
	db     *sql.DB
	reads  *statements
	writer *writer
	topics topics
	close  func() error
	// refused is when a write last found no room.
	refused atomic.Pointer[time.Time]
}

// Open opens the store in dir, and creates or migrates it if need be.
func Open(ctx context.Context, dir string) (*Store, error) {
	s, err := open(ctx, dir)
	if err != nil {
		return nil, fmt.Errorf("open the store in %s: %w", dir, err)
	}
	return s, nil
}

func open(ctx context.Context, dir string) (*Store, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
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
	s := &Store{dir: dir, db: db, reads: &statements{on: db}}
	if err := migrate(ctx, db); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	if s.writer, err = startWriter(ctx, db, &s.topics); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	s.close = sync.OnceValue(func() error {
		return errors.Join(s.writer.stop(), s.reads.close(), db.Close())
	})
	return s, nil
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
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: url.Values{"_txlock": {"immediate"}, "_pragma": {
		"busy_timeout(30000)", "journal_mode(WAL)", "synchronous(FULL)",
		"journal_size_limit(16777216)", "temp_store(MEMORY)",
	}}.Encode()}
	db, err := sql.Open("sqlite", dsn.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(maxReaders + 1)
	db.SetMaxIdleConns(maxReaders)
	return db, nil
}

// Dir returns the state directory's absolute path.
func (s *Store) Dir() string { return s.dir }

// Close waits for writes in flight and closes the store.
func (s *Store) Close() error { return s.close() }

// Backup writes a consistent copy of the database to a new file, while writes go on.
func (s *Store) Backup(ctx context.Context, path string) error {
	if _, err := s.db.ExecContext(ctx, `VACUUM INTO ?`, path); err != nil {
		return fmt.Errorf("copy the store to %s: %w", path, err)
	}
	return nil
}

// fullFor is longer than anything waits before it repeats a refused write.
const fullFor = 3 * time.Second

// Full reports whether this process's writes are being refused for want of room.
func (s *Store) Full() bool {
	last := s.refused.Load()
	return last != nil && time.Since(*last) < fullFor
}

// IsFull reports whether a write failed for want of room. Nothing of it is
// stored, and the same write can succeed later.
func IsFull(err error) bool {
	var e *sqlite.Error
	return errors.As(err, &e) && (e.Code() == sqlitelib.SQLITE_FULL || e.Code() == sqlitelib.SQLITE_IOERR_WRITE)
}
