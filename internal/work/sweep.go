package work

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"leather/api"
	"leather/internal/work/intake"
	"leather/store"
)

const (
	// sweepsPerTimeout is how often a fan-in looks at its groups within its collectTimeoutSeconds.
	sweepsPerTimeout = 10
	// sweepBatch is the most groups that one transaction gives up on.
	sweepBatch = 50
)

// groupID tells a group from an earlier one with the same key.
type groupID struct {
	key   string
	since int64
}

// sweeper keeps the clocks of a fan-in's short groups. A clock runs only while none of its group's legs is alive.
type sweeper struct {
	timeout time.Duration
	// due is when the groups are next looked at.
	due    time.Time
	clocks map[groupID]groupClock
}

type groupClock struct {
	elapsed time.Duration
	running bool
}

// tick advances the clocks by one period, and returns the groups whose time is up.
// A period counts only if the group had no leg alive at either end of it.
func (s *sweeper) tick(groups []*api.Group, alive map[string]bool) (overdue []*api.Group) {
	clocks := make(map[groupID]groupClock, len(groups))
	for _, g := range groups {
		id := groupID{g.Key, g.Since.UnixMicro()}
		clock := s.clocks[id]
		if clock.running && !alive[g.Key] {
			clock.elapsed += s.timeout / sweepsPerTimeout
		}
		clock.running = !alive[g.Key]
		clocks[id] = clock
		if clock.running && clock.elapsed >= s.timeout {
			overdue = append(overdue, g)
		}
	}
	s.clocks = clocks
	return overdue
}

// sweep dead-letters the fan-in groups whose time is up, and returns when to call it again.
func (c *consumer) sweep(ctx context.Context, job *Job) (time.Time, error) {
	if c.sweeper.timeout != job.collectTimeout {
		c.sweeper = sweeper{timeout: job.collectTimeout}
	}
	if job.want.Collect < 2 || job.collectTimeout == 0 {
		return time.Time{}, nil
	}
	if c.Store.Now().Before(c.sweeper.due) {
		return c.sweeper.due, nil
	}
	r := c.Store.Read(ctx)
	groups, err := r.Groups(job.want, math.MaxInt32)
	if err != nil {
		return time.Time{}, err
	}
	alive, err := c.livingGroups(r, job, groups)
	if err != nil {
		return time.Time{}, err
	}
	c.sweeper.due = c.Store.Now().Add(job.collectTimeout / sweepsPerTimeout)
	for batch := range slices.Chunk(c.sweeper.tick(groups, alive), sweepBatch) {
		err := c.Store.Update(ctx, func(tx *store.Tx) error { return c.giveUpOn(tx, job, batch) })
		if err != nil {
			return time.Time{}, err
		}
	}
	if len(groups) == 0 {
		return time.Time{}, nil
	}
	return c.sweeper.due, nil
}

// livingGroups says of each group's key whether more of the group may be on its way.
func (c *consumer) livingGroups(r store.Reader, job *Job, groups []*api.Group) (map[string]bool, error) {
	if len(groups) == 0 {
		return nil, nil
	}
	legs, err := r.Legs(job.want)
	if err != nil {
		return nil, err
	}
	consumed := consumedQueues(c.Catalog)
	alive := map[string]bool{}
	for _, g := range groups {
		alive[g.Key] = g.Key != "" && slices.ContainsFunc(legs[g.Key], consumed.has)
		if alive[g.Key] || job.want.Prefix != "" || job.want.CollectBy != "curing_name" {
			continue
		}
		// Such a group is filled from other deliveries, by the curing that it is named for.
		producer := api.Lookup[*api.Curing](c.Catalog, api.KindCuring, g.Key)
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
		consumed[lifecycleSelector(obj.(*api.Lifecycle))] = true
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

// giveUpOn dead-letters groups, except those that have changed since they were looked at.
func (c *consumer) giveUpOn(tx *store.Tx, job *Job, groups []*api.Group) error {
	for _, g := range groups {
		items, err := tx.GroupItems(job.want, g.Key)
		if err != nil {
			return err
		}
		if len(items) != g.Size {
			continue
		}
		why := fmt.Sprintf("only %d of %d items of group %q came, and no other was on its way for %s",
			len(items), job.want.Collect, g.Key, api.Duration(job.collectTimeout))
		if g.Key == "" {
			why = fmt.Sprintf("it has no %s to be grouped by", job.want.CollectBy)
		}
		c.publishQueue("queue.stale", job, items[0], 0, why)
		if _, err := c.bury(tx, job, items, why); err != nil {
			return err
		}
	}
	return nil
}
