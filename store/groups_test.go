package store_test

import (
	"fmt"
	"testing"

	"leather/api"
	"leather/store"
)

var joinWant = store.Want{Selector: store.Selector{Queue: "join"}, Collect: 2, CollectBy: "correlation_id"}

func TestGatheredItemsStillWait(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at store.Location) {
		s := openAt(t, at)
		var group []*store.Item
		s.write(func(tx *store.Tx) (err error) {
			for i, correlation := range []string{"short", "", "", "pair", "pair", "later"} {
				if err := tx.Enqueue(&api.Item{ID: fmt.Sprint(i), Queue: "join", Correlation: correlation}); err != nil {
					return err
				}
			}
			group, err = tx.Next(joinWant)
			return err
		})
		s.equal([]string{"3", "4"}, []string{group[0].ID, group[1].ID})

		r := s.Read(t.Context())
		counts, err := r.Count(joinWant.Selector)
		s.must(err)
		first, err := r.Waiting("join", 5)
		s.must(err)
		full, err := r.Holds(joinWant.Selector, 6)
		s.must(err)
		var drained int
		s.write(func(tx *store.Tx) (err error) {
			drained, err = tx.Drain("join")
			return err
		})
		s.equal([]any{6, "0", "4", true, 6}, []any{counts.Waiting, first[0].ID, first[4].ID, full, drained})
	})
}

func TestLegsAreWorkThatCanStillArrive(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at store.Location) {
		s := openAt(t, at)
		for queue, change := range map[string]func(*store.Tx, ...*store.Item) error{
			"waiting": (*store.Tx).Release,
			"running": func(tx *store.Tx, items ...*store.Item) error { return tx.Lease("node", "run", items...) },
			"parked":  (*store.Tx).Park,
			"failed":  func(tx *store.Tx, items ...*store.Item) error { return tx.DeadLetter("failed-dlq", items...) },
		} {
			s.write(func(tx *store.Tx) error { return tx.Enqueue(&api.Item{Queue: "join", Correlation: queue}) })
			s.write(func(tx *store.Tx) error { return tx.Enqueue(&api.Item{Queue: queue, Correlation: queue}) })
			items, err := s.Read(t.Context()).Waiting(queue, 1)
			s.must(err)
			s.write(func(tx *store.Tx) error { return change(tx, items...) })
		}
		legs, err := s.Read(t.Context()).Legs(joinWant)
		s.must(err)
		s.equal(map[string][]string{"waiting": {"waiting"}, "running": {"running"}, "parked": {"parked"}, "failed": nil}, legs)
	})
}
