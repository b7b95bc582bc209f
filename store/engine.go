package store

import (
	"context"
	"time"
)

// engine is a database. Its own queries read the latest commit.
type engine interface {
	querier
	// writing returns the connection that writes, for one goroutine at a time.
	writing() transaction
	// available returns a context that ends, with an [ErrUnavailable], when the database is found to be unavailable.
	available() context.Context
	now() time.Time
	lockRun(s *Store, run string) (unlock func(), err error)
	reap(ctx context.Context, s *Store) error
	backup(ctx context.Context, path string) error
	search(ctx context.Context, f SearchFilter) ([]SearchKey, error)
	fault() *Fault
	verify(ctx context.Context) error
	// statementCount returns how many statements have been sent to the database.
	statementCount() int64
	close() error
}

// querier runs the shared SQL, in which ? is a placeholder.
type querier interface {
	exec(ctx context.Context, query string, args []any) error
	change(ctx context.Context, query string, args []any) (int, error)
	query(ctx context.Context, query string, args []any, each func(scanner) error) error
}

type scanner interface{ Scan(dest ...any) error }

// transaction runs one write transaction after another.
type transaction interface {
	querier
	// begin returns once no other process is writing.
	begin(ctx context.Context) error
	// now returns the time by the database's clock.
	now() time.Time
	// commit also tells other processes what was touched. ctx only limits the wait for an unknown outcome.
	commit(ctx context.Context, touched []Topic) error
	rollback()
	// define runs a migration.
	define(ctx context.Context, script string) error
	// noticeForeignWrites is called between transactions, for an engine that is not told of them.
	noticeForeignWrites()
}
