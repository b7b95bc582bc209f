package store

import "context"

// Rollouts is woken when the rollout of an agent changes.
const Rollouts Topic = "rollouts"

func rolloutMark(agent string) string { return "rollout:" + agent }

// Rollout reads the state of an agent's rollout into state, which is left alone if none is stored.
func (r Reader) Rollout(agent string, state any) error {
	_, err := r.Mark(rolloutMark(agent), state)
	return err
}

// RolloutChange is the next state of an agent's rollout.
type RolloutChange struct {
	Agent string
	// State is stored as JSON.
	State any
	// Keep is the content of new revisions, and Discard the digests of that of dropped ones.
	Keep    []Blob
	Discard []string
}

// RolloutFunc decides on a change from what is stored, or returns nil for none.
// It may be called more than once, so it must have no other effect.
type RolloutFunc func(Reader) (*RolloutChange, error)

// UpdateRollout stores the change that decide returns.
func (s *Store) UpdateRollout(ctx context.Context, decide RolloutFunc) error {
	return s.update(ctx, func(tx *txn) error { return tx.updateRollout(decide) })
}

func (tx *txn) updateRollout(decide RolloutFunc) error {
	change, err := decide(tx.Reader)
	if err != nil {
		return err
	}
	return tx.changeRollout(change)
}

func (tx *txn) changeRollout(c *RolloutChange) error {
	if c == nil {
		return nil
	}
	for _, blob := range c.Keep {
		if err := tx.keepBlob(blob); err != nil {
			return err
		}
	}
	for _, digest := range c.Discard {
		if err := tx.discardBlob(digest); err != nil {
			return err
		}
	}
	tx.touch(Rollouts)
	return tx.setMark(rolloutMark(c.Agent), c.State)
}
