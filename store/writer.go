package store

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"
)

const (
	maxBatch = 256
	// recentTopics is how far back a repeated topic is looked for. Waking one twice does no harm.
	recentTopics = 16
	// foreignWriteCheck bounds how long another process's write goes unnoticed. Waking for it is most of what rest costs.
	foreignWriteCheck = 900 * time.Millisecond
)

var errClosed = errors.New("the store is closed")

// Tx is one transaction. It reads its own writes.
type Tx struct {
	Reader
	now     time.Time
	touched []Topic
}

// Now returns the transaction's time, by the database's clock.
func (tx *Tx) Now() time.Time { return tx.now }

func (tx *Tx) touch(t Topic) { tx.touched = including(tx.touched, t) }

func including(set []Topic, more ...Topic) []Topic {
	for _, t := range more {
		if !slices.Contains(set[max(len(set)-recentTopics, 0):], t) {
			set = append(set, t)
		}
	}
	return set
}

// Update runs fn in a transaction and returns once it is on disk. If fn fails,
// none of its writes remain. Calls that arrive together share one fsync, and
// run one after another, across all processes: fn must be quick and must not call Update.
//
// Once fn has been accepted, Update waits for the outcome even if ctx ends, so
// an error means that nothing was stored, unless it is [ErrUnsure].
func (s *Store) Update(ctx context.Context, fn func(*Tx) error) error {
	j := NewWrite(ctx, fn)
	present := s.engine.present()
	select {
	case s.writer.jobs <- j:
	case <-s.writer.open.Done():
		return errClosed
	case <-present.Done():
		return context.Cause(present)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if IsFull(j.Wait()) {
		s.refused.Store(new(time.Now()))
	}
	return j.err
}

// writer owns the one connection that writes.
type writer struct {
	tx     transaction
	topics *topics
	home   checkouts
	dir    string
	jobs   chan *Write
	// open ends when the store is closed.
	open    context.Context
	quit    context.CancelFunc
	stopped chan struct{}
}

func startWriter(tx transaction, t *topics, at Location) *writer {
	w := &writer{tx: tx, home: at.checkouts(), dir: at.databaseDir(), topics: t, jobs: make(chan *Write), stopped: make(chan struct{})}
	w.open, w.quit = context.WithCancel(context.Background())
	tx.noticeForeignWrites()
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
		case first := <-w.jobs:
			w.commit(first)
		case <-ticker.C:
			w.tx.noticeForeignWrites()
		case <-w.open.Done():
			return
		}
	}
}

// commit runs first, the jobs that arrive meanwhile and those that follow them in one database transaction.
func (w *writer) commit(first *Write) {
	batch := []*Write{first}
	var touched []Topic
	followed := false
	err := w.tx.begin(context.Background())
	for i := 0; err == nil && i < len(batch); i++ {
		if err = w.apply(batch[i]); batch[i].err == nil {
			touched = including(touched, batch[i].touched...)
		}
		if err != nil || i < len(batch)-1 {
			continue
		}
		if next := w.waiting(len(batch)); next != nil {
			batch = append(batch, next)
		} else if !followed {
			batch, followed = append(batch, w.topics.following(touched)...), true
		}
	}
	if err == nil {
		err = w.tx.commit(w.open, touched)
	}
	if err != nil {
		w.tx.rollback()
	} else {
		w.topics.wake(touched...)
	}
	for _, j := range batch {
		if j.err == nil && err != nil {
			j.err = fmt.Errorf("write to the store: %w", err)
		}
		close(j.done)
	}
}

// waiting returns a job that is ready to join a batch of that size, or nil.
func (w *writer) waiting(size int) *Write {
	if size >= maxBatch {
		return nil
	}
	select {
	case next := <-w.jobs:
		return next
	default:
		return nil
	}
}

// apply runs one job inside a savepoint. Its error means that the whole transaction is lost.
func (w *writer) apply(j *Write) error {
	now, err := w.tx.startJob()
	if err != nil {
		return err
	}
	tx := &Tx{Reader: Reader{ctx: context.Background(), db: w.tx, home: w.home, dir: w.dir}, now: now.Truncate(time.Microsecond)}
	if j.err = contain(j.fn, tx); j.err == nil {
		j.touched, j.err = tx.touched, w.tx.keepJob()
	}
	if j.err == nil {
		return nil
	}
	switch err := w.tx.undoJob(); {
	case err == nil:
		return nil
	case errors.Is(err, ErrAway):
		j.err = err // whatever the job made of its failed calls
	}
	return j.err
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
