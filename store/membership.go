package store

import (
	"context"
	"time"
)

// NodeChanges are changes to the nodes, which are stored in the order of the fields.
type NodeChanges struct {
	// Remove names the nodes to forget.
	Remove []string
	// Renew stores only the times of each lease, and wakes nobody.
	Renew []*Node
	// Put stores each node in place of any of its name.
	Put []*Node
	// Reclaim takes back the items and tickets that no living node holds, as after a crash.
	Reclaim bool
}

// UpdateNodes gives decide every node and the database's time, and stores the changes that it returns.
// decide may be called more than once. It returns the number of items that were taken back.
func (s *Store) UpdateNodes(ctx context.Context, decide func(nodes []*Node, now time.Time) (NodeChanges, error)) (int, error) {
	var reclaimed int
	err := s.update(ctx, func(tx *txn) error {
		nodes, err := tx.Nodes()
		if err != nil {
			return err
		}
		changes, err := decide(nodes, tx.Now())
		if err != nil {
			return err
		}
		reclaimed, err = tx.changeNodes(changes)
		return err
	})
	if err != nil {
		return 0, err
	}
	return reclaimed, nil
}

func (tx *txn) changeNodes(c NodeChanges) (reclaimed int, err error) {
	for _, name := range c.Remove {
		if err := tx.removeNode(name); err != nil {
			return 0, err
		}
	}
	for _, n := range c.Renew {
		if err := tx.renewNode(n); err != nil {
			return 0, err
		}
	}
	for _, n := range c.Put {
		if err := tx.putNode(n); err != nil {
			return 0, err
		}
	}
	if !c.Reclaim {
		return 0, nil
	}
	return tx.reclaim(true)
}

// LeaveCluster removes a node that stops in good order, and frees the items and tickets that it still holds.
func (s *Store) LeaveCluster(ctx context.Context, name string) error {
	return s.update(ctx, func(tx *txn) error {
		if err := tx.removeNode(name); err != nil {
			return err
		}
		_, err := tx.reclaim(false)
		return err
	})
}

// RequestTicket adds a ticket, unless it is there already, and reports whether it is granted.
func (s *Store) RequestTicket(ctx context.Context, t Ticket) (granted bool, err error) {
	err = s.update(ctx, func(tx *txn) (err error) {
		granted, err = tx.addTicket(t)
		return err
	})
	return granted && err == nil, err
}

// ReleaseTicket removes a ticket, and grants the next. One that is already gone is no error.
func (s *Store) ReleaseTicket(ctx context.Context, t Ticket) error {
	return s.update(ctx, func(tx *txn) error { return tx.removeTicket(t) })
}

// SourceUser is a node that makes a Source from its own settings. It is stored as JSON, so its keys never change.
type SourceUser struct {
	// Machine tells the node's state directory from all others, and Places is a digest of the Source's directories.
	Machine, Places string
}

// ReserveSourceName reports whether a user may give its Source a name. The first to ask may,
// whatever its directories become, and so may any other while it has the same directories.
func (s *Store) ReserveSourceName(ctx context.Context, name string, user SourceUser) (reserved bool, err error) {
	key := "first user of source/" + name
	err = s.update(ctx, func(tx *txn) error {
		first := user
		if _, err := tx.Mark(key, &first); err != nil {
			return err
		}
		reserved = first.Machine == user.Machine || first.Places == user.Places
		if !reserved {
			return nil
		}
		return tx.setMark(key, SourceUser{Machine: first.Machine, Places: user.Places})
	})
	return reserved && err == nil, err
}
