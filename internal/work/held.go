package work

import (
	"context"
	"errors"
	"time"

	"leather/internal/work/intake"
	"leather/store"
)

// releaseHeld moves on what routes have held, as soon as they are resumed, have a queue or are deleted.
func (e *Engine) releaseHeld(ctx context.Context) {
	changed, stop := e.Store.Watch(store.Resources, intake.HeldQueues.Topic())
	defer stop()
	for {
		var retry time.Time
		err := e.releaseRoutes(ctx)
		if err != nil && ctx.Err() == nil {
			retry = e.Store.Now().Add(storeRetry)
			if !errors.Is(err, store.ErrAway) {
				e.Log.Error("cannot release what routes hold; trying again", "error", err)
			}
		}
		select {
		case <-changed:
		case <-e.at(retry):
		case <-ctx.Done():
			return
		}
	}
}

func (e *Engine) releaseRoutes(ctx context.Context) error {
	routes, err := intake.HoldingRoutes(e.Store.Read(ctx))
	if err != nil {
		return err
	}
	for _, route := range routes {
		err := e.Store.Update(ctx, func(tx *store.Tx) error { return intake.Release(tx, route) })
		if err != nil {
			return err
		}
		e.Counted(route)
	}
	return nil
}
