package store

import (
	"errors"
	"testing"

	"leather/api"
)

// follow offers fn until a commit to the queue has taken it, and returns its outcome and how many items were enqueued.
func (o opened) follow(queue string, fn func(*txn) error) (enqueued int, err error) {
	offer, stop := o.Follow(Selector{Queue: queue}.Topic())
	defer stop()
	write, outcome := newWrite(o.t.Context(), fn), make(chan error)
	go func() {
		offer <- write
		outcome <- write.Wait()
	}()
	for {
		o.write(func(tx *txn) error { return tx.enqueue(&api.Item{Queue: queue}) })
		enqueued++
		select {
		case err := <-outcome:
			return enqueued, err
		default:
		}
	}
}

func TestAFollowerJoinsTheCommitThatTouchesItsTopic(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		s, queue := openAt(t, at), Selector{Queue: "q"}
		var inside, outside Counts
		_, err := s.follow("q", func(tx *txn) (err error) {
			inside, err = tx.Count(queue)
			outside, _ = s.Read(t.Context()).Count(queue)
			return err
		})
		s.must(err)
		s.equal(outside.Waiting+1, inside.Waiting)
	})
}

func TestAFollowerThatFailsTakesBackOnlyItsOwnWrites(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		s, refusal := openAt(t, at), errors.New("no")
		enqueued, err := s.follow("q", func(tx *txn) error {
			return errors.Join(tx.exec(`DELETE FROM items`), refusal)
		})
		counts, countErr := s.Read(t.Context()).Count(Selector{Queue: "q"})
		s.must(countErr)
		s.equal([]any{true, enqueued}, []any{errors.Is(err, refusal), counts.Waiting})
	})
}
