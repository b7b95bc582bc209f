package store

import (
	"strings"
	"sync"
)

// Topic is a part of the store whose changes can be waited for.
type Topic string

// The topics, besides those of [Selector.Topic].
const (
	Resources Topic = "resources"
	// Records covers runs, their journals, hides and artifacts.
	Records   Topic = "records"
	Events    Topic = "events"
	Approvals Topic = "approvals"
	// Queues is woken with the topic of any queue.
	Queues Topic = "queues"
	// Cancellations is woken when a run is cancelled.
	Cancellations Topic = "cancellations"

	everything Topic = "*"
)

const queuePrefix = "queue:"

// Watch returns a channel that receives after a commit touches one of the
// topics, within a second if another process made it, and when a database that
// was unavailable is back. Signals coalesce and may be spurious: watch first, then read the state.
func (s *Store) Watch(topics ...Topic) (changed <-chan struct{}, stop func()) {
	t, c := &s.topics, make(chan struct{}, 1)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.watchers == nil {
		t.watchers = map[Topic]map[chan struct{}]bool{}
	}
	topics = append([]Topic{everything}, topics...)
	for _, topic := range topics {
		if t.watchers[topic] == nil {
			t.watchers[topic] = map[chan struct{}]bool{}
		}
		t.watchers[topic][c] = true
	}
	return c, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, topic := range topics {
			delete(t.watchers[topic], c)
			if len(t.watchers[topic]) == 0 {
				delete(t.watchers, topic)
			}
		}
	}
}

type topics struct {
	mu        sync.Mutex
	watchers  map[Topic]map[chan struct{}]bool
	followers map[Topic][]chan *Write
}

func (t *topics) wake(touched ...Topic) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, topic := range touched {
		t.signal(topic)
		if strings.HasPrefix(string(topic), queuePrefix) {
			t.signal(Queues)
		}
	}
}

func (t *topics) signal(topic Topic) {
	for c := range t.watchers[topic] {
		select {
		case c <- struct{}{}:
		default:
		}
	}
}
