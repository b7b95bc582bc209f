package work

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"leather/api"
	"leather/internal/work/cluster"
	"leather/internal/work/outbox/notify"
	"leather/store"
)

const (
	outboxPrefix   = "@outbox"
	artifactOutbox = outboxPrefix + "/" + api.OutputArtifact + "/"
	// outboxDead holds the deliveries that were given up on.
	outboxDead = "outbox" + store.DeadSuffix

	maxDeliveryAttempts  = 12
	longestDeliveryPause = 10 * time.Minute
	// notifierPatience is how long a message waits, spending no attempts, for its Notifier to be ready.
	notifierPatience = 24 * time.Hour
	// lastDeliveries bounds the wait for the outbox during a shutdown.
	lastDeliveries = 5 * time.Second
	// fileBatch is how many files are written for one commit. Writing one again after a crash changes nothing.
	fileBatch = 64
	// gatherPause lets deliveries gather while runs end in quick succession. One that comes alone does not wait.
	gatherPause = 20 * time.Millisecond
)

var outbox = store.Selector{Prefix: outboxPrefix}

// dispatch keeps a courier on each outbox queue that holds anything, so that one slow target holds up no other.
func (e *Engine) dispatch(ctx context.Context) {
	changed, stop := e.Store.Watch(outbox.Topic())
	defer stop()
	var couriers sync.WaitGroup
	defer couriers.Wait()
	var busy sync.Map
	idle := make(chan struct{}, 1)
	for {
		var retry time.Time
		queues, err := e.Store.Read(ctx).QueueNames(outboxPrefix)
		if err != nil {
			retry = e.Store.Now().Add(storeRetry)
		}
		for _, queue := range queues {
			if _, taken := busy.LoadOrStore(queue, nil); taken {
				continue
			}
			couriers.Go(func() {
				(&courier{Engine: e}).empty(ctx, queue)
				busy.Delete(queue)
				select {
				case idle <- struct{}{}:
				default:
				}
			})
		}
		if len(queues) > 0 {
			sleep(ctx, gatherPause)
		}
		select {
		case <-changed:
		case <-idle:
		case <-e.at(retry):
		case <-ctx.Done():
			return
		}
	}
}

// empty delivers a queue's items in order until it has none.
func (c *courier) empty(ctx context.Context, queue string) {
	changed, stop := c.Store.Watch(outbox.Topic(), store.Nodes)
	defer stop()
	fault := ""
	for moved := true; ctx.Err() == nil; {
		items, err := c.Store.Read(ctx).Waiting(queue, fileBatch)
		// Only now, with the last change stored, can a Notifier's status get its final figures.
		if name, ok := notifierOf(queue); ok && moved {
			ref := api.Ref{Kind: api.KindNotifier, Name: name}
			if c.Counted(ref); c.Node.Shared() && len(items) > 0 && items[0].Error != fault {
				fault = items[0].Error // another node may have met it
				c.Changed(ref)
			}
		}
		var again time.Time
		switch {
		case err != nil:
			again = c.Store.Now().Add(storeRetry)
		case len(items) == 0:
			return
		case items[0].NotBefore.After(c.Store.Now()):
			again = items[0].NotBefore
		case c.Node.Shared():
			again = c.carryInTurn(ctx, queue, items[0])
		default:
			again = c.carryBatch(ctx, items)
		}
		if moved = true; again.IsZero() {
			if strings.HasPrefix(queue, artifactOutbox) && len(items) < fileBatch {
				sleep(ctx, gatherPause)
			}
			continue
		}
		select {
		case <-changed:
		case <-c.at(again):
			moved = false
		case <-ctx.Done():
		}
	}
}

// carryInTurn is carryBatch among several nodes, of which one at a time works on a queue.
func (c *courier) carryInTurn(ctx context.Context, queue string, head *store.Item) (again time.Time) {
	later := c.Store.Now().Add(holdRecheck)
	if len(c.own(ctx, []*store.Item{head})) == 0 {
		return later
	}
	term := c.Node.Term()
	ctx, unbind := term.Bind(ctx)
	defer unbind()
	giveBack, err := term.Acquire(ctx, queue, 1, false)
	if err != nil {
		return later
	}
	defer giveBack()
	items, err := c.Store.Read(ctx).Waiting(queue, fileBatch)
	if err != nil {
		return later
	}
	c.confirm = term.Confirm
	return c.carryBatch(ctx, c.own(ctx, items))
}

