//go:build peers

package store

import "context"

// SkipOutcomeWait makes a commit that loses its connection return at once.
func (s *Store) SkipOutcomeWait() { s.engine.(*postgres).tx.outcomeTimeout = 0 }

// Unavailable returns an [ErrUnavailable] while the database is known to be unavailable, and else nil.
func (s *Store) Unavailable() error { return context.Cause(s.engine.available()) }
