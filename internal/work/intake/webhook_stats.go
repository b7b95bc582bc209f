package intake

import (
	"context"
	"sync"

	"leather/api"
	"leather/store"
)

// The outcomes by which a webhook's requests are counted.
const (
	countAccepted = "accepted"
	countRejected = "rejected"
	countUnrouted = "unrouted"
)

func counterKey(hook *api.Webhook, outcome string) string { return outcome + "/" + hook.Ref().String() }

// unstoredCounts gathers the counts of requests that store nothing, so that none of them costs a commit. The zero value is ready.
type unstoredCounts struct {
	mu    sync.Mutex
	byKey map[string]int64
}

func (c *unstoredCounts) add(key string, n int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byKey == nil {
		c.byKey = map[string]int64{}
	}
	c.byKey[key] += n
}

func (c *unstoredCounts) take() map[string]int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	taken := c.byKey
	c.byKey = nil
	return taken
}

// StoreCounts stores the counts that have gathered. Those that the store does not take wait for the next call.
func (h *Webhooks) StoreCounts(ctx context.Context) {
	counts := h.unstored.take()
	if len(counts) == 0 {
		return
	}
	if err := h.Store.RaiseCounters(ctx, counts); err != nil {
		for key, n := range counts {
			h.unstored.add(key, n)
		}
	}
}

// ObserveWebhook fills in the counters of a webhook's status.
func ObserveWebhook(r store.Reader, hook *api.Webhook) error {
	s := &hook.Status
	counts := map[string]*int64{countAccepted: &s.Accepted, countRejected: &s.Rejected, countUnrouted: &s.Unrouted}
	for outcome, count := range counts {
		if _, err := r.Mark(counterKey(hook, outcome), count); err != nil {
			return err
		}
	}
	return nil
}
