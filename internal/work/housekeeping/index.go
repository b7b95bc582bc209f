package housekeeping

import (
	"context"
	"errors"
	"time"

	"leather/internal/base/backoff"
	"leather/internal/work/search"
	"leather/store"
)

const (
	// indexDelay lets the records of a moment share one commit to the search index.
	indexDelay = time.Second
	// indexShare is how many times as long as a batch took, the pause after it is while work goes on.
	indexShare = 19
	// indexRetry is the pause after a failure.
	indexRetry = time.Minute
)

// keepIndex has the search index follow the records, so that a search has little to catch up on. It is the leader's job.
func (h *Housekeeper) keepIndex(ctx context.Context) {
	changed, stop := h.Store.Watch(store.Records)
	defer stop()
	leaderChanged, stopNode := h.Node.Watch()
	defer stopNode()
	for backoff.Sleep(ctx, indexDelay) == nil {
		err := h.indexBacklog(ctx)
		if err != nil {
			if ctx.Err() == nil && !errors.Is(err, store.ErrUnavailable) {
				h.Log.Warn("cannot add to the search index; trying again", "error", err)
			}
			_ = backoff.Sleep(ctx, indexRetry)
			continue
		}
		select {
		case <-changed:
		case <-leaderChanged:
		case <-ctx.Done():
		}
	}
}

// indexBacklog indexes what has been stored so far. It gives way to the work, which has the same writer.
func (h *Housekeeper) indexBacklog(ctx context.Context) error {
	if !h.Node.Leader() {
		return nil
	}
	working, stop := h.Store.Watch(store.Records)
	defer stop()
	if err := h.Store.NoteUnindexed(ctx); err != nil {
		return err
	}
	for {
		began := time.Now()
		indexed, err := search.IndexBatch(ctx, h.Store)
		if err != nil || indexed == 0 {
			return err
		}
		select {
		case <-working:
			_ = backoff.Sleep(ctx, indexShare*time.Since(began))
		default:
		}
	}
}
