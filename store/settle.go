package store

import (
	"context"
	"time"

	"leather/api"
)

// Disposition is what becomes of the items of a [Settlement].
type Disposition int

const (
	// Remove deletes them, as their work is over.
	Remove Disposition = iota
	// Release lets them wait again in their old places.
	Release
	// MoveToBack lets them wait again at the tail of their queue.
	MoveToBack
	// Park holds them, without a lease, until their run's approval is decided.
	Park
	// DeadLetter moves them to the tail of a dead-letter queue.
	DeadLetter
)

// Settlement is how an attempt has ended.
type Settlement struct {
	// Run is stored as it is, with its last Progress. It is nil for items that have no run, such as deliveries.
	Run      *api.Run
	Progress Progress
	// Items keep their Attempts, Error and Run as given.
	Items       []*Item
	Disposition Disposition
	// Delay holds back the items that wait again.
	Delay time.Duration
	// DeadQueue takes the dead letters.
	DeadQueue string
	// RefundCredit, if set, is the key of a [Claim]'s Credit, which is raised by one.
	RefundCredit string
	// Approval is what parked items wait for.
	Approval *api.Approval
	Effects  Effects
	// OnChange has the effects that follow only from a new answer.
	OnChange *OnChange
	// Rollouts count the outcome for the canaries that the items are part of.
	Rollouts []RolloutFunc
}

// OnChange holds effects that are stored only if Digest differs from the one that was last stored under Key.
type OnChange struct {
	Key, Digest string
	// ItemKey, if set, has a digest of its own, which expires as a [State] does.
	ItemKey string
	Effects Effects
}

// Settled is what [Store.Settle] found.
type Settled struct {
	// Cancelled means that the run had been cancelled meanwhile. Only its progress was stored, and its items are gone.
	Cancelled bool
	// Changed means that the effects of OnChange were stored.
	Changed bool
}

// Settle stores a run's outcome, its items' disposition and all that follows from them.
// It writes the result before it returns, so that it is there too when [Store.Resolve] finds the commit.
func (s *Store) Settle(ctx context.Context, settlement Settlement, result *Settled) error {
	return s.update(ctx, func(tx *txn) (err error) {
		found, err := tx.settle(settlement)
		if result != nil {
			*result = found
		}
		return err
	})
}

func (tx *txn) settle(s Settlement) (result Settled, err error) {
	if s.Run != nil {
		result.Cancelled, err = tx.saveRun(*s.Run, s.Progress)
		if err != nil {
			return result, err
		}
	}
	if result.Cancelled {
		return result, tx.removeItems(s.Items...)
	}
	if err := tx.settleItems(s); err != nil {
		return result, err
	}
	if s.RefundCredit != "" {
		if err := tx.refundCredit(s.RefundCredit); err != nil {
			return result, err
		}
	}
	if s.Approval != nil {
		if err := tx.addApproval(new(*s.Approval)); err != nil {
			return result, err
		}
	}
	if err := tx.addEffects(s.Effects); err != nil {
		return result, err
	}
	for _, count := range s.Rollouts {
		if err := tx.updateRollout(count); err != nil {
			return result, err
		}
	}
	if s.OnChange != nil {
		result.Changed, err = tx.addIfChanged(*s.OnChange)
	}
	return result, err
}

func (tx *txn) settleItems(s Settlement) error {
	for _, it := range s.Items {
		it.NotBefore = time.Time{}
		if s.Delay > 0 {
			it.NotBefore = tx.now.Add(s.Delay)
		}
	}
	switch s.Disposition {
	case Release:
		return tx.setState(waiting, "", s.Items)
	case MoveToBack:
		return tx.moveToBack(s.Items)
	case Park:
		return tx.setState(parked, "", s.Items)
	case DeadLetter:
		return tx.deadLetter(s.DeadQueue, s.Items...)
	}
	return tx.removeItems(s.Items...)
}

func (tx *txn) addIfChanged(c OnChange) (changed bool, err error) {
	previous, err := tx.swapDigest(c)
	if err != nil || previous == c.Digest {
		return false, err
	}
	return true, tx.addEffects(c.Effects)
}

func (tx *txn) swapDigest(c OnChange) (previous string, err error) {
	if c.ItemKey != "" {
		answers := api.Ref{Kind: "answers", Name: c.Key}
		stored, err := tx.State(answers, c.ItemKey)
		if err != nil {
			return "", err
		}
		return string(stored), tx.remember(State{Owner: answers, Key: c.ItemKey, Value: []byte(c.Digest)})
	}
	if _, err := tx.Mark(c.Key, &previous); err != nil || previous == c.Digest {
		return previous, err
	}
	return previous, tx.setMark(c.Key, c.Digest)
}