// own returns the first items, as far as they are due and this node's to deliver.
func (c *courier) own(ctx context.Context, items []*store.Item) []*store.Item {
	live := sync.OnceValues(func() ([]*store.Node, error) { return c.Node.Live(c.Store.Read(ctx)) })
	for i, it := range items {
		var d delivery
		_ = json.Unmarshal(it.Payload, &d) // carrying it reports that
		if it.NotBefore.After(c.Store.Now()) || d.Notifier != "" && c.readyNotifier(d.Notifier) == nil && c.patient(it) {
			return items[:i]
		}
		if d.Node == "" || d.Node == c.Node.Name() {
			continue
		}
		if nodes, err := live(); err != nil || slices.ContainsFunc(nodes, func(n *store.Node) bool { return n.Name == d.Node }) {
			return items[:i]
		}
	}
	return items
}

func (c *courier) patient(it *store.Item) bool {
	return c.believedTime(doubtBeforeGivingUp).Sub(it.EnqueuedAt) < notifierPatience
}

// carryBatch delivers the first items. If they have to wait for their Notifier, it returns until when.
func (c *courier) carryBatch(ctx context.Context, items []*store.Item) (again time.Time) {
	var d delivery
	var err error
	done := 0
	for done < len(items) && (done == 0 || d.Type == api.OutputArtifact) {
		if d, err = c.carry(ctx, items[done]); err != nil {
			break
		}
		done++
	}
	if done > 0 {
		_ = c.persist(ctx, "a delivery", func(tx *store.Tx) error { return tx.Remove(items[:done]...) })
	}
	switch {
	case err == nil || ctx.Err() != nil || errors.Is(err, cluster.ErrLost):
	case errors.Is(err, errNoNotifier) && c.patient(items[done]):
		return c.Store.Now().Add(holdRecheck)
	default:
		c.failed(ctx, items[done], d, err)
	}
	return time.Time{}
}

// failed holds a delivery back for another try, or dead-letters it.
func (c *courier) failed(ctx context.Context, it *store.Item, d delivery, err error) {
	unready := errors.Is(err, errNoNotifier)
	refused := new(notify.Error)
	errors.As(err, &refused)
	it.Attempts++
	it.Error, it.Run = c.Secrets.Scrub(err.Error()), d.Run
	it.NotBefore = c.Store.Now().Add(max(backoff(it.Attempts, longestDeliveryPause), refused.RetryAfter))
	c.Log.Warn("delivery failed", "type", d.Type, "agent", d.Agent, "attempt", it.Attempts, "error", it.Error)
	_ = c.persist(ctx, "a failed delivery", func(tx *store.Tx) error {
		if !unready && !refused.Permanent && it.Attempts < maxDeliveryAttempts {
			return tx.Release(it)
		}
		if err := tx.DeadLetter(outboxDead, it); err != nil || d.Owner.Name == "" {
			return err
		}
		return tx.AddEvent(d.Owner, api.EventWarning, "DeliveryFailed", fmt.Sprintf("%s moved to %s: %s", it.ID, outboxDead, it.Error))
	})
	if d.Notifier != "" {
		c.Changed(api.Ref{Kind: api.KindNotifier, Name: d.Notifier})
	}
}

// awaitOutbox waits, briefly, until no delivery that can be made is untried.
func (e *Engine) awaitOutbox(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lastDeliveries)
	defer cancel()
	changed, stop := e.Store.Watch(outbox.Topic())
	defer stop()
	for e.untried(e.Store.Read(ctx)) {
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func (e *Engine) untried(r store.Reader) bool {
	queues, _ := r.QueueNames(outboxPrefix)
	for _, queue := range queues {
		head, _ := r.Waiting(queue, 1)
		if len(head) == 0 || head[0].NotBefore.After(e.Store.Now()) {
			continue
		}
		name, _ := notifierOf(queue)
		if n := e.Catalog.Get(api.Ref{Kind: api.KindNotifier, Name: name}); name == "" || n != nil && api.IsReady(n) {
			return true
		}
	}
	return false
}

// DeliveryFault returns why the oldest message for a Notifier has not been sent, or "".
func DeliveryFault(r store.Reader, notifier string) (string, error) {
	head, err := r.Waiting(outboxQueue(api.OutputNotify, notifier), 1)
	if len(head) == 0 {
		return "", err
	}
	return head[0].Error, nil
}
