// Package outbox delivers what runs and alerts have to send: files, HTTP requests and messages.
//
// A delivery is an item that is stored in the same commit as its cause. Each target has a queue of its own,
// so deliveries to it leave in order, and a slow target holds up no other.
package outbox

import (
	"context"
	"log/slog"
	"math"
	"net/http"
	"strings"
	"sync"
	"time"

	"leather/api"
	"leather/internal/base/backoff"
	"leather/internal/base/secret"
	"leather/internal/work/clock"
	"leather/internal/work/cluster"
	"leather/internal/work/retry"
	"leather/store"
)

const (
	queuePrefix = store.Outbox
	// DeadQueue holds the deliveries that were given up on.
	DeadQueue = "outbox" + store.DeadSuffix

	// flushTimeout bounds the wait for the outbox during a shutdown.
	flushTimeout = 5 * time.Second
	// gatherPause lets deliveries gather while runs end in quick succession. One that comes alone does not wait.
	gatherPause = 20 * time.Millisecond
)

var allQueues = store.Selector{Prefix: queuePrefix}

// Queue returns that of a target. It ends in a full stop, so that no target can make it look like a dead-letter queue.
func Queue(deliveryType, target string) string {
	return strings.Join([]string{queuePrefix, deliveryType, target + "."}, "/")
}

// notifierOf returns the Notifier that a queue leads to, if it leads to one.
func notifierOf(queue string) (notifier api.Ref, ok bool) {
	target, ok := strings.CutPrefix(queue, queuePrefix+"/"+api.OutputNotify+"/")
	if !ok {
		return api.Ref{}, false
	}
	return api.Ref{Kind: api.KindNotifier, Name: target[:max(strings.LastIndexByte(target, '.'), 0)]}, true
}

// Outbox works the queues of deliveries.
type Outbox struct {
	Store   *store.Store
	Catalog api.Catalog
	Secrets *secret.Resolver
	// Guarded is the client for an address that data has chosen.
	Guarded *http.Client
	Log     *slog.Logger
	Node    *cluster.Node
	Clock   *clock.LeapDetector
	// WriteArtifact writes an artifact as a file under a directory.
	WriteArtifact func(dir string, a *api.Artifact) error
	// Counted is told of a Notifier whose counters have moved, and Changed of one whose readiness may have.
	Counted, Changed func(api.Ref)
}

// Run keeps a worker on each queue that holds anything, until ctx ends.
func (o *Outbox) Run(ctx context.Context) {
	changed, stop := o.Store.Watch(allQueues.Topic())
	defer stop()
	var workers sync.WaitGroup
	defer workers.Wait()
	var busy sync.Map
	idle := make(chan struct{}, 1)
	for {
		var again time.Time
		queues, err := o.Store.Read(ctx).QueueNames(queuePrefix)
		if err != nil {
			again = o.Store.Now().Add(retry.StorePause)
		}
		for _, queue := range queues {
			if _, taken := busy.LoadOrStore(queue, nil); taken {
				continue
			}
			workers.Go(func() {
				o.newWorker(queue).run(ctx)
				busy.Delete(queue)
				select {
				case idle <- struct{}{}:
				default:
				}
			})
		}
		if len(queues) > 0 {
			_ = backoff.Sleep(ctx, gatherPause)
		}
		select {
		case <-changed:
		case <-idle:
		case <-clock.At(again, o.Store.Now()):
		case <-ctx.Done():
			return
		}
	}
}

// Flush waits, briefly, until no delivery that can be made is untried.
func (o *Outbox) Flush(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	changed, stop := o.Store.Watch(allQueues.Topic())
	defer stop()
	for o.hasUntried(o.Store.Read(ctx)) {
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// hasUntried is false if the store cannot be read, as nothing can be delivered then.
func (o *Outbox) hasUntried(r store.Reader) bool {
	queues, _ := r.QueueNames(queuePrefix)
	for _, queue := range queues {
		head, _ := r.Waiting(queue, 1)
		if len(head) == 0 || head[0].NotBefore.After(r.Now()) {
			continue
		}
		ref, toNotifier := notifierOf(queue)
		if !toNotifier {
			return true
		}
		if n := o.Catalog.Get(ref); n != nil && api.IsReady(n) {
			return true
		}
	}
	return false
}

// DeliverNow tries the deliveries of a queue once, for a command. It stops at the first that fails, and leaves that for a server.
func (o *Outbox) DeliverNow(ctx context.Context, queue string) error {
	items, err := o.Store.Read(ctx).Waiting(queue, math.MaxInt32)
	if err != nil {
		return err
	}
	s := o.newSender()
	for _, it := range items {
		settlement := store.Settlement{Items: []*store.Item{it}}
		_, sendErr := s.send(ctx, it, &settlement.Effects)
		if sendErr != nil {
			it.Attempts, it.Error = 1, o.Secrets.Scrub(sendErr.Error())
			settlement.Disposition = store.Release
		}
		if err := o.Store.Settle(ctx, settlement, nil); err != nil {
			return err
		}
		if sendErr != nil {
			return sendErr
		}
	}
	return nil
}

// Fault returns why the oldest message for a Notifier has not been sent, or "".
func Fault(r store.Reader, notifier string) (string, error) {
	head, err := r.Waiting(Queue(api.OutputNotify, notifier), 1)
	if len(head) == 0 {
		return "", err
	}
	return head[0].Error, nil
}
