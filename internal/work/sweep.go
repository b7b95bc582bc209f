package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"leather/api"
	"leather/internal/work/intake"
	"leather/internal/work/schedule"
	"leather/store"
)

const (
	// sweepsPerTimeout is how often a fan-in looks at its groups within its collectTimeoutSeconds.
	sweepsPerTimeout = 10
	// sweepBatch is how many groups are given up on at once, so that they share commits.
	sweepBatch = 50
)

// groupID tells a group from an earlier one with the same key.
type groupID struct {
	key   string
	since int64
}

// sweeper gives up on the groups of a fan-in that stay short, and on the items that have no key.
type sweeper struct {
	store   *store.Store
	catalog api.Catalog
	settler *settler
	clocks  groupClocks
	// due is when the groups are next looked at.
	due time.Time
}

// groupClocks keeps the clocks of a fan-in's short groups. A clock runs only while none of its group's legs is alive.
type groupClocks struct {
	timeout time.Duration
	byGroup map[groupID]groupClock
}

type groupClock struct {
	elapsed time.Duration
	running bool
}

// tick advances the clocks by one period, and returns the groups whose time is up.
// A period counts only if the group had no leg alive at either end of it.
func (s *groupClocks) tick(groups []*api.Group, alive map[string]bool) (overdue []*api.Group) {
	clocks := make(map[groupID]groupClock, len(groups))
	for _, g := range groups {
		id := groupID{g.Key, g.Since.UnixMicro()}
		clock := s.byGroup[id]
		if clock.running && !alive[g.Key] {
			clock.elapsed += s.timeout / sweepsPerTimeout
		}
		clock.running = !alive[g.Key]
		clocks[id] = clock
		if clock.running && clock.elapsed >= s.timeout {
			overdue = append(overdue, g)
		}
	}
	s.byGroup = clocks
	return overdue
}

// sweep dead-letters the fan-in groups whose time is up, and returns when to call it again.
func (s *sweeper) sweep(ctx context.Context, job *Job) (time.Time, error) {
	if s.clocks.timeout != job.collectTimeout {
		s.clocks, s.due = groupClocks{timeout: job.collectTimeout}, time.Time{}
	}
	if job.want.Collect < 2 || job.collectTimeout == 0 {
		return time.Time{}, nil
	}
	if s.store.Now().Before(s.due) {
		return s.due, nil
	}
	r := s.store.Read(ctx)
	groups, err := r.Groups(job.want, math.MaxInt32)
	if err != nil {
		return time.Time{}, err
	}
	alive, err := s.livingGroups(r, job, groups)
	if err != nil {
		return time.Time{}, err
	}
	s.due = s.store.Now().Add(job.collectTimeout / sweepsPerTimeout)
	for batch := range slices.Chunk(s.clocks.tick(groups, alive), sweepBatch) {
		if err := s.giveUpOnAll(ctx, job, batch); err != nil {
			return time.Time{}, err
		}
	}
	if len(groups) == 0 {
		return time.Time{}, nil
	}
	return s.due, nil
}

// livingGroups says of each group's key whether more of the group may be on its way.
func (s *sweeper) livingGroups(r store.Reader, job *Job, groups []*api.Group) (map[string]bool, error) {
	if len(groups) == 0 {
		return nil, nil
	}
	legs, err := r.UpstreamQueues(job.want)
	if err != nil {
		return nil, err
	}
	consumed := consumedQueues(s.catalog)
	alive := map[string]bool{}
	for _, g := range groups {
		alive[g.Key] = g.Key != "" && slices.ContainsFunc(legs[g.Key], consumed.has)
		if alive[g.Key] || job.want.Prefix != "" || job.want.CollectBy != "curing_name" {
			continue
		}
		// Such a group is filled from other deliveries, by the curing that it is named for.
		producer := api.Lookup[*api.Curing](s.catalog, api.KindCuring, g.Key)
		if producer == nil || producer.Ref() == job.owner {
			continue
		}
		alive[g.Key], err = r.Holds(CuringSelector(producer), 1)
		if err != nil {
			return nil, err
		}
	}
	return alive, nil
}

type selectors map[store.Selector]bool

// consumedQueues selects the queues whose items can move on, if only after a resume. An item in any other is no living leg.
func consumedQueues(cat api.Catalog) selectors {
	consumed := selectors{intake.HeldQueues: true}
	for _, obj := range cat.List(api.KindCuring) {
		consumed[CuringSelector(obj.(*api.Curing))] = true
	}
	for _, obj := range cat.List(api.KindLifecycle) {
		consumed[schedule.Selector(obj.(*api.Lifecycle))] = true
	}
	return consumed
}

func (s selectors) has(queue string) bool {
	if s[store.Selector{Queue: queue}] {
		return true
	}
	for {
		slash := strings.LastIndexByte(queue, '/')
		if slash < 0 {
			return false
		}
		queue = queue[:slash]
		if s[store.Selector{Prefix: queue}] {
			return true
		}
	}
}

func (s *sweeper) giveUpOnAll(ctx context.Context, job *Job, groups []*api.Group) error {
	errs := make([]error, len(groups))
	var settling sync.WaitGroup
	for i, g := range groups {
		settling.Go(func() { errs[i] = s.giveUpOn(ctx, job, g) })
	}
	settling.Wait()
	return cmp.Or(errs...)
}

var errGroupChanged = errors.New("the group has changed")

// giveUpOn dead-letters a group, unless it has changed since it was looked at.
func (s *sweeper) giveUpOn(ctx context.Context, job *Job, g *api.Group) error {
	items, err := s.store.Read(ctx).GroupItems(job.want, g.Key)
	if err != nil || len(items) != g.Size {
		return err
	}
	why := fmt.Sprintf("only %d of %d items of group %q came, and no other was on its way for %s",
		len(items), job.want.Collect, g.Key, api.Duration(job.collectTimeout))
	if g.Key == "" {
		why = fmt.Sprintf("it has no %s to be grouped by", job.want.CollectBy)
	}
	unchanged := func(r store.Reader) error {
		now, err := r.GroupItems(job.want, g.Key)
		if err == nil && !slices.EqualFunc(now, items, sameItem) {
			return errGroupChanged
		}
		return err
	}
	return s.giveUp(store.Fenced(ctx, unchanged), job, items, why)
}

func sameItem(a, b *store.Item) bool { return a.ID == b.ID }

// giveUp dead-letters items that have never run, unless the fence of ctx finds that they have changed.
func (s *sweeper) giveUp(ctx context.Context, job *Job, items []*store.Item, why string) error {
	settlement := store.Settlement{Items: items}
	s.settler.giveUp(&settlement, s.settler.newOutputs(job, nil), why)
	err := s.store.Settle(ctx, settlement, nil)
	if errors.Is(err, errGroupChanged) {
		return nil
	}
	if err != nil {
		return err
	}
	s.settler.announcer.publish("queue.stale", job, items[0], 0, why)
	return nil
}
