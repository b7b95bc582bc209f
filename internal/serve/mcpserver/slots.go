package mcpserver

import (
	"context"
	"sync"

	"leather/api"
)

// slots holds calls that overlap to each Model's concurrency, even with no server to share it out.
type slots struct {
	// taken holds a channel for each limit.
	taken sync.Map
}

type limit struct {
	model string
	calls int
}

type borrower = func(ctx context.Context, model string) (giveBack func())

func (s *slots) borrow(catalog api.Catalog, fromServer borrower) borrower {
	return func(ctx context.Context, model string) func() {
		m := api.Lookup[*api.Model](catalog, api.KindModel, model)
		if m == nil || m.Spec.Concurrency == 0 {
			return fromServer(ctx, model)
		}
		entry, _ := s.taken.LoadOrStore(limit{model, m.Spec.Concurrency}, make(chan struct{}, m.Spec.Concurrency))
		taken := entry.(chan struct{})
		select {
		case <-ctx.Done():
			return func() {}
		case taken <- struct{}{}:
		}
		giveBack := fromServer(ctx, model)
		return sync.OnceFunc(func() { giveBack(); <-taken })
	}
}
