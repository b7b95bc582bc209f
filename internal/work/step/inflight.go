package step

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"leather/api"
	"leather/store"
)

// InFlight holds the attempts of this process, and ends those whose runs are cancelled.
type InFlight struct {
	store *store.Store
	// sweeps counts the times that the attempts have been looked through.
	sweeps atomic.Int64
	mu     sync.Mutex
	// attempts is not keyed by the run's id, as a run can be taken up again before its last attempt has returned.
	attempts map[*string]context.CancelCauseFunc
}

// NewInFlight returns an empty set. [InFlight.FollowCancellations] must run for it.
func NewInFlight(st *store.Store) *InFlight {
	return &InFlight{store: st, attempts: map[*string]context.CancelCauseFunc{}}
}

// Epoch changes with each cancellation. One that is taken before a lease spares [InFlight.Track] a read of the run.
type Epoch int64

// CheckNow is the [Epoch] of a caller that took none.
const CheckNow Epoch = -1

// Epoch returns the present one.
func (f *InFlight) Epoch() Epoch { return Epoch(f.sweeps.Load()) }

// Track returns a context that ends with [ErrCancelled] if the run is cancelled, or has been since an epoch.
func (f *InFlight) Track(parent context.Context, run string, since Epoch) (context.Context, context.CancelCauseFunc, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	key := &run
	f.mu.Lock()
	f.attempts[key] = cancel
	f.mu.Unlock()
	if f.Epoch() != since {
		f.stopIfCancelled(ctx, run, cancel)
	}
	release := func() {
		cancel(nil)
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.attempts, key)
	}
	return ctx, cancel, release
}

// FollowCancellations ends the attempts whose runs the store says are cancelled, until ctx ends.
func (f *InFlight) FollowCancellations(ctx context.Context) {
	changed, stop := f.store.Watch(store.Cancellations)
	defer stop()
	for {
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
		f.sweeps.Add(1)
		f.mu.Lock()
		attempts := maps.Clone(f.attempts)
		f.mu.Unlock()
		for run, cancel := range attempts {
			f.stopIfCancelled(ctx, *run, cancel)
		}
	}
}

func (f *InFlight) stopIfCancelled(ctx context.Context, id string, cancel context.CancelCauseFunc) {
	run, err := f.store.Read(ctx).Run(id)
	if err == nil && run.Phase == api.Cancelled {
		cancel(ErrCancelled)
	}
}
