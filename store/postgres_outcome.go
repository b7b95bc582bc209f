package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"leather/internal/base/backoff"
)

// unknownCommit is a commit that lost its connection, so that its outcome is unknown. As an error, it is an [ErrCommitUnknown].
type unknownCommit struct {
	// began identifies the transaction in process_commits.
	began int64
	cause error
	// stored is set by the next transaction to begin.
	stored atomic.Pointer[bool]
}

// Error implements error.
func (c *unknownCommit) Error() string { return fmt.Sprintf("%v: %v", ErrCommitUnknown, c.cause) }

// Unwrap serves [errors.Is].
func (c *unknownCommit) Unwrap() []error { return []error{ErrCommitUnknown, c.cause} }

// result returns nil if the commit is known to be stored, its cause if it is known not to be, and otherwise c.
func (c *unknownCommit) result() error {
	stored := c.stored.Load()
	switch {
	case stored == nil:
		return c
	case *stored:
		return nil
	}
	return c.cause
}

// Resolve asks again about a write that failed with [ErrCommitUnknown]. It returns nil if the
// write is stored, another error if it is not, and ErrCommitUnknown while the database
// is still unavailable. It returns any other err as it is.
func (s *Store) Resolve(ctx context.Context, err error) error {
	commit, ok := errors.AsType[*unknownCommit](err)
	if !ok {
		return err
	}
	// Beginning a transaction looks the outcome up. If that fails, the outcome stays unknown.
	_ = s.update(ctx, func(*txn) error { return nil })
	return commit.result()
}

// awaitOutcome waits a while for the database to say whether a commit happened.
func (t *postgresTx) awaitOutcome(ctx context.Context, commit *unknownCommit) error {
	ctx, cancel := context.WithTimeout(ctx, t.outcomeTimeout)
	defer cancel()
	t.unknown = commit
	for t.unknown != nil && ctx.Err() == nil {
		if err := t.begin(ctx); err != nil {
			_ = backoff.Sleep(ctx, reconnectAfter) // The loop checks ctx.
		}
		t.rollback()
	}
	return commit.result()
}

// lookUpOutcome needs the write lock, which shows that the earlier transaction has ended. It reads the row
// that the transaction wrote, because after a crash pg_xact_status may describe another one with the same id.
func (t *postgresTx) lookUpOutcome(ctx context.Context) error {
	var stored bool
	err := Reader{ctx: ctx, db: t}.scan(`SELECT EXISTS (SELECT FROM process_commits WHERE process = ? AND began = ?)`,
		[]any{t.p.process, t.unknown.began}, &stored)
	if err != nil {
		return err
	}
	t.unknown.stored.Store(&stored)
	t.unknown = nil
	return nil
}
