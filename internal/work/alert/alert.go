// Package alert tells Notifiers what is wrong. It compares what is wrong now with what it has announced,
// so each incident is told once and its end once, across restarts too.
package alert

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"time"

	"leather/api"
	"leather/internal/base/backoff"
	"leather/internal/base/task"
	"leather/internal/work/cluster"
	"leather/internal/work/outbox"
	"leather/store"
)

const (
	slowestCheck = 30 * time.Second
	fastestCheck = 250 * time.Millisecond
)

// Subscriptions keeps a check running for each Notifier that asks for alerts.
type Subscriptions struct {
	Store   *store.Store
	Catalog api.Catalog
	Node    *cluster.Node
	Log     *slog.Logger
	Tasks   *task.Group
	// Observe fills in the counters of a stored resource's status.
	Observe func(store.Reader, api.Object) error
}

// Ensure keeps a Notifier's subscription running, or ends it if it has none.
func (s *Subscriptions) Ensure(n *api.Notifier) {
	if n.Spec.Alerts == nil {
		s.Stop(n.Name)
		return
	}
	sub := subscription{notifier: n.Name, alerts: *n.Spec.Alerts, began: time.Now()}
	s.Tasks.Ensure("alert "+n.Name, fmt.Sprint(sub.alerts), func(ctx context.Context) { s.run(ctx, sub) })
}

// Stop ends a Notifier's subscription. Its open incidents are remembered.
func (s *Subscriptions) Stop(name string) { s.Tasks.Stop("alert " + name) }

type subscription struct {
	notifier string
	alerts   api.Alerts
	began    time.Time
}

// incidents maps each open incident to the message that tells of its end, which may be empty.
type incidents map[string]string

func (s *Subscriptions) run(ctx context.Context, sub subscription) {
	changed, stop := s.Store.Watch(store.Events, store.Approvals)
	defer stop()
	leaderChanged, stopWatching := s.Node.Watch()
	defer stopWatching()
	period := min(slowestCheck, sub.alerts.NotReadyFor.Std()/4, sub.alerts.NoSuccessFor.Std()/4)
	for backoff.Sleep(ctx, fastestCheck) == nil {
		err := s.checkAndAnnounce(ctx, sub)
		if err != nil && ctx.Err() == nil && !errors.Is(err, cluster.ErrNotLeader) {
			s.Log.Error("cannot check for alerts", "notifier", sub.notifier, "error", err)
		}
		select {
		case <-changed:
		case <-leaderChanged:
		case <-time.After(period):
		case <-ctx.Done():
		}
	}
}

// checkAndAnnounce is the leader's job, as it writes the status that is judged.
func (s *Subscriptions) checkAndAnnounce(ctx context.Context, sub subscription) error {
	if !s.Node.Leader() {
		return nil
	}
	r, key := s.Store.Read(ctx), "alerts/"+sub.notifier
	c := &check{reader: r, catalog: s.Catalog, alerts: sub.alerts, began: sub.began, open: incidents{}}
	if _, err := r.Mark(key, &c.announced); err != nil {
		return err
	}
	resources, err := s.resources(r)
	if err != nil {
		return err
	}
	if err := c.run(resources); err != nil {
		return err
	}
	if maps.Equal(c.open, c.announced) {
		return nil
	}
	var effects store.Effects
	for _, text := range c.messages {
		d := outbox.Delivery{Type: api.OutputNotify, Notifier: sub.notifier, Agent: "leather", Text: text}
		effects.Enqueue = append(effects.Enqueue, d.Item(sub.notifier))
	}
	asLeader := store.Fenced(ctx, s.Node.CheckLeader)
	return store.UpdateMark(asLeader, s.Store, key, func(_ store.Reader, stored *incidents) (store.Effects, error) {
		// A node that led until a moment ago may have done the same.
		if !maps.Equal(*stored, c.announced) {
			return store.Effects{}, nil
		}
		*stored = c.open
		return effects, nil
	})
}

// resources returns them with the status that all nodes add up to, of which the catalog has only this node's.
func (s *Subscriptions) resources(r store.Reader) (all []api.Object, err error) {
	if !s.Node.Shared() {
		for _, kind := range api.Kinds() {
			all = append(all, s.Catalog.List(kind.Name)...)
		}
		return all, nil
	}
	all, err = r.Resources("")
	if err != nil {
		return nil, err
	}
	for _, obj := range all {
		// Only a Lifecycle's counters are judged.
		if l, ok := obj.(*api.Lifecycle); ok {
			if err := s.Observe(r, l); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}
