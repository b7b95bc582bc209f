// Package reconciler is the control loop. It follows the store's resources,
// hands each changed one to its kind's controller, and writes back status. It
// knows no kind.
//
// The loop is level-triggered: a controller sees a resource as it is now, never
// what happened to it. Whatever a controller reads through its [Pass] becomes a
// dependency, and the resource is reconciled again when that changes.
package reconciler

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"leather/api"
	"leather/store"
)

const (
	workers      = 4
	resyncPeriod = 10 * time.Minute
	// figuresPeriod is the least time between two writes of a resource's counters.
	figuresPeriod = time.Second
	firstRetry    = 100 * time.Millisecond
	longestRetry  = time.Minute
	// storeRetry does not grow, so that all is well soon after an outage of any length.
	storeRetry = time.Second
)

// Controller keeps what runs equal to the resources of one kind. The loop never
// calls it for one resource from two goroutines at once.
type Controller[T api.Object] interface {
	// Reconcile starts or updates what obj runs, and may fill in obj's status.
	// Nil means ready; a [*NotReady] says why not; any other error, unless [Undecided], is retried with backoff.
	Reconcile(p *Pass, obj T) error
	// Stop ends what the named resource runs, if anything, without waiting for work in flight.
	// It is called when the resource is deleted, suspended or left without its source.
	Stop(name string)
}

// Options are what a [Loop] needs.
type Options struct {
	Store *store.Store
	Log   *slog.Logger
	// Active reports whether this process names the source of transient resources.
	Active func(owner string) bool
	// Observe fills in a status's counters, also while the resource is stopped.
	Observe func(ctx context.Context, obj api.Object) error
	// Scrub removes secrets from a message.
	Scrub func(string) string
	// Quiet are the reasons that the log does not warn of. They stay warnings as events.
	Quiet []string
	// Passed, if set, is told how each pass went: ready, waiting or error.
	Passed func(kind, outcome string, took time.Duration)
	// Adapt, if set, may change each resource as it is read. See [Loop.Reread].
	Adapt func(api.Object)
	// Publish, if set, is given each status in place of the store, and nil for a resource that is gone. It must not block.
	Publish func(api.Ref, api.Object)
}

// Loop runs the controllers.
type Loop struct {
	opts        Options
	controllers map[string]controller
	queue       workqueue.TypedRateLimitingInterface[api.Ref]
	cache       cache
	statuses    statusWriter
	// syncing orders reads of the store's changes; version is the last one read.
	syncing sync.Mutex
	version int64
	// unsettled counts the resources that a change has queued and no pass has finished with.
	unsettled pending
}

type controller struct {
	reconcile func(*Pass, api.Object) error
	stop      func(name string)
}

// New returns a loop with no controllers.
func New(o Options) *Loop {
	return &Loop{
		opts:        o,
		controllers: map[string]controller{},
		queue: workqueue.NewTypedRateLimitingQueue(
			workqueue.NewTypedItemExponentialFailureRateLimiter[api.Ref](firstRetry, longestRetry)),
		cache:     newCache(),
		unsettled: pending{closed: make(chan struct{})},
		statuses:  statusWriter{store: o.Store, log: o.Log, wake: make(chan struct{}, 1)},
	}
}

// Register adds the controller of a kind. Call it before [Loop.Run].
func Register[T api.Object](l *Loop, kind string, c Controller[T]) {
	l.controllers[kind] = controller{
		reconcile: func(p *Pass, obj api.Object) error { return c.Reconcile(p, obj.(T)) },
		stop:      c.Stop,
	}
}

// Catalog returns the resources as the loop last saw them, with their newest status.
func (l *Loop) Catalog() api.Catalog { return &l.cache }

// Requeue reconciles a resource again, because what it runs has changed.
func (l *Loop) Requeue(ref api.Ref) {
	l.unsettled.add(ref)
	l.queue.Add(ref)
}

// RequeueDependants is [Loop.Requeue] for a change that dependants must see although readiness stays the same.
func (l *Loop) RequeueDependants(ref api.Ref) {
	l.cache.forceNotify(ref)
	l.Requeue(ref)
}

// Refresh updates a resource's counters, at most once a second.
func (l *Loop) Refresh(ref api.Ref) { l.queue.AddAfter(ref, figuresPeriod) }

// Resync reconciles every resource again.
func (l *Loop) Resync() {
	for _, ref := range l.cache.refs() {
		l.Requeue(ref)
	}
}

// Settle returns once every change stored before the call has been reconciled. It fails once the loop has stopped.
func (l *Loop) Settle(ctx context.Context) error {
	if err := l.Load(ctx); err != nil {
		return err
	}
	if err := l.unsettled.wait(ctx); err != nil {
		return err
	}
	l.statuses.flush(ctx)
	return nil
}

// Run reconciles until ctx ends, lets the passes in flight finish, and stores
// their status. It stops nothing that the controllers run.
func (l *Loop) Run(ctx context.Context) {
	changed, stop := l.opts.Store.Watch(store.Resources)
	defer stop()
	var running sync.WaitGroup
	running.Go(func() { l.statuses.run(ctx) })
	for range workers {
		running.Go(func() {
			for l.next(ctx) {
			}
		})
	}
	resync := time.NewTicker(resyncPeriod)
	defer resync.Stop()
	for failing := false; ctx.Err() == nil; {
		var retry <-chan time.Time
		if err := l.Load(ctx); err != nil && ctx.Err() == nil {
			if retry = time.After(storeRetry); !failing {
				l.opts.Log.Error("cannot read resources", "error", err)
			}
		}
		failing = retry != nil
		select {
		case <-changed:
		case <-retry:
		case <-resync.C:
			l.Resync()
		case <-ctx.Done():
		}
	}
	l.queue.ShutDown()
	l.unsettled.close()
	running.Wait()
	l.statuses.flush(context.WithoutCancel(ctx))
}

// Load brings the catalog up to date, all of a commit at once, and queues what changed. [Loop.Run] calls it on each change.
func (l *Loop) Load(ctx context.Context) error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	changes, err := l.opts.Store.Read(ctx).Changes(l.version)
	if err != nil || len(changes) == 0 {
		return err
	}
	l.version = changes[len(changes)-1].Object.Head().ResourceVersion
	for _, change := range changes {
		if l.opts.Adapt != nil && !change.Deleted {
			l.opts.Adapt(change.Object)
		}
	}
	changed := l.cache.apply(changes)
	for _, ref := range changed {
		l.unsettled.add(ref)
	}
	for _, ref := range changed {
		l.queue.Add(ref)
	}
	return nil
}

// Reread is [Loop.Load] of every resource, for when Adapt would now make something else of them.
func (l *Loop) Reread(ctx context.Context) error {
	l.syncing.Lock()
	l.version = 0
	l.syncing.Unlock()
	return l.Load(ctx)
}

func (l *Loop) next(ctx context.Context) bool {
	ref, shutdown := l.queue.Get()
	if shutdown {
		return false
	}
	defer l.queue.Done(ref)
	if ctx.Err() == nil {
		defer l.unsettled.begin(ref)()
		l.reconcile(ctx, ref)
	}
	return true
}
