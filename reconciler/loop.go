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
	// countersPeriod is the least time between two writes of a resource's counters.
	countersPeriod = time.Second
	firstRetry     = 100 * time.Millisecond
	longestRetry   = time.Minute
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
	// Scrub removes secrets from a message.
	Scrub func(string) string
}

// Hooks are how the controllers take part in the passes over every kind. Each may be left out.
type Hooks struct {
	// CheckActive returns a [*NotReady] for a resource that must be stopped although it is not suspended.
	CheckActive func(api.Object) error
	// Observe fills in a status's counters, also while the resource is stopped.
	Observe func(ctx context.Context, obj api.Object) error
	// QuietReasons are those that the log does not warn of. They stay warnings as events.
	QuietReasons []string
	// OnReconciled is told how each pass went: ready, waiting or error.
	OnReconciled func(kind, outcome string, took time.Duration)
	// Transform may change each resource as it is read. See [Loop.Reload].
	Transform func(api.Object)
	// Publish is given each status in place of the store, and nil for a resource that is gone. It must not block.
	Publish func(api.Ref, api.Object)
}

// Loop runs the controllers.
type Loop struct {
	opts        Options
	hooks       Hooks
	controllers map[string]untypedController
	queue       workqueue.TypedRateLimitingInterface[api.Ref]
	cache       cache
	statuses    *statusWriter
	// syncing orders reads of the store's changes; version is the last one read.
	syncing sync.Mutex
	version int64
	// unsettled counts the resources that a change has queued and no pass has finished with.
	unsettled pending
}

type untypedController struct {
	reconcile func(*Pass, api.Object) error
	stop      func(name string)
}

// New returns a loop with no controllers.
func New(o Options) *Loop {
	return &Loop{
		opts:        o,
		controllers: map[string]untypedController{},
		queue: workqueue.NewTypedRateLimitingQueue(
			workqueue.NewTypedItemExponentialFailureRateLimiter[api.Ref](firstRetry, longestRetry)),
		cache:     newCache(),
		unsettled: pending{closed: make(chan struct{})},
		statuses:  newStatusWriter(o.Store, o.Log),
	}
}

// Register adds the controller of a kind. Call it before [Loop.Run].
func Register[T api.Object](l *Loop, kind string, c Controller[T]) {
	l.controllers[kind] = untypedController{
		reconcile: func(p *Pass, obj api.Object) error { return c.Reconcile(p, obj.(T)) },
		stop:      c.Stop,
	}
}

// SetHooks replaces the hooks. Call it before [Loop.Load].
func (l *Loop) SetHooks(h Hooks) { l.hooks = h }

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
func (l *Loop) Refresh(ref api.Ref) { l.queue.AddAfter(ref, countersPeriod) }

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
		running.Go(func() { l.work(ctx) })
	}
	resync := time.NewTicker(resyncPeriod)
	defer resync.Stop()
	failing := false
	for ctx.Err() == nil {
		var retry <-chan time.Time
		err := l.Load(ctx)
		if err != nil {
			retry = time.After(storeRetry)
		}
		if err != nil && !failing && ctx.Err() == nil {
			l.opts.Log.Error("cannot read resources", "error", err)
		}
		failing = err != nil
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

// Load brings the catalog up to date, all of a commit at once, and queues what changed.
// [Loop.Run] calls it on each change.
func (l *Loop) Load(ctx context.Context) error {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	changes, err := l.opts.Store.Read(ctx).Changes(l.version)
	if err != nil || len(changes) == 0 {
		return err
	}
	l.version = changes[len(changes)-1].Object.Head().ResourceVersion
	for _, change := range changes {
		if l.hooks.Transform != nil && !change.Deleted {
			l.hooks.Transform(change.Object)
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

// Reload is [Loop.Load] of every resource, for when [Hooks.Transform] would now make something else of them.
func (l *Loop) Reload(ctx context.Context) error {
	l.syncing.Lock()
	l.version = 0
	l.syncing.Unlock()
	return l.Load(ctx)
}

// work reconciles queued resources until the queue is shut down.
func (l *Loop) work(ctx context.Context) {
	for {
		ref, shutdown := l.queue.Get()
		if shutdown {
			return
		}
		if ctx.Err() == nil {
			end := l.unsettled.begin(ref)
			l.reconcile(ctx, ref)
			end()
		}
		l.queue.Done(ref)
	}
}
