package ask

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"leather/api"
	"leather/store"
)

// Why says what keeps an item from running, and is empty if it only waits for its turn.
func (t Tracker) Why(r store.Reader, it *store.Item) (string, error) {
	walk := &trace{reader: r, catalog: t.Catalog}
	leg, err := walk.itemLeg(it)
	return leg.Why, err
}

// itemLeg tells of an item that no run holds.
func (t *trace) itemLeg(it *store.Item) (leg Leg, err error) {
	leg = Leg{State: Queued, Run: it.Run, Why: cmp.Or(it.Error, whyHeld(it.Standing()))}
	taker := t.takerOf(cmp.Or(it.DiedIn, it.Queue))
	if taker != nil {
		leg.Owner = taker.Ref()
	}
	if it.DiedIn != "" {
		leg.State = api.Failed
		return leg, nil
	}
	if it.Error != "" {
		leg.State, leg.Why = api.Waiting, "it will be tried again after: "+it.Error
	}
	leg.Why = cmp.Or(t.whyStopped(taker, it.Queue), leg.Why)
	if curing, ok := taker.(*api.Curing); ok && leg.Why == "" {
		leg.Why, err = t.whyThrottled(curing)
	}
	return leg, err
}

// whyStopped says why no item leaves a queue, if none does.
func (t *trace) whyStopped(taker api.Object, queue string) string {
	if taker == nil {
		return whyNotTaken(queue)
	}
	if api.IsSuspended(taker) {
		return fmt.Sprintf("%s is suspended", taker.Ref())
	}
	if ready := taker.CommonStatus().Condition(api.Ready); ready != nil && !api.IsReady(taker) {
		return fmt.Sprintf("%s is not ready (%s): %s", taker.Ref(), ready.Reason, ready.Message)
	}
	if limits := api.QueueLimits(t.catalog, queue); limits != nil && api.IsSuspended(limits) {
		return fmt.Sprintf("%s is suspended", limits.Ref())
	}
	return ""
}

// whyThrottled says until when a curing has spent its rate, if it has.
func (t *trace) whyThrottled(c *api.Curing) (string, error) {
	rate, _ := api.ParseRate(c.Spec.Rate) // A stored spec is valid.
	lifts, err := t.reader.RateLifts(store.Flow{Owner: c.Ref(), Rate: rate})
	if lifts.IsZero() {
		return "", err
	}
	return fmt.Sprintf("the rate of %s is spent until %s", c.Spec.Rate, lifts.Format(time.RFC3339)), err
}

// whyHeld says what flow control or a fan-in keeps an item waiting for, if anything.
func whyHeld(it api.QueuedItem) string {
	switch {
	case it.State == api.ItemBehind:
		return "it waits for another item of its key, its batch or its group"
	case it.State != api.ItemHeld:
		return ""
	case it.Due.IsZero():
		return "it waits for its batch to fill"
	}
	return "it waits for a quiet key or for its batch, until " + it.Due.Format(time.RFC3339)
}

// isTaken reports whether something will take the items of a queue. leather's own queues always are.
func (t *trace) isTaken(queue string) bool {
	return strings.HasPrefix(queue, "@") || t.takerOf(queue) != nil
}

func (t *trace) takerOf(queue string) api.Object {
	if name, ok := strings.CutPrefix(queue, Queue("")); ok {
		return t.catalog.Get(api.Ref{Kind: api.KindAgent, Name: name})
	}
	if name, ok := strings.CutPrefix(queue, ChannelQueue("")); ok {
		return t.catalog.Get(api.Ref{Kind: api.KindChannel, Name: name})
	}
	for _, obj := range api.All(t.catalog) {
		if api.Reads(obj).Takes(queue) {
			return obj
		}
	}
	return nil
}

func whyNotTaken(queue string) string {
	if name, ok := strings.CutPrefix(queue, Queue("")); ok {
		return fmt.Sprintf("agent/%s has been deleted", name)
	}
	if strings.HasPrefix(queue, "@") {
		return "it is held in " + queue
	}
	return fmt.Sprintf("nothing takes the items of the queue %q", queue)
}
