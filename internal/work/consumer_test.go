package work

import (
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/models"
	"leather/store"
)

// Counted leads to a pass, and a pass to Ensure. If that led to Counted, a server would never rest.
func TestOnlyAChangeOfItsQueueMovesAConsumersCounters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st, err := store.Open(t.Context(), t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		defer st.Close()
		pool := models.NewPool(models.Options{})
		defer pool.Close()
		var counted atomic.Int32
		e := New(Options{
			Store: st, Models: pool, Log: slog.New(slog.DiscardHandler), Counted: func(api.Ref) { counted.Add(1) },
		})
		defer e.Close()
		for range 3 {
			job := &Job{owner: api.Ref{Kind: api.KindCuring, Name: "c"}, want: store.Want{Selector: store.Selector{Queue: "q"}}}
			job.recipe.Definition = &agent.Definition{}
			e.Consumers.Ensure(job)
			synctest.Wait()
		}
		if n := counted.Load(); n != 0 {
			t.Errorf("counted %d times with nothing queued", n)
		}
		if err := st.Enqueue(t.Context(), api.Item{Queue: "q"}); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		if counted.Load() != 1 {
			t.Errorf("counted %d times for one item", counted.Load())
		}
	})
}
