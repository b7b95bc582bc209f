package store

import (
	"context"
	"slices"
)

// Write is an operation on its way into a transaction. Make one for each use.
type Write struct {
	fn   func(*txn) error
	err  error
	done chan struct{}
}

func newWrite(ctx context.Context, fn func(*txn) error) *Write {
	return &Write{fn: fence(ctx, fn), done: make(chan struct{})}
}

// Wait returns the outcome of a write that has been taken.
func (w *Write) Wait() error {
	<-w.done
	return w.err
}

// Follow returns a channel that takes a write only while this process is about
// to commit a change to the topic; the write is then part of that commit, as when
// taking an item shares one fsync with whatever brought it. A commit waits for
// no sender, so [Store.Watch] is needed as well.
func (s *Store) Follow(topic Topic) (offer chan<- *Write, stop func()) {
	t, c := &s.topics, make(chan *Write)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.followers == nil {
		t.followers = map[Topic][]chan *Write{}
	}
	t.followers[topic] = append(t.followers[topic], c)
	return c, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.followers[topic] = slices.DeleteFunc(t.followers[topic], func(other chan *Write) bool { return other == c })
		if len(t.followers[topic]) == 0 {
			delete(t.followers, topic)
		}
	}
}

// following takes the writes that are on offer for the touched topics.
func (t *topics) following(touched []Topic) (writes []*Write) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, topic := range touched {
		for _, c := range t.followers[topic] {
			select {
			case w := <-c:
				writes = append(writes, w)
			default:
			}
		}
	}
	return writes
}
