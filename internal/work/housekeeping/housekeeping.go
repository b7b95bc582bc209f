// Package housekeeping looks after the store: it expires records and approvals, checks for damage,
// keeps the search index up, and corrects what a wrong clock has stored.
package housekeeping

import (
	"context"
	"log/slog"
	"time"

	"leather/api"
	"leather/internal/base/backoff"
	"leather/internal/base/task"
	"leather/internal/work/clock"
	"leather/internal/work/cluster"
	"leather/internal/work/retry"
	"leather/store"
)

const (
	retentionPeriod = 10 * time.Minute
	// verifyShare is how many times as long as a check of the database takes, the pause before the next is.
	verifyShare = 1000
)

// Housekeeper runs the periodic tasks.
type Housekeeper struct {
	Store *store.Store
	Node  *cluster.Node
	Log   *slog.Logger
	Clock *clock.LeapDetector

	// wasAhead is set if the store's last record lay in the future at the start.
	wasAhead bool
}

// Start begins the tasks in a group. limits returns the retention in force.
func (h *Housekeeper) Start(tasks *task.Group, limits func() store.Retention) {
	tasks.Ensure("clock", "", h.followClock)
	tasks.Ensure("verification", "", h.verify)
	tasks.Ensure("approvals", "", h.expireApprovals)
	tasks.Ensure("index", "", h.keepIndex)
	tasks.Ensure("retention", "", func(ctx context.Context) { h.expireRecords(ctx, limits) })
}

// expireRecords does so now, and then as often as the shortest age limit calls for. It is the leader's job.
func (h *Housekeeper) expireRecords(ctx context.Context, limits func() store.Retention) {
	leaderChanged, stop := h.Node.Watch()
	defer stop()
	for ctx.Err() == nil {
		if !h.Node.Leader() {
			select {
			case <-leaderChanged:
			case <-ctx.Done():
			}
			continue
		}
		h.Reap(ctx)
		keep := limits()
		removed, err := h.Store.Expire(ctx, keep, h.Clock.Trusted(h.Store.Now(), clock.GraceBeforeDeleting))
		if err != nil && ctx.Err() == nil {
			h.Log.Error("cannot expire records", "error", err)
		} else if removed > 0 {
			h.Log.Info("records expired", "count", removed)
		}
		_ = backoff.Sleep(ctx, expiryPeriod(keep))
	}
}

func expiryPeriod(keep store.Retention) time.Duration {
	period := retentionPeriod
	for _, limit := range []store.Limit{keep.Runs, keep.Hides, keep.Artifacts, keep.Events} {
		if limit.Age > 0 {
			period = min(period, max(limit.Age/2, time.Second))
		}
	}
	return period
}

// verify checks the database now and from time to time, since damage can stall a queue with no error.
func (h *Housekeeper) verify(ctx context.Context) {
	for ctx.Err() == nil {
		began := time.Now()
		err := h.Store.Verify(ctx)
		if err != nil && ctx.Err() == nil {
			h.Log.Error("the store fails its check", "state_dir", h.Store.Dir(), "error", err)
		}
		_ = backoff.Sleep(ctx, max(retentionPeriod, verifyShare*time.Since(began)))
	}
}

// Reap ends the runs of commands that were killed.
func (h *Housekeeper) Reap(ctx context.Context) {
	if err := h.Store.Reap(ctx); err != nil && ctx.Err() == nil {
		h.Log.Warn("cannot end the runs of a killed command", "error", err)
	}
}

// expireApprovals denies each call that nobody has decided in time.
func (h *Housekeeper) expireApprovals(ctx context.Context) {
	changed, stop := h.Store.Watch(store.Approvals)
	defer stop()
	for {
		next, err := h.expireOverdueApprovals(ctx)
		if err != nil {
			next = h.Store.Now().Add(retry.StorePause)
		}
		select {
		case <-changed:
		case <-clock.At(next, h.Store.Now()):
		case <-ctx.Done():
			return
		}
	}
}

// expireOverdueApprovals returns when the next one is due.
func (h *Housekeeper) expireOverdueApprovals(ctx context.Context) (next time.Time, err error) {
	pending, err := h.Store.Read(ctx).Approvals(store.ApprovalFilter{State: api.ApprovalPending})
	if err != nil {
		return next, err
	}
	var overdue []string
	for _, a := range pending {
		left := a.ExpiresAt.Sub(h.Clock.Trusted(h.Store.Now(), clock.GraceBeforeGivingUp))
		if left > 0 {
			next = clock.Earliest(next, h.Store.Now().Add(left))
		} else {
			overdue = append(overdue, a.Name)
		}
	}
	if len(overdue) == 0 {
		return next, nil
	}
	expired := store.Decision{State: api.ApprovalExpired, Reason: "nobody approved it in time"}
	return next, h.Store.DecideApprovals(ctx, expired, func(store.Reader) ([]string, error) { return overdue, nil })
}
