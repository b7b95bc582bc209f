package work

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"leather/api"
	"leather/store"
)

func curingFlow(c *api.Curing) store.Flow {
	spec := c.Spec.FlowControl
	if spec == (api.FlowControl{}) {
		return store.Flow{}
	}
	rate, _ := api.ParseRate(spec.Rate) // A stored spec has been validated.
	flow := store.Flow{
		Owner: c.Ref(), Keyed: spec.Key != "", Template: spec.Key,
		Dedupe: spec.Dedupe.Std(), Debounce: spec.Debounce.Std(), Supersede: spec.Supersede, Rate: rate,
	}
	if spec.Batch != nil {
		flow.Batch = *spec.Batch
	}
	return flow
}

var errEdited = errors.New("its flow control has been edited")

// checkFlowCurrent fails if a curing's stored flow control is no longer the Want's. Whoever has not heard of that yet
// must not sort, as it would leave items where the new spec does not look for them.
func checkFlowCurrent(r store.Reader, want store.Want) error {
	stored, err := r.Resource(want.Flow.Owner)
	if errors.Is(err, store.ErrNotFound) {
		return errEdited
	}
	if err != nil {
		return err
	}
	if c := stored.(*api.Curing); CuringSelector(c) != want.Selector || curingFlow(c) != want.Flow {
		return errEdited
	}
	return nil
}

// giveUpOnUnkeyed dead-letters the items whose key could not be filled in.
func (s *sweeper) giveUpOnUnkeyed(ctx context.Context, job *Job) error {
	for job.want.Flow.Template != "" {
		items, err := s.store.Read(ctx).Unkeyed(job.want, 1)
		if err != nil || len(items) == 0 {
			return err
		}
		unchanged := func(r store.Reader) error {
			now, err := r.Unkeyed(job.want, 1)
			if err == nil && !slices.EqualFunc(now, items, sameItem) {
				return errGroupChanged
			}
			return err
		}
		if err := s.giveUp(store.Fenced(ctx, unchanged), job, items, items[0].Error); err != nil {
			return err
		}
	}
	return nil
}

// observeFlow fills in what a curing's flow control has dropped, and what it holds back.
func observeFlow(r store.Reader, c *api.Curing) (err error) {
	s := &c.Status
	s.Dropped, s.HeldBack = api.Dropped{}, ""
	if c.Spec.FlowControl == (api.FlowControl{}) {
		return nil
	}
	s.Dropped, err = r.Dropped(c.Ref())
	if err != nil || s.Depth == 0 {
		return err
	}
	held, err := r.HeldBack(curingWant(c))
	s.HeldBack = describeHeld(c.Spec.FlowControl, held)
	return err
}

func describeHeld(spec api.FlowControl, held store.HeldBack) string {
	var reasons []string
	add := func(applies bool, format string, args ...any) {
		if applies {
			reasons = append(reasons, fmt.Sprintf(format, args...))
		}
	}
	if spec.Batch != nil {
		add(held.Held+held.Behind > 0, "%d waiting for a batch", held.Held+held.Behind)
	} else {
		add(held.Held > 0, "%d waiting for a quiet key or a retry", held.Held)
		add(held.Behind > 0, "%d behind another item of the same key", held.Behind)
	}
	add(!held.Due.IsZero(), "the next is due at %s", held.Due.Local().Format(time.RFC3339))
	add(!held.RateLifts.IsZero(), "the rate of %s is spent until %s", spec.Rate, held.RateLifts.Local().Format(time.RFC3339))
	return strings.Join(reasons, "; ")
}
