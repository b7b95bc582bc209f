package outbox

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
	"leather/internal/base/backoff"
	"leather/internal/work/clock"
	"leather/internal/work/cluster"
	"leather/internal/work/outbox/notify"
	"leather/internal/work/retry"
	"leather/store"
)

const (
	maxAttempts = 12
	// notifierPatience is how long a message waits, spending no attempts, for its Notifier to be ready.
	notifierPatience = 24 * time.Hour
	// recheckPause is the pause while a delivery waits for its Notifier or for another node.
	recheckPause = time.Second
	// fileBatch is how many artifact files are written for one commit. Writing one again after a crash changes nothing.
	fileBatch = 64
)

var deliveryBackoff = backoff.Exponential{Base: time.Second, Max: 10 * time.Minute}

// worker delivers the items of one queue in order.
type worker struct {
	outbox *Outbox
	sender *sender
	queue  string
	// lastFault is the error that the queue's Notifier was last told of.
	lastFault string
}

func (o *Outbox) newWorker(queue string) *worker {
	return &worker{outbox: o, sender: o.newSender(), queue: queue}
}

// run returns once the queue is empty.
func (w *worker) run(ctx context.Context) {
	st := w.outbox.Store
	changed, stop := st.Watch(allQueues.Topic(), store.Nodes)
	defer stop()
	for moved := true; ctx.Err() == nil; {
		items, err := st.Read(ctx).Waiting(w.queue, fileBatch)
		if moved {
			w.updateNotifier(items)
		}
		var again time.Time
		switch {
		case err != nil:
			again = st.Now().Add(retry.StorePause)
		case len(items) == 0:
			return
		case items[0].NotBefore.After(st.Now()):
			again = items[0].NotBefore
		case w.outbox.Node.Shared():
			again = w.deliverInTurn(ctx, items[0])
		default:
			again = w.deliver(ctx, items)
		}
		moved = true
		if again.IsZero() {
			if w.writesArtifacts() && len(items) < fileBatch {
				_ = backoff.Sleep(ctx, gatherPause)
			}
			continue
		}
		select {
		case <-changed:
		case <-clock.At(again, st.Now()):
			moved = false
		case <-ctx.Done():
		}
	}
}

func (w *worker) writesArtifacts() bool {
	return strings.HasPrefix(w.queue, queuePrefix+"/"+api.OutputArtifact+"/")
}

// updateNotifier is called once the last change is stored, so that the Notifier's status gets its final figures.
func (w *worker) updateNotifier(waiting []*store.Item) {
	ref, ok := notifierOf(w.queue)
	if !ok {
		return
	}
	w.outbox.Counted(ref)
	// Another node may have met the fault.
	if w.outbox.Node.Shared() && len(waiting) > 0 && waiting[0].Error != w.lastFault {
		w.lastFault = waiting[0].Error
		w.outbox.Changed(ref)
	}
}

// deliverInTurn is deliver among several nodes, of which one at a time works on a queue.
func (w *worker) deliverInTurn(ctx context.Context, head *store.Item) (again time.Time) {
	later := w.outbox.Store.Now().Add(recheckPause)
	if len(w.deliverable(ctx, []*store.Item{head})) == 0 {
		return later
	}
	term := w.outbox.Node.Term()
	ctx, unbind := term.Bind(ctx)
	defer unbind()
	release, err := term.Acquire(ctx, w.queue, 1, false)
	if err != nil {
		return later
	}
	defer release()
	items, err := w.outbox.Store.Read(ctx).Waiting(w.queue, fileBatch)
	if err != nil {
		return later
	}
	w.sender.confirm = term.Confirm
	return w.deliver(ctx, w.deliverable(ctx, items))
}

