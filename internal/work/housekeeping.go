package work

import (
	"context"
	"errors"
	"time"

	"leather/api"
	"leather/store"
)

const retentionPeriod = 10 * time.Minute

// retain expires records now, and then as often as the shortest age limit calls for. It is the leader's job.
func (e *Engine) retain(ctx context.Context, limits func() store.Retention) {
	led, stop := e.Node.Watch()
	defer stop()
	for {
		for !e.Node.Leader() {
			select {
			case <-led:
			case <-ctx.Done():
				return
			}
		}
		e.reap(ctx)
		keep, pause := limits(), retentionPeriod
		removed, err := e.Store.Expire(ctx, keep, e.believedTime(doubtBeforeDeleting))
		if err != nil && ctx.Err() == nil {
			e.Log.Error("cannot expire records", "error", err)
		} else if removed > 0 {
			e.Log.Info("records expired", "count", removed)
		}
		for _, limit := range []store.Limit{keep.Runs, keep.Hides, keep.Artifacts, keep.Events} {
			if limit.Age > 0 {
				pause = min(pause, max(limit.Age/2, time.Second))
			}
		}
		if !sleep(ctx, pause) {
			return
		}
	}
}

// verifyShare is how many times as long as a check of the database takes, the pause before the next is.
const verifyShare = 1000

// verify checks the database now and from time to time, since damage can stall a queue with no error.
func (e *Engine) verify(ctx context.Context) {
	for {
		began := time.Now()
		err := e.Store.Verify(ctx)
		if err != nil && ctx.Err() == nil {
			e.Log.Error("the store fails its check", "state_dir", e.Store.Dir(), "error", err)
		}
		if !sleep(ctx, max(retentionPeriod, verifyShare*time.Since(began))) {
			return
		}
	}
}

func (e *Engine) reap(ctx context.Context) {
	if err := e.Store.Reap(ctx); err != nil && ctx.Err() == nil {
		e.Log.Warn("cannot end the runs of a killed command", "error", err)
	}
}

// expireApprovals denies each call that nobody has decided in time.
func (e *Engine) expireApprovals(ctx context.Context) {
	changed, stop := e.Store.Watch(store.Approvals)
	defer stop()
	for {
		var next time.Time
		pending, err := e.Store.Read(ctx).Approvals(store.ApprovalFilter{State: api.ApprovalPending})
		for _, a := range pending {
			if left := a.ExpiresAt.Sub(e.believedTime(doubtBeforeGivingUp)); left > 0 {
				next = earliest(next, e.Store.Now().Add(left))
				continue
			}
			err = errors.Join(err, e.Store.Update(ctx, func(tx *store.Tx) error {
				return tx.Decide(a.Name, api.ApprovalExpired, "nobody approved it in time", "")
			}))
		}
		if err != nil {
			next = e.Store.Now().Add(storeRetry)
		}
		select {
		case <-changed:
		case <-e.at(next):
		case <-ctx.Done():
			return
		}
	}
}
