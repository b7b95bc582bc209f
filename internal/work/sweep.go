package work

import (
	"context"
	"fmt"
	"time"

	"leather/api"
	"leather/store"
)

const sweepBatch = 50

// sweep dead-letters the fan-in groups that have stayed short past their deadline.
// The deadline counts from the consumer's start at the earliest: while it was
// held back, the other legs most likely were too.
func (c *consumer) sweep(ctx context.Context, job *Job) error {
	if job.want.Collect < 2 || job.collectTimeout == 0 {
		c.sweepAt = time.Time{}
		return nil
	}
	if c.swept == job && c.Store.Now().Before(c.sweepAt) {
		return nil
	}
	c.swept, c.sweepAt = job, time.Time{}
	return c.Store.Update(ctx, func(tx *store.Tx) error {
		groups, err := tx.Groups(job.want, sweepBatch)
		if err != nil {
			return err
		}
		for _, g := range groups {
			deadline := g.Since.Add(job.collectTimeout)
			if floor := c.since.Add(job.collectTimeout); floor.After(deadline) {
				deadline = floor
			}
			if deadline.After(tx.Now()) {
				c.sweepAt = deadline
				return nil
			}
			if err := c.giveUpOn(tx, job, g); err != nil {
				return err
			}
		}
		return nil
	})
}

func (c *consumer) giveUpOn(tx *store.Tx, job *Job, g *api.Group) error {
	items, err := tx.GroupItems(job.want, g.Key)
	if err != nil || len(items) == 0 {
		return err
	}
	why := fmt.Sprintf("only %d of %d items of group %q came within %s", len(items), job.want.Collect, g.Key, api.Duration(job.collectTimeout))
	if g.Key == "" {
		why = fmt.Sprintf("it has no %s to be grouped by", job.want.CollectBy)
	}
	c.publishQueue("queue.stale", job, items[0], 0, why)
	_, err = c.bury(tx, job, items, why)
	return err
}
