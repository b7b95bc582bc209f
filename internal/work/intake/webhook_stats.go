package intake

import (
	"sync"
	"sync/atomic"
)

// webhookStats holds the counters of each webhook since this process started. The zero value is ready.
type webhookStats struct {
	byName sync.Map
}

type webhookCounters struct {
	accepted, rejected, unrouted atomic.Int64
	// unroutedTypes holds the event types for which an event has said that no route takes them.
	unroutedTypes sync.Map
}

func (s *webhookStats) of(name string) *webhookCounters {
	c, ok := s.byName.Load(name)
	if !ok {
		c, _ = s.byName.LoadOrStore(name, new(webhookCounters))
	}
	return c.(*webhookCounters)
}
