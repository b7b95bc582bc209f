package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime/debug"
	"time"
)

const (
	maxBatch = 256
	// foreignWriteCheck bounds how long another process's write goes unnoticed.
	foreignWriteCheck = 500 * time.Millisecond
)

var errClosed = errors.New("the store is closed")

// Tx is one transaction. It reads its own writes.
type Tx struct {
	Reader
	now     time.Time
	touched []Topic
}

// Now returns the transaction's time.
func (tx *Tx) Now() time.Time { return tx.now }

func (tx *Tx) touch(t Topic) { tx.touched = append(tx.touched, t) }

// Update runs fn in a transaction and returns once it is on disk. If fn fails,
// none of its writes remain. Calls that arrive together share one fsync, and
// run one after another: fn must be quick and must not call Update.
//
// Once fn has been accepted, Update waits for the outcome even if ctx ends, so
// an error always means that nothing was stored.
func (s *Store) Update(ctx context.Context, fn func(*Tx) error) error {
	j := &job{fn: fn, done: make(chan struct{})}
	select {
	case s.writer.jobs <- j:
	case <-s.writer.quit:
		return errClosed
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	<-j.done
	if IsFull(j.err) {
		s.refused.Store(new(time.Now()))
	}
	return j.err
}

type job struct {
	fn      func(*Tx) error
	touched []Topic
	err     error
	done    chan struct{}
}

// writer owns the one connection that writes.
type writer struct {
	conn    *sql.Conn
	sql     Reader
	topics  *topics
	jobs    chan *job
	quit    chan struct{}
	stopped chan struct{}
	// dataVersion changes when another connection commits.
	dataVersion int64
}

func startWriter(ctx context.Context, db *sql.DB, t *topics) (*writer, error) {
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	w := &writer{
		conn: conn, topics: t, sql: Reader{ctx: context.Background(), stmts: &statements{on: conn}},
		jobs: make(chan *job), quit: make(chan struct{}), stopped: make(chan struct{}),
	}
	w.noticeForeignWrites()
	go w.run()
	return w, nil
}

func (w *writer) stop() error {
	close(w.quit)
	<-w.stopped
	return errors.Join(w.sql.stmts.close(), w.conn.Close())
}

func (w *writer) run() {
	defer close(w.stopped)
	ticker := time.NewTicker(foreignWriteCheck)
	defer ticker.Stop()
	for {
		select {
		case first := <-w.jobs:
			w.commit(first)
		case <-ticker.C:
			w.noticeForeignWrites()
		case <-w.quit:
			return
		}
	}
}

func (w *writer) noticeForeignWrites() {
	var version int64
	if w.sql.scan(`PRAGMA data_version`, nil, &version) == nil && version != w.dataVersion {
		w.dataVersion = version
		w.topics.wake(everything)
	}
}

// commit runs first, and the jobs that arrive meanwhile, in one database transaction.
func (w *writer) commit(first *job) {
	batch := []*job{first}
	err := w.sql.exec(`BEGIN IMMEDIATE`)
	for i := 0; err == nil && i < len(batch); i++ {
		if err = w.apply(batch[i]); err != nil || len(batch) == maxBatch {
			continue
		}
		select {
		case next := <-w.jobs:
			batch = append(batch, next)
		default:
		}
	}
	if err == nil {
		err = w.sql.exec(`COMMIT`)
	}
	if err != nil {
		_ = w.sql.exec(`ROLLBACK`) // fails if SQLite has already rolled back
	}
	for _, j := range batch {
		if j.err == nil && err != nil {
			j.err = fmt.Errorf("write to the store: %w", err)
		}
		if j.err == nil {
			w.topics.wake(j.touched...)
		}
		close(j.done)
	}
}

// apply runs one job inside a savepoint. Its error means that the whole transaction is lost.
func (w *writer) apply(j *job) error {
	if err := w.sql.exec(`SAVEPOINT job`); err != nil {
		return err
	}
	tx := &Tx{Reader: w.sql, now: time.Now().Truncate(time.Microsecond)}
	j.err = contain(j.fn, tx)
	j.touched = tx.touched
	if j.err != nil && w.sql.exec(`ROLLBACK TO job`) != nil {
		return j.err
	}
	return w.sql.exec(`RELEASE job`)
}

// contain keeps one caller's panic from taking down the writer.
func contain(fn func(*Tx) error, tx *Tx) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic in a transaction: %v\n%s", p, debug.Stack())
		}
	}()
	return fn(tx)
}
