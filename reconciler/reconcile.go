package reconciler

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"leather/api"
	"leather/store"
)

func outcomeOf(err error) string {
	if _, waits := errors.AsType[*NotReady](err); waits || errors.Is(err, ErrUnsettled) {
		return "waiting"
	} else if err != nil {
		return "error"
	}
	return "ready"
}

func (l *Loop) reconcile(ctx context.Context, ref api.Ref) {
	c, known := l.controllers[ref.Kind]
	if !known {
		return
	}
	began := l.cache.commits.Load()
	seen := l.cache.lookup(ref)
	if seen.obj == nil {
		_ = l.contain(ref, func() error { c.stop(ref.Name); return nil })
		if l.queue.Forget(ref); l.opts.Publish != nil {
			l.opts.Publish(ref, nil)
		}
		l.requeueAll(l.cache.forget(ref))
		return
	}
	obj := seen.obj.Copy()
	p := &Pass{ctx: ctx, loop: l, ref: ref, reads: map[api.Ref]bool{}, began: began}
	started := time.Now()
	err := l.contain(ref, func() error { return l.step(c, p, obj) })
	if l.opts.Passed != nil {
		l.opts.Passed(ref.Kind, outcomeOf(err), time.Since(started))
	}
	if errors.Is(err, store.ErrAway) {
		l.queue.AddAfter(ref, storeRetry)
	}
	if Undecided(err) || ctx.Err() != nil {
		return
	}
	l.cache.keepReads(ref, p.reads)
	events := l.setConditions(obj, l.outcome(p, err), p.degraded, p.progress)
	stale, exists := l.cache.finish(seen, obj, p.note)
	if exists && l.opts.Publish != nil {
		l.opts.Publish(ref, obj)
	} else if exists {
		l.statuses.submit(seen.obj, obj, events)
	}
	l.requeueAll(stale)
}

func (l *Loop) requeueAll(refs []api.Ref) {
	for _, ref := range refs {
		l.Requeue(ref)
	}
}

func (l *Loop) step(c controller, p *Pass, obj api.Object) error {
	err := l.whyStopped(obj)
	if err != nil {
		c.stop(p.ref.Name)
	} else {
		err = c.reconcile(p, obj)
	}
	if observeErr := l.opts.Observe(p.ctx, obj); err == nil {
		return observeErr
	}
	return err
}

func (l *Loop) whyStopped(obj api.Object) error {
	switch head := obj.Head(); {
	case head.Origin.Transient && !l.opts.Active(head.Origin.Owner):
		hint := "serve it with -f, or apply it to keep it running"
		if strings.HasPrefix(head.Origin.Owner, api.OwnerDirectories) || strings.HasPrefix(head.Origin.Owner, api.OwnerSkills) {
			hint = "serve with the settings that loaded it, or delete it"
		}
		return Waiting(api.ReasonSourceInactive, "this server does not name its source, %s; %s", head.Origin.Owner, hint)
	case head.Suspended:
		return Waiting(api.ReasonSuspended, "suspended; undo that with leather resume %s", obj.Ref())
	case api.IsSuspended(obj):
		return Waiting(api.ReasonSuspended, "suspended in its file")
	}
	return nil
}

// outcome schedules the next pass, and returns why the resource is not ready, or nil.
func (l *Loop) outcome(p *Pass, err error) (why *NotReady) {
	if err != nil && !errors.As(err, &why) {
		l.queue.AddRateLimited(p.ref)
		return &NotReady{Reason: "ReconcileFailed", Message: err.Error()}
	}
	l.queue.Forget(p.ref)
	if p.again > 0 {
		l.queue.AddAfter(p.ref, p.again)
	}
	return why
}

// contain turns a panic into an error of the one resource that caused it.
func (l *Loop) contain(ref api.Ref, fn func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			l.opts.Log.Error("controller panicked", "resource", ref.String(), "panic", p, "stack", string(debug.Stack()))
			err = fmt.Errorf("its controller panicked: %v; this is a bug in leather, and the log has the stack", p)
		}
	}()
	return fn()
}
