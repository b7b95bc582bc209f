// Package store holds everything durable: resources, queues, hides, runs,
// artifacts and the outbox. All SQL is here, and is shared by the two engines,
// SQLite and PostgreSQL; dialect.go has their differences.
//
// Read through [Store.Read]. Write through the named operations, such as [Store.Submit], [Store.Claim], [Store.Record]
// and [Store.Settle]. Each is one commit, and returns after an fsync. A function that an operation takes may be called
// more than once, so it must be quick and have no other effect. Several processes may have one store open.
package store

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

// FileName is the database's name inside a state directory.
const FileName = "leather.db"

var (
	// ErrNotFound means that no such resource, record or item is stored.
	ErrNotFound = errors.New("not found")
	// ErrUnavailable means that the database cannot be reached or used for now. Unless it is a [*Fault],
	// the store reconnects by itself, wakes every watcher, and the same call can then succeed.
	ErrUnavailable = errors.New("the database is unavailable")
	// ErrCommitUnknown means that the connection was lost during a commit, and that the database did not
	// return in time to be asked about it. It comes with [ErrUnavailable], and is the only error
	// of an operation after which its write may be stored: see [Store.Resolve].
	ErrCommitUnknown = errors.New("the write may or may not be stored")
)

// Store is an open state directory, with the database in it or on a PostgreSQL server.
type Store struct {
	at     Location
	engine engine
	writer *writer
	topics topics
	close  func() error
	// drafts holds the text of each [Draft] of this process, by its run.
	drafts sync.Map
	// refused is when a write last found no room.
	refused atomic.Pointer[time.Time]
}

// Open opens the SQLite store in dir, and creates or migrates it if need be.
func Open(ctx context.Context, dir string) (*Store, error) { return Location{Dir: dir}.Open(ctx) }

// Open opens the store, and creates or migrates its tables if need be.
func (l Location) Open(ctx context.Context) (*Store, error) {
	s, err := open(ctx, l)
	if err != nil && !l.Shared() {
		err = explain(l.Dir, err)
	}
	if err != nil {
		return nil, fmt.Errorf("open the store in %s: %w", l, err)
	}
	return s, nil
}

func open(ctx context.Context, at Location) (s *Store, err error) {
	at.Dir, err = filepath.Abs(at.Dir)
	if err != nil {
		return nil, err
	}
	s = &Store{at: at}
	if at.Shared() {
		s.engine, err = openPostgres(ctx, at.URL, &s.topics)
	} else {
		s.engine, err = openEmbedded(ctx, at.Dir, &s.topics)
	}
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, s.engine); err != nil {
		closeErr := s.engine.close()
		return nil, errors.Join(err, closeErr)
	}
	s.writer = startWriter(s.engine.writing(), &s.topics, at)
	s.close = sync.OnceValue(func() error {
		s.writer.stop()
		return s.engine.close()
	})
	return s, nil
}

// Location returns where the store is.
func (s *Store) Location() Location { return s.at }

// Now returns the time by the database's clock, as last compared with this machine's.
func (s *Store) Now() time.Time { return s.engine.now() }

// Statements returns how many SQL statements this process has run, including reads and the bounds of transactions.
func (s *Store) Statements() int64 { return s.engine.statementCount() }

// Dir returns the state directory's absolute path.
func (s *Store) Dir() string { return s.at.Dir }

// Close waits for writes in flight and closes the store.
func (s *Store) Close() error { return s.close() }

// Backup writes a consistent copy of the database to a new SQLite file, while writes go on.
func (s *Store) Backup(ctx context.Context, path string) error {
	if err := s.engine.backup(ctx, path); err != nil {
		return fmt.Errorf("copy the store to %s: %w", path, err)
	}
	return nil
}
