//go:build peers

package store

import "context"

// LosePatience makes a commit that loses its connection return at once.
func (s *Store) LosePatience() { s.engine.(*postgres).tx.patience = 0 }

// Away returns an [ErrAway] while the database is known to be unavailable, and else nil.
func (s *Store) Away() error { return context.Cause(s.engine.present()) }
