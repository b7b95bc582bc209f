package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
)

// doubt is a commit that lost its connection. As an error, it is an [ErrUnsure].
type doubt struct {
	began int64
	lost  error
	// stored is set by the next transaction to begin.
	stored atomic.Pointer[bool]
}

// Error implements error.
func (d *doubt) Error() string { return fmt.Sprintf("%v: %v", ErrUnsure, d.lost) }

// Unwrap serves [errors.Is].
func (d *doubt) Unwrap() []error { return []error{ErrUnsure, d.lost} }

// result returns what the commit's callers can be told by now.
func (d *doubt) result() error {
	switch stored := d.stored.Load(); {
	case stored == nil:
		return d
	case *stored:
		return nil
	}
	return d.lost
}

// Resolve asks again about a write that failed with [ErrUnsure]. It returns nil if the
// write is stored, another error if it is not, and ErrUnsure while the database
// is still away. Any other err it returns as it is.
func (s *Store) Resolve(ctx context.Context, err error) error {
	d, ok := errors.AsType[*doubt](err)
	if !ok {
		return err
	}
	_ = s.update(ctx, func(*txn) error { return nil }) // if it fails, the doubt remains
	return d.result()
}

// outcome waits a while for the database to say whether a commit happened.
func (t *postgresTx) outcome(ctx context.Context, d *doubt) error {
	ctx, cancel := context.WithTimeout(ctx, t.patience)
	defer cancel()
	for t.doubt = d; t.doubt != nil && ctx.Err() == nil; t.rollback() {
		if t.begin(ctx) != nil {
			pause(ctx, reconnectAfter)
		}
	}
	return d.result()
}

// clearDoubt needs the lock, which shows that the transaction has ended. It reads that one's
// own note, as after a crash pg_xact_status may speak of another transaction with the same id.
func (t *postgresTx) clearDoubt(ctx context.Context) error {
	var stored bool
	err := Reader{ctx: ctx, db: t}.scan(`SELECT EXISTS (SELECT FROM process_commits WHERE process = ? AND began = ?)`,
		[]any{t.p.process, t.doubt.began}, &stored)
	if err == nil {
		t.doubt.stored.Store(&stored)
		t.doubt = nil
	}
	return err
}
