package step

import (
	"context"
	"time"

	"leather/store"
)

// Latency returns the time since an attempt began at a run, which is its own or that of one of its agent steps.
// A run that has waited for a person goes on with the same attempt, so the work before the wait counts, and the wait does not.
func (a *Attempt) Latency(ctx context.Context, st *store.Store, run string, began time.Time) time.Duration {
	mayHaveWaited := a.Current != nil || a.Terminal != nil
	if !mayHaveWaited || a.Run.Attempts > 0 {
		return time.Since(began)
	}
	figures, err := st.Read(context.WithoutCancel(ctx)).Figures(store.FiguresFilter{Run: run})
	if err != nil || len(figures) == 0 || figures[0].Waited == 0 {
		return time.Since(began)
	}
	return figures[0].Latency(st.Now())
}
