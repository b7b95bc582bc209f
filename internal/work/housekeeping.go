package work

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"leather/api"
	"leather/internal/tools"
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
		removed, err := e.Store.Expire(ctx, keep, e.Store.Now())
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
			if a.ExpiresAt.After(e.Store.Now()) {
				next = earliest(next, a.ExpiresAt)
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

const (
	// outboundDead lists the tool calls that did not get through. Nothing consumes it.
	outboundDead = "outbound" + store.DeadSuffix
	// maxOutboundDead keeps a tool that fails for months from filling the disk.
	maxOutboundDead = 1000
)

// NoteToolFailure adds a call that did not get through to outbound-dlq, which keeps the newest thousand.
func NoteToolFailure(ctx context.Context, st *store.Store, f tools.Failure) error {
	payload, err := json.Marshal(struct {
		Tool    string          `json:"tool"`
		Target  string          `json:"target"`
		Agent   string          `json:"agent"`
		Error   string          `json:"error"`
		Attempt int             `json:"attempt"`
		Args    json.RawMessage `json:"args"`
	}{f.Tool, f.Target, f.Agent, f.Error, f.Attempts, f.Args})
	if err != nil {
		return err
	}
	return st.Update(ctx, func(tx *store.Tx) error {
		full, err := tx.Holds(store.Selector{Queue: outboundDead}, maxOutboundDead)
		if full {
			oldest, listErr := tx.Waiting(outboundDead, 1)
			err = errors.Join(listErr, tx.Remove(oldest...))
		}
		return errors.Join(err, tx.Enqueue(&api.Item{ID: store.NewID("odlq"), Queue: outboundDead,
			Agent: f.Agent, Payload: payload, Attempts: f.Attempts, Error: f.Error}))
	})
}
