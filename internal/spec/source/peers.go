package source

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"leather/api"
	"leather/internal/spec/load"
	"leather/internal/spec/plan"
	"leather/store"
)

// Follower keeps the store equal to one Source.
type Follower interface {
	// Sync does what it can without a network. Call it only before Run.
	Sync(context.Context) State
	// Run syncs until the context ends.
	Run(context.Context)
	// State returns how the latest sync went.
	State() State

	// declares returns the Source's owner and what its files declare, as seen no earlier than since.
	// It is not ok if that is unknown.
	declares(ctx context.Context, since time.Time) (owner string, declared api.Set, ok bool)
}

// Guard is a condition on each of a follower's writes. Its error means that another node syncs the Source now.
type Guard store.Fence

// fence returns a context in which a write fails with errSuperseded unless the guard allows it.
func (g Guard) fence(ctx context.Context) context.Context {
	return store.Fenced(ctx, func(r store.Reader) error {
		if err := g(r); err != nil {
			return fmt.Errorf("%w: %w", errSuperseded, err)
		}
		return nil
	})
}

// Peers returns the followers of all Sources. They ask each other before a resource
// is pruned, so that one which moves between two keeps its state whichever of them sees it first.
type Peers func() []Follower

// peerTimeout bounds how long another Source's remote holds up a sync.
const peerTimeout = 10 * time.Second

// declaredByOthers returns what the Sources other than self declare, by owner.
func (peers Peers) declaredByOthers(ctx context.Context, self Follower, since time.Time) map[string]api.Set {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	var (
		mu     sync.Mutex
		asking sync.WaitGroup
		others = map[string]api.Set{}
	)
	for _, peer := range peers() {
		if peer == self {
			continue
		}
		asking.Go(func() {
			if owner, declared, ok := peer.declares(ctx, since); ok {
				mu.Lock()
				defer mu.Unlock()
				others[owner] = declared
			}
		})
	}
	asking.Wait()
	return others
}

// addFollowed adds what the Sources among the files declare. One that is new has no follower to ask yet.
func addFollowed(others map[string]api.Set, result *load.Result) {
	for _, f := range result.Followed {
		if f.Result != nil {
			others[plan.OwnerOf(f.Source)] = api.NewSet(f.Objects...)
		}
	}
}

func prunes(p *plan.Plan) bool {
	return slices.ContainsFunc(p.Changes, func(c plan.Change) bool { return c.Verb == plan.Pruned })
}

func (s *Syncer) declares(context.Context, time.Time) (string, api.Set, bool) {
	// A skill that another source has too is shadowed, and not moving.
	if len(s.spec.Skills) > 0 {
		return "", nil, false
	}
	result := s.load()
	return s.request.Owner, api.NewSet(result.Objects...), len(result.Broken)+len(result.Held)+len(result.Empty) == 0
}
