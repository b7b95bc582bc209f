// Package feed is the live stream of what a server does. It keeps the newest
// events in memory, so that a reader can reconnect without a gap.
package feed

import (
	"sync"
	"time"

	"leather/internal/base/textx"
)

const (
	capacity     = 4096
	maxTextBytes = 2048
)

// OriginHeader names the process that numbered a stream's events. A reader who
// sends it back with a position is told of a gap if another has taken over.
const OriginHeader = "X-Leather-Feed"

// Event is one thing that happened.
type Event struct {
	Seq        int64     `json:"seq"`
	At         time.Time `json:"at"`
	Kind       string    `json:"kind"`
	Source     string    `json:"source,omitempty"`
	EntityKind string    `json:"entity_kind,omitempty"`
	EntityID   string    `json:"entity_id,omitempty"`
	// ParentSeq is the event that this one is part of.
	ParentSeq int64   `json:"parent_seq,omitempty"`
	Payload   Payload `json:"payload,omitzero"`
	Err       string  `json:"err,omitempty"`
}

// Payload holds an event's details. Each kind sets the few that it has.
type Payload struct {
	Agent            string `json:"agent,omitempty"`
	Curing           string `json:"curing,omitempty"`
	Queue            string `json:"queue,omitempty"`
	Run              string `json:"run,omitempty"`
	HideID           string `json:"hide_id,omitempty"`
	Tool             string `json:"tool,omitempty"`
	Turn             int    `json:"turn,omitempty"`
	Attempt          int    `json:"attempt,omitempty"`
	PromptTokens     int64  `json:"prompt_tokens,omitempty"`
	CompletionTokens int64  `json:"completion_tokens,omitempty"`
	// Text is cut at 2 KiB; the run's journal has all of it.
	Text string `json:"text,omitempty"`
}

// Feed is a ring of events. A nil Feed takes events and keeps none.
type Feed struct {
	mu      sync.Mutex
	ring    []Event
	newest  int64
	changed chan struct{}
}

// Publish adds an event and returns its sequence number. It never waits for a reader.
func (f *Feed) Publish(e Event) int64 {
	if f == nil {
		return 0
	}
	e.Payload.Text = textx.Excerpt(e.Payload.Text, maxTextBytes)
	f.mu.Lock()
	defer f.mu.Unlock()
	f.newest++
	e.Seq = f.newest
	e.At = time.Now()
	if len(f.ring) < capacity {
		f.ring = append(f.ring, e)
	} else {
		f.ring[(e.Seq-1)%capacity] = e
	}
	if f.changed != nil {
		close(f.changed)
		f.changed = nil
	}
	return e.Seq
}

// After returns the events kept that follow seq, and a channel that is closed
// when there are more. If the first is not seq+1, those between are gone.
func (f *Feed) After(seq int64) (events []Event, more <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for n := max(seq, f.newest-int64(len(f.ring))); n < f.newest; n++ {
		events = append(events, f.ring[n%capacity])
	}
	if f.changed == nil {
		f.changed = make(chan struct{})
	}
	return events, f.changed
}

// Span returns the sequence numbers of the oldest and newest events kept, and how many can be kept.
func (f *Feed) Span() (oldest, newest int64, room int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return min(f.newest, f.newest-int64(len(f.ring))+1), f.newest, capacity
}
