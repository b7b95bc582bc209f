package store

import (
	"context"
	"errors"
	"fmt"

	"leather/api"
)

// ErrDecided means that an approval is no longer pending.
var ErrDecided = errors.New("is already decided")

// addApproval stores a pending approval.
func (tx *txn) addApproval(a *api.Approval) error {
	if err := tx.stamp(&a.Header, api.KindApproval, "approval"); err != nil {
		return err
	}
	a.State = api.ApprovalPending
	tx.touch(Approvals)
	return tx.exec(`INSERT INTO approvals (seq, version, id, created_at, run, call_key, agent, tool, arguments, state,
		reason, decided_by, decided_at, expires_at) VALUES (?,?,?,?,?,?,?,?,?,?,'','',0,?)`,
		a.ResourceVersion, a.ResourceVersion, a.Name, micros(a.CreationTimestamp), a.Run, a.Call, a.Agent, a.Tool,
		string(a.Arguments), a.State, micros(a.ExpiresAt))
}

// AddDecidedApproval stores an approval that was decided at a terminal. Its creation is when it was asked for.
func (s *Store) AddDecidedApproval(ctx context.Context, a api.Approval, d Decision) error {
	return s.update(ctx, func(tx *txn) error {
		stored := a
		if err := tx.addApproval(&stored); err != nil {
			return err
		}
		return tx.decideApproval(stored.Name, d.State, d.Reason, d.By)
	})
}

// decideApproval records the decision on a pending approval and lets its run go on.
// It returns [ErrDecided] for any other, and for one past its expiry unless state says so.
func (tx *txn) decideApproval(id, state, reason, by string) error {
	a, err := tx.Approval(id)
	if err != nil {
		return err
	}
	if a.State == api.ApprovalPending && state != api.ApprovalExpired && tx.now.After(a.ExpiresAt) {
		a.State = api.ApprovalExpired
	}
	if a.State != api.ApprovalPending {
		return fmt.Errorf("approval %q %w: %s", id, ErrDecided, a.State)
	}
	items, err := tx.items(`run <> '' AND run = ? AND state = 2`, a.Run)
	if err != nil {
		return err
	}
	tx.touch(Approvals)
	tx.touch(Records)
	err = tx.updateVersioned("approvals", `state = ?, reason = ?, decided_by = ?, decided_at = ?`,
		[]any{state, reason, by, micros(tx.now)}, `id = ?`, id)
	if err != nil {
		return err
	}
	err = tx.updateVersioned("runs", `phase = ?, error = ''`, []any{api.Waiting}, `id = ? AND phase = ?`, a.Run, api.Parked)
	if err != nil {
		return err
	}
	return tx.setState(waiting, "", items)
}

const selectApprovals = `SELECT id, version, created_at, run, call_key, agent, tool, arguments, state,
	reason, decided_by, decided_at, expires_at FROM approvals`

func approvalColumns(a *api.Approval) []any {
	return recordColumns(&a.Header, api.KindApproval, &a.Run, &a.Call, &a.Agent, &a.Tool, (*[]byte)(&a.Arguments),
		&a.State, &a.Reason, &a.DecidedBy, timeColumn{&a.DecidedAt}, timeColumn{&a.ExpiresAt})
}

// ApprovalFilter picks approvals. A field that is unset picks all.
type ApprovalFilter struct {
	Page
	State string
	Run   string
	Call  string
}

// Approvals lists approvals.
func (r Reader) Approvals(f ApprovalFilter) ([]*api.Approval, error) {
	var w where
	w.add(f.State != "", "state = ?", f.State)
	w.add(f.Run != "", "run = ?", f.Run)
	w.add(f.Call != "", "call_key = ?", f.Call)
	query, args := w.newest(selectApprovals, f.Page)
	return list(r, approvalColumns, query, args...)
}

// Approval returns one approval, or [ErrNotFound].
func (r Reader) Approval(id string) (*api.Approval, error) {
	rows, err := list(r, approvalColumns, selectApprovals+` WHERE id = ?`, id)
	return only("approval", id, rows, err)
}
