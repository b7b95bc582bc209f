package store

import (
	"fmt"
	"testing"

	"leather/api"
)

var joinWant = Want{Selector: Selector{Queue: "join"}, Concurrency: 1, Collect: 2, CollectBy: "correlation_id"}

func TestGatheredItemsStillWait(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		s := openAt(t, at)
		for i, correlation := range []string{"short", "", "", "pair", "pair", "later"} {
			s.must(s.Enqueue(t.Context(), api.Item{ID: fmt.Sprint(i), Queue: "join", Correlation: correlation}))
		}
		group := s.claim(joinWant, 1).Leases[0].Items
		s.equal([]string{"3", "4"}, []string{group[0].ID, group[1].ID})

		r := s.Read(t.Context())
		counts, err := r.Count(joinWant.Selector)
		s.must(err)
		first, err := r.Waiting("join", 5)
		s.must(err)
		full, err := r.Holds(joinWant.Selector, 6)
		s.must(err)
		drained, err := s.DrainQueue(t.Context(), "join")
		s.must(err)
		s.equal([]any{4, "0", "5", true, 4}, []any{counts.Waiting, first[0].ID, first[3].ID, full, drained})
	})
}

func TestUpstreamQueuesHoldWorkThatCanStillArrive(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		s := openAt(t, at)
		dispositions := map[string]Disposition{"waiting": Release, "parked": Park, "failed": DeadLetter}
		for _, queue := range []string{"waiting", "running", "parked", "failed"} {
			s.must(s.Enqueue(t.Context(), api.Item{Queue: "join", Correlation: queue}, api.Item{Queue: queue, Correlation: queue}))
			lease := s.claim(Want{Selector: Selector{Queue: queue}, Concurrency: 1}, 1).Leases[0]
			if disposition, ok := dispositions[queue]; ok {
				s.settle(Settlement{Items: lease.Items, Disposition: disposition, DeadQueue: "failed-dlq"})
			}
		}
		upstream, err := s.Read(t.Context()).UpstreamQueues(joinWant)
		s.must(err)
		s.equal(map[string][]string{"waiting": {"waiting"}, "running": {"running"}, "parked": {"parked"}, "failed": nil}, upstream)
	})
}
