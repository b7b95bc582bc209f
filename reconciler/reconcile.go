package reconciler

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"leather/api"
	"leather/store"
)

// reconcile makes one pass over a resource.
func (l *Loop) reconcile(ctx context.Context, ref api.Ref) {
	c, known := l.controllers[ref.Kind]
	if !known {
		return
	}
	p := &Pass{ctx: ctx, loop: l, ref: ref, reads: map[api.Ref]bool{}, commits: l.cache.commits.Load()}
	seen := l.cache.lookup(ref)
	if seen.obj == nil {
		l.finalize(c, ref)
		return
	}
	obj := seen.obj.Copy()
	started := time.Now()
	err := l.recoverPanic(ref, func() error { return l.callController(c, p, obj) })
	if l.hooks.OnReconciled != nil {
		l.hooks.OnReconciled(ref.Kind, outcomeOf(err), time.Since(started))
	}
	if errors.Is(err, store.ErrUnavailable) {
		l.queue.AddAfter(ref, storeRetry)
	}
	if Undecided(err) || ctx.Err() != nil {
		return
	}
	l.cache.keepReads(ref, p.reads)
	why := l.scheduleNext(p, err)
	l.updateStatus(p, seen, obj, why)
}

// finalize stops what a deleted resource ran, and tells its dependants.
func (l *Loop) finalize(c untypedController, ref api.Ref) {
	_ = l.recoverPanic(ref, func() error { // a panic is logged, and there is no status to put it in
		c.stop(ref.Name)
		return nil
	})
	l.queue.Forget(ref)
	if l.hooks.Publish != nil {
		l.hooks.Publish(ref, nil)
	}
	l.requeueAll(l.cache.forget(ref))
}

// updateStatus keeps the outcome of a pass that began with seen, and tells the dependants.
func (l *Loop) updateStatus(p *Pass, seen entry, obj api.Object, why *NotReady) {
	events := l.setConditions(obj, why, p.degraded, p.progress)
	stale, exists := l.cache.finish(seen, obj, p.note)
	if !exists {
		return
	}
	if l.hooks.Publish != nil {
		l.hooks.Publish(p.ref, obj)
	} else {
		l.statuses.submit(seen.obj, obj, events)
	}
	l.requeueAll(stale)
}

func outcomeOf(err error) string {
	_, waits := errors.AsType[*NotReady](err)
	switch {
	case waits || errors.Is(err, ErrUnsettled):
		return "waiting"
	case err != nil:
		return "error"
	}
	return "ready"
}

func (l *Loop) requeueAll(refs []api.Ref) {
	for _, ref := range refs {
		l.Requeue(ref)
	}
}

func (l *Loop) callController(c untypedController, p *Pass, obj api.Object) error {
	err := l.whyStopped(obj)
	if err != nil {
		c.stop(p.ref.Name)
	} else {
		err = c.reconcile(p, obj)
	}
	if l.hooks.Observe == nil {
		return err
	}
	observeErr := l.hooks.Observe(p.ctx, obj)
	if err != nil {
		return err
	}
	return observeErr
}

func (l *Loop) whyStopped(obj api.Object) error {
	if l.hooks.CheckActive != nil {
		if err := l.hooks.CheckActive(obj); err != nil {
			return err
		}
	}
	switch {
	case obj.Head().Suspended:
		return Waiting(api.ReasonSuspended, "suspended; undo that with leather resume %s", obj.Ref())
	case api.IsSuspended(obj):
		return Waiting(api.ReasonSuspended, "suspended in its file")
	}
	return nil
}

// scheduleNext schedules the next pass, and returns why the resource is not ready, or nil.
func (l *Loop) scheduleNext(p *Pass, err error) *NotReady {
	why, waits := errors.AsType[*NotReady](err)
	if err != nil && !waits {
		l.queue.AddRateLimited(p.ref)
		return &NotReady{Reason: "ReconcileFailed", Message: err.Error()}
	}
	l.queue.Forget(p.ref)
	if p.requeueAfter > 0 {
		l.queue.AddAfter(p.ref, p.requeueAfter)
	}
	return why
}

// recoverPanic turns a panic into an error of the one resource that caused it.
func (l *Loop) recoverPanic(ref api.Ref, fn func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			l.opts.Log.Error("controller panicked", "resource", ref.String(), "panic", p, "stack", string(debug.Stack()))
			err = fmt.Errorf("its controller panicked: %v; this is a bug in leather, and the log has the stack", p)
		}
	}()
	return fn()
}
