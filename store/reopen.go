package store

import (
	"context"

	"leather/api"
)

// reopens reports whether a lease goes on with a run that has failed, as it does for dead letters that were requeued.
func (tx *txn) reopens(c Claim, run *api.Run, first *Item) (bool, error) {
	if !first.requeued || run.Phase != api.Failed {
		return false, nil
	}
	if c.Reopens == nil {
		return true, nil
	}
	return c.Reopens(tx.Reader, run, first)
}

// Reopen lets a run that has ended wait again.
func (s *Store) Reopen(ctx context.Context, id string) error {
	return s.update(ctx, func(tx *txn) error { return tx.reopen(id) })
}

// reopen lets a run that has ended wait again, with the children that ended only because it did.
// What was refused or left unanswered is asked again if the run still needs it.
func (tx *txn) reopen(id string) error {
	tx.touch(Records)
	if err := tx.updateVersioned("runs", `phase = ?, error = '', finished_at = 0`, []any{api.Waiting}, `id = ?`, id); err != nil {
		return err
	}
	err := tx.exec(`UPDATE approvals SET call_key = id WHERE run = ? AND state <> ?`, id, api.ApprovalApproved)
	if err != nil {
		return err
	}
	children, err := values[string](tx.Reader, `SELECT id FROM runs WHERE parent <> '' AND parent = ? AND phase = ? AND error = ?`,
		id, api.Cancelled, parentEnded)
	if err != nil {
		return err
	}
	for _, child := range children {
		if err := tx.reopen(child); err != nil {
			return err
		}
	}
	return nil
}
