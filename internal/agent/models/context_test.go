package models

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"leather/api"
	"leather/internal/base/backoff"
	"leather/llm"
)

// unified is a server whose slots share a context of 8192 tokens. When that is exceeded, every call in flight fails.
type unified struct {
	bytesPerToken int

	mu                  sync.Mutex
	tokens, calls, most int
	exceeded, failures  int
}

func (u *unified) Complete(ctx context.Context, req llm.Request) (*llm.Reply, error) {
	size := len(req.Messages[0].Content) / u.bytesPerToken
	u.mu.Lock()
	before := u.exceeded
	u.tokens += size
	u.calls++
	u.most = max(u.most, u.calls)
	if u.tokens > 8192 {
		u.exceeded++
	}
	u.mu.Unlock()
	_ = backoff.Sleep(ctx, time.Second)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.tokens -= size
	u.calls--
	if u.exceeded != before {
		u.failures++
		// The server frees the whole context before it tells any of the callers.
		u.mu.Unlock()
		_ = backoff.Sleep(ctx, time.Millisecond)
		u.mu.Lock()
		return nil, &llm.OverflowError{Shared: true}
	}
	return &llm.Reply{Message: llm.Message{Content: "done"}}, nil
}

// askAll makes calls of so many bytes at once, and expects each to succeed.
func (b *rig) askAll(calls, bytes int) {
	var results []<-chan string
	for range calls {
		results = append(results, b.ask(strings.Repeat("x", bytes)))
	}
	for _, result := range results {
		check(b.t, "done", <-result)
	}
}

func TestSharedContext(t *testing.T) {
	llamaCpp := &fake{reported: llm.Capabilities{Window: 8192, MaxWindow: 8192, Slots: 4}}
	runWithPool(t, "large calls fail together once, and small ones still run together", func(t *testing.T, b *rig) {
		u := &unified{bytesPerToken: 4}
		b.use(api.ModelSpec{}, u, llamaCpp)
		b.askAll(12, 14000)
		check(t, 4, u.failures)
		u.most = 0
		b.askAll(8, 1000)
		check(t, 4, u.most)
		b.askAll(12, 14000)
		check(t, 4, u.failures)
		check(t, "", llamaCpp.seen())
	})
	runWithPool(t, "calls that are larger than their estimates get through", func(t *testing.T, b *rig) {
		u := &unified{bytesPerToken: 1}
		b.use(api.ModelSpec{}, u, llamaCpp)
		b.askAll(40, 5000)
		if u.failures > 12 {
			t.Errorf("%d calls failed", u.failures)
		}
	})
	runWithPool(t, "so do those on a server that tells no window", func(_ *testing.T, b *rig) {
		b.use(api.ModelSpec{}, &unified{bytesPerToken: 4}, &fake{})
		b.askAll(12, 14000)
	})
	runWithPool(t, "a call that fails alone is an overflow", func(t *testing.T, b *rig) {
		b.use(api.ModelSpec{}, &unified{bytesPerToken: 4}, llamaCpp)
		small := b.ask("x")
		_, err := b.Client("a", Caller{}).Complete(t.Context(), asking(strings.Repeat("x", 40000)), nil)
		_, overflowed := errors.AsType[*llm.OverflowError](err)
		check(t, true, overflowed)
		check(t, "done", <-small)
	})
	runWithPool(t, "servers on one store take only the places that fit", func(t *testing.T, b *rig) {
		var places []int
		b.opts.AcquireShared = func(_ context.Context, _ string, slots int, _ bool) (func(), error) {
			places = append(places, slots)
			return func() {}, nil
		}
		f := b.add("a", api.ModelSpec{Model: "m"})
		f.tell(llamaCpp.reported)
		f.failWith(&llm.OverflowError{Shared: true})
		result := b.ask(strings.Repeat("x", 14000))
		f.failWith(nil)
		check(t, "m", <-result)
		check(t, []int{4, 1}, places)
	})
}
