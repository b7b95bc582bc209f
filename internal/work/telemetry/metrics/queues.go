package metrics

import (
	"context"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"leather/api"
	"leather/store"
)

// outbox is the prefix of the queues that deliveries wait in.
const outbox = "@outbox"

// total is what the queues under one label hold.
type total struct {
	waiting, running, parked, dead int
	oldest                         time.Time
}

func (t *total) add(b *store.Backlog, dead bool) {
	if dead {
		t.dead += b.Waiting
		return
	}
	t.waiting, t.running, t.parked = t.waiting+b.Waiting, t.running+b.Running, t.parked+b.Parked
	if !b.Oldest.IsZero() && (t.oldest.IsZero() || b.Oldest.Before(t.oldest)) {
		t.oldest = b.Oldest
	}
}

func (t *total) age() float64 {
	if t.oldest.IsZero() {
		return 0
	}
	return max(time.Since(t.oldest).Seconds(), 0)
}

// declared returns a total for each queue and prefix that a resource names, so that an empty one reads 0.
func declared(cat api.Catalog) map[string]*total {
	totals := map[string]*total{}
	for _, name := range api.NamedQueues(cat) {
		totals[name] = new(total)
	}
	for _, obj := range api.All(cat) {
		if prefix := api.Reads(obj).Prefix; prefix != "" {
			totals[prefix] = new(total)
		}
	}
	return totals
}

// labelOf returns the queue or its nearest prefix that has a total, and else its first segment.
func labelOf(queue string, totals map[string]*total) string {
	for totals[queue] == nil && strings.Contains(queue, "/") {
		queue = queue[:strings.LastIndexByte(queue, '/')]
	}
	return queue
}

func (m *Metrics) collectQueues(ctx context.Context, out chan<- prometheus.Metric) error {
	totals, unnamed, deliveries := declared(m.catalog), names{}, new(total)
	apart := map[string]bool{}
	for name := range totals {
		if first, _, nested := strings.Cut(name, "/"); nested {
			apart[first] = true
		}
	}
	backlogs, err := m.store.Read(ctx).Backlogs(apart)
	if err != nil {
		return err
	}
	for _, b := range backlogs {
		queue, dead := strings.CutSuffix(b.Queue, store.DeadSuffix)
		if consumed := totals[b.Queue]; dead && consumed != nil {
			consumed.add(b, false) // a resource works on these dead letters, so they are its depth too
		}
		label := labelOf(queue, totals)
		if label == outbox {
			deliveries.add(b, dead)
		}
		if strings.HasPrefix(label, "@") {
			continue
		}
		if totals[label] == nil {
			label = unnamed.admit(label)
		}
		if totals[label] == nil {
			totals[label] = new(total)
		}
		totals[label].add(b, dead)
	}
	for label, t := range totals {
		queueDepth.report(out, float64(t.waiting), label)
		queueAge.report(out, t.age(), label)
		queueRunning.report(out, float64(t.running), label)
		queueParked.report(out, float64(t.parked), label)
		deadLetters.report(out, float64(t.dead), label)
	}
	outboxDepth.report(out, float64(deliveries.waiting))
	outboxAge.report(out, deliveries.age())
	return nil
}

func (m *Metrics) collectDropped(ctx context.Context, out chan<- prometheus.Metric) error {
	for _, obj := range m.catalog.List(api.KindCuring) {
		if obj.(*api.Curing).Spec.Key == "" {
			continue
		}
		dropped, err := m.store.Read(ctx).Dropped(obj.Ref())
		if err != nil {
			return err
		}
		name := obj.Head().Name
		itemsDropped.report(out, float64(dropped.Deduplicated), name, "deduplicated")
		itemsDropped.report(out, float64(dropped.Debounced), name, "debounced")
		itemsDropped.report(out, float64(dropped.Superseded), name, "superseded")
	}
	return nil
}
