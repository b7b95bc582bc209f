package work

import (
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"leather/api"
	"leather/store"
)

// Counted leads to a pass, and a pass to Consume. If that led to Counted, a server would never rest.
func TestOnlyAChangeOfItsQueueMovesAConsumersCounters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st, err := store.Open(t.Context(), t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		defer st.Close()
		var counted atomic.Int32
		e := New(Options{Store: st, Log: slog.New(slog.DiscardHandler), Counted: func(api.Ref) { counted.Add(1) }})
		defer e.Close()
		defer e.tasks.Close()
		for range 3 {
			e.Consume(&Job{owner: api.Ref{Kind: api.KindCuring, Name: "c"}, want: store.Want{Selector: store.Selector{Queue: "q"}}})
			synctest.Wait()
		}
		if n := counted.Load(); n != 0 {
			t.Errorf("counted %d times with nothing queued", n)
		}
		if err := st.Update(t.Context(), func(tx *store.Tx) error { return tx.Enqueue(&api.Item{Queue: "q"}) }); err != nil {
			t.Fatal(err)
		}
		if synctest.Wait(); counted.Load() != 1 {
			t.Errorf("counted %d times for one item", counted.Load())
		}
	})
}
