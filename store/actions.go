package store

import "context"

// The operations in this file are what a person does to several records at once, all or nothing.
// Each takes a function that chooses them from what is stored. It may be called more than once.

// CancelRuns ends the chosen runs for good, or fails with [ErrEnded].
func (s *Store) CancelRuns(ctx context.Context, reason string, choose func(Reader) (ids []string, err error)) error {
	return updateEach(ctx, s, choose, func(tx *txn, id string) error { return tx.cancelRun(id, reason) })
}

// Decision is a person's answer to an approval. State is [api.ApprovalApproved] or [api.ApprovalDenied].
type Decision struct{ State, Reason, By string }

// DecideApprovals records a decision on the chosen approvals and lets their runs go on, or fails with [ErrDecided].
func (s *Store) DecideApprovals(ctx context.Context, d Decision, choose func(Reader) (ids []string, err error)) error {
	return updateEach(ctx, s, choose, func(tx *txn, id string) error { return tx.decideApproval(id, d.State, d.Reason, d.By) })
}

// Requeueing is a dead letter and the queue that it goes to.
type Requeueing struct {
	Item  *Item
	Queue string
	// FromStart gives it a new run, where it would go on with the one that failed.
	FromStart bool
}

// RequeueDeadLetters puts the chosen dead letters at the tail of their queues, with their Attempts as given.
func (s *Store) RequeueDeadLetters(ctx context.Context, choose func(Reader) ([]Requeueing, error)) error {
	return updateEach(ctx, s, choose, (*txn).requeue)
}

func updateEach[T any](ctx context.Context, s *Store, choose func(Reader) ([]T, error), write func(*txn, T) error) error {
	return s.update(ctx, func(tx *txn) error {
		chosen, err := choose(tx.Reader)
		if err != nil {
			return err
		}
		for _, one := range chosen {
			if err := write(tx, one); err != nil {
				return err
			}
		}
		return nil
	})
}