// deliverable returns the first items, as far as they are due and this node's to deliver.
func (w *worker) deliverable(ctx context.Context, items []*store.Item) []*store.Item {
	node, r := w.outbox.Node, w.outbox.Store.Read(ctx)
	live := sync.OnceValues(func() ([]*store.Node, error) { return node.Live(r) })
	for i, it := range items {
		var d Delivery
		_ = json.Unmarshal(it.Payload, &d) // Sending it reports that.
		waitsForNotifier := d.Notifier != "" && w.sender.readyNotifier(d.Notifier) == nil && w.mayWait(it)
		if it.NotBefore.After(r.Now()) || waitsForNotifier {
			return items[:i]
		}
		if d.Node == "" || d.Node == node.Name() {
			continue
		}
		nodes, err := live()
		if err != nil || slices.ContainsFunc(nodes, func(n *store.Node) bool { return n.Name == d.Node }) {
			return items[:i]
		}
	}
	return items
}

// mayWait reports whether a message is young enough to wait for its Notifier.
func (w *worker) mayWait(it *store.Item) bool {
	now := w.outbox.Clock.Trusted(w.outbox.Store.Now(), clock.GraceBeforeGivingUp)
	return now.Sub(it.EnqueuedAt) < notifierPatience
}

// deliver sends the first item, or all if they are artifact files.
// If they have to wait for their Notifier, it returns until when.
func (w *worker) deliver(ctx context.Context, items []*store.Item) (again time.Time) {
	if !w.writesArtifacts() {
		items = items[:min(len(items), 1)]
	}
	var d Delivery
	var err error
	var effects store.Effects
	done := 0
	for _, it := range items {
		d, err = w.sender.send(ctx, it, &effects)
		if err != nil {
			break
		}
		done++
	}
	if done > 0 {
		w.settle(ctx, "a delivery", store.Settlement{Items: items[:done], Effects: effects})
	}
	switch {
	case err == nil || ctx.Err() != nil || errors.Is(err, cluster.ErrLost):
	case errors.Is(err, errNoNotifier) && w.mayWait(items[done]):
		return w.outbox.Store.Now().Add(recheckPause)
	default:
		w.retryOrGiveUp(ctx, items[done], d, err)
	}
	return time.Time{}
}

func (w *worker) retryOrGiveUp(ctx context.Context, it *store.Item, d Delivery, err error) {
	refused := new(notify.Error)
	errors.As(err, &refused)
	it.Attempts++
	it.Error, it.Run = w.outbox.Secrets.Scrub(err.Error()), d.Run
	w.outbox.Log.Warn("delivery failed", "type", d.Type, "agent", d.Agent, "attempt", it.Attempts, "error", it.Error)
	pause := deliveryBackoff.Pause(it.Attempts)
	hopeless := refused.Permanent || it.Attempts >= maxAttempts
	if d.Chat != nil {
		// A Channel heals by itself, so its answers and buttons outlast an outage and a change of token.
		hopeless = refused.Permanent && refused.Reason != notify.ReasonTokenRejected || !w.mayWait(it)
		pause = min(pause, maxChatPause)
		it.Error = refused.Stored(it.Error)
	}
	s := store.Settlement{Items: []*store.Item{it}, Disposition: store.Release, Delay: max(pause, refused.RetryAfter)}
	if d.Owner.Name != "" {
		s.Effects.Marks = map[string]any{failedKey(d.Owner): d.Run}
	}
	if errors.Is(err, errNoNotifier) || hopeless {
		s.Disposition, s.DeadQueue = store.DeadLetter, DeadQueue
		if d.Owner.Name != "" {
			s.Effects.AddWarning(d.Owner, "DeliveryFailed", fmt.Sprintf("%s moved to %s: %s", it.ID, DeadQueue, it.Error))
		}
	}
	w.settle(ctx, "a failed delivery", s)
	if d.Notifier != "" {
		w.outbox.Changed(api.Ref{Kind: api.KindNotifier, Name: d.Notifier})
	}
}

// settle gives up only when the worker has to stop. The items are then delivered again.
func (w *worker) settle(ctx context.Context, what string, s store.Settlement) {
	st := w.outbox.Store
	_ = retry.Persist(ctx, st, w.outbox.Log, what, func(ctx context.Context) error { return st.Settle(ctx, s, nil) })
}
