package intake

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"leather/api"
	"leather/internal/work/clock"
	"leather/internal/work/retry"
	"leather/store"
)

// Releaser moves on what routes have held, as soon as they are resumed, have a queue or are deleted.
type Releaser struct {
	Store *store.Store
	Log   *slog.Logger
	// Counted is told of a route that may hold less than it did.
	Counted func(api.Ref)
}

// Run returns when ctx ends.
func (r Releaser) Run(ctx context.Context) {
	changed, stop := r.Store.Watch(store.Resources, HeldQueues.Topic())
	defer stop()
	for {
		var again time.Time
		err := r.releaseAll(ctx)
		if err != nil && ctx.Err() == nil {
			again = r.Store.Now().Add(retry.StorePause)
			if !errors.Is(err, store.ErrUnavailable) {
				r.Log.Error("cannot release what routes hold; trying again", "error", err)
			}
		}
		select {
		case <-changed:
		case <-clock.At(again, r.Store.Now()):
		case <-ctx.Done():
			return
		}
	}
}

func (r Releaser) releaseAll(ctx context.Context) error {
	routes, err := HoldingRoutes(r.Store.Read(ctx))
	if err != nil {
		return err
	}
	for _, route := range routes {
		if err := Release(ctx, r.Store, route); err != nil {
			return err
		}
		r.Counted(route)
	}
	return nil
}
