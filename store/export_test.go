//go:build peers

package store

// LosePatience makes a commit that loses its connection return at once.
func (s *Store) LosePatience() { s.engine.(*postgres).tx.patience = 0 }
