package store_test

import (
	"errors"
	"testing"

	"leather/api"
	"leather/store"
)

// follow offers fn until a commit to the queue has taken it, and returns its outcome and how many items were enqueued.
func (o opened) follow(queue string, fn func(*store.Tx) error) (enqueued int, err error) {
	offer, stop := o.Follow(store.Selector{Queue: queue}.Topic())
	defer stop()
	write, outcome := store.NewWrite(o.t.Context(), fn), make(chan error)
	go func() {
		offer <- write
		outcome <- write.Wait()
	}()
	for {
		o.write(func(tx *store.Tx) error { return tx.Enqueue(&api.Item{Queue: queue}) })
		enqueued++
		select {
		case err := <-outcome:
			return enqueued, err
		default:
		}
	}
}

func TestAFollowerJoinsTheCommitThatTouchesItsTopic(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at store.Location) {
		s, queue := openAt(t, at), store.Selector{Queue: "q"}
		var inside, outside store.Counts
		_, err := s.follow("q", func(tx *store.Tx) (err error) {
			inside, err = tx.Count(queue)
			outside, _ = s.Read(t.Context()).Count(queue)
			return err
		})
		s.must(err)
		s.equal(outside.Waiting+1, inside.Waiting)
	})
}

func TestAFollowerThatFailsTakesBackOnlyItsOwnWrites(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at store.Location) {
		s, refusal := openAt(t, at), errors.New("no")
		enqueued, err := s.follow("q", func(tx *store.Tx) error {
			_, err := tx.Drain("q")
			return errors.Join(err, refusal)
		})
		counts, countErr := s.Read(t.Context()).Count(store.Selector{Queue: "q"})
		s.must(countErr)
		s.equal([]any{true, enqueued}, []any{errors.Is(err, refusal), counts.Waiting})
	})
}
