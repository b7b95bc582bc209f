package store

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"
)

const (
	maxBatch = 256
	// foreignWriteCheck bounds how long another process's write goes unnoticed. Waking for it is most of an idle server's cost.
	foreignWriteCheck = 900 * time.Millisecond
)

var errClosed = errors.New("the store is closed")

// update runs fn in a transaction and returns once it is on disk. If fn fails, none of its writes remain.
// Calls that arrive together share one fsync, and run one after another across all processes, so fn must be quick.
// It runs again if another call of its batch fails.
//
// Once fn has been accepted, update waits for the outcome even if ctx ends, so
// an error means that nothing was stored, unless it is [ErrCommitUnknown].
func (s *Store) update(ctx context.Context, fn func(*txn) error) error {
	write := newWrite(ctx, fn)
	available := s.engine.available()
	select {
	case s.writer.writes <- write:
	case <-s.writer.open.Done():
		return errClosed
	case <-available.Done():
		return context.Cause(available)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	err := write.Wait()
	if IsFull(err) {
		s.refused.Store(new(time.Now()))
	}
	return err
}

// writer owns the one connection that writes.
type writer struct {
	conn   transaction
	topics *topics
	at     Location
	writes chan *Write
	// dirRecorded is set once the store lists this process's state directory.
	dirRecorded bool
	// open ends when the store is closed.
	open    context.Context
	quit    context.CancelFunc
	stopped chan struct{}
}

func startWriter(conn transaction, t *topics, at Location) *writer {
	w := &writer{conn: conn, at: at, topics: t, writes: make(chan *Write), stopped: make(chan struct{})}
	w.open, w.quit = context.WithCancel(context.Background())
	conn.noticeForeignWrites()
	go w.run()
	return w
}

func (w *writer) stop() {
	w.quit()
	<-w.stopped
}

func (w *writer) run() {
	defer close(w.stopped)
	ticker := time.NewTicker(foreignWriteCheck)
	defer ticker.Stop()
	for {
		select {
		case first := <-w.writes:
			w.commitBatch(first)
		case <-ticker.C:
			w.conn.noticeForeignWrites()
		case <-w.open.Done():
			return
		}
	}
}

// commitBatch commits a write together with those that arrive meanwhile. The writes share a transaction
// and have no savepoints. So if one spoils the transaction, which is rare, each is committed again by itself.
func (w *writer) commitBatch(first *Write) {
	batch, err := w.commit([]*Write{first}, true)
	oneMayBeAtFault := err != nil && len(batch) > 1 && !errors.Is(err, ErrUnavailable) && !errors.Is(err, ErrCommitUnknown)
	for _, write := range batch {
		if oneMayBeAtFault {
			write.err = nil
			_, err = w.commit([]*Write{write}, false)
		}
		// A write that was refused stays so, whatever becomes of the commit.
		lostDatabase := errors.Is(err, ErrUnavailable) && !errors.Is(err, ErrCommitUnknown)
		if err != nil && (write.err == nil || lostDatabase) {
			write.err = fmt.Errorf("write to the store: %w", err)
		}
		close(write.done)
	}
}

// commit runs writes in a transaction, and with gather also those that are ready to join it. It returns all that it took.
func (w *writer) commit(batch []*Write, gather bool) (_ []*Write, err error) {
	defer func() {
		if err != nil {
			w.conn.rollback()
		}
	}()
	if err := w.conn.begin(context.Background()); err != nil {
		return batch, err
	}
	tx := newTxn(w.conn, w.at)
	followed := false
	for i := 0; i < len(batch); i++ {
		if err := apply(tx, batch[i]); err != nil {
			return batch, err
		}
		if !gather || i < len(batch)-1 {
			continue
		}
		if next := w.waiting(len(batch)); next != nil {
			batch = append(batch, next)
		} else if !followed {
			batch = append(batch, w.topics.following(tx.touched)...)
			followed = true
		}
	}
	return batch, w.finish(tx)
}

func (w *writer) finish(tx *txn) error {
	recordDir := !w.dirRecorded && tx.buffer.writes > 0
	if recordDir {
		if err := tx.recordStateDir(w.at.Dir); err != nil {
			return err
		}
	}
	if err := tx.buffer.flushAll(); err != nil {
		return err
	}
	if err := w.conn.commit(w.open, tx.touched); err != nil {
		return err
	}
	w.dirRecorded = w.dirRecorded || recordDir
	w.topics.wake(tx.touched...)
	return nil
}

// waiting returns a write that is ready to join a batch of that size, or nil.
func (w *writer) waiting(size int) *Write {
	if size >= maxBatch {
		return nil
	}
	select {
	case next := <-w.writes:
		return next
	default:
		return nil
	}
}

// apply runs one write. It returns an error if the transaction cannot be committed any more.
// A write that is refused before it has changed anything fails alone.
func apply(tx *txn, write *Write) error {
	tx.now = tx.buffer.conn.now().Truncate(time.Microsecond)
	writesBefore := tx.buffer.writes
	write.err = recovering(write.fn, tx)
	if tx.buffer.failed != nil {
		return tx.buffer.failed
	}
	if write.err != nil && tx.buffer.writes > writesBefore {
		return errHalfWritten
	}
	return nil
}

var errHalfWritten = errors.New("a write failed after it had made changes")

// recovering keeps one caller's panic from taking down the writer.
func recovering(fn func(*txn) error, tx *txn) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic in a transaction: %v\n%s", p, debug.Stack())
		}
	}()
	return fn(tx)
}
