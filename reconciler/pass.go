package reconciler

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/store"
)

// NotReady is the error of a resource that waits. It is reconciled again when
// its spec or a dependency changes, and not on a timer.
type NotReady struct {
	// Reason is a stable word, and Message says what to do.
	Reason, Message string
	// Starting makes Ready unknown instead of false: nothing is wrong yet.
	Starting bool
	// On is the resource that it waits for, if any.
	On *api.Ref
}

// Error implements error.
func (e *NotReady) Error() string { return e.Message }

// Waiting returns a [*NotReady].
func Waiting(reason, format string, args ...any) error {
	return &NotReady{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// ErrUnsettled means that a dependency has changed and is yet to be reconciled.
// Return it and leave what runs alone: another pass follows.
var ErrUnsettled = errors.New("a dependency is yet to be reconciled")

// Undecided reports whether an error says nothing of the resource: it is [ErrUnsettled], or the
// database is away. The status then stays as it is, and another pass follows.
func Undecided(err error) bool {
	return errors.Is(err, ErrUnsettled) || errors.Is(err, store.ErrUnavailable)
}

// Pass is one reconciliation of one resource. It is an [api.Catalog] whose reads become dependencies.
type Pass struct {
	ctx          context.Context
	loop         *Loop
	ref          api.Ref
	reads        map[api.Ref]bool
	degraded     *NotReady
	requeueAfter time.Duration
	progress     *api.Condition
	note         string
	// commits is the count of commits when the pass began.
	commits int64
}

// Context ends when the loop stops.
func (p *Pass) Context() context.Context { return p.ctx }

// Ref names the resource being reconciled.
func (p *Pass) Ref() api.Ref { return p.ref }

func (p *Pass) read(ref api.Ref) {
	if !p.reads[ref] {
		p.reads[ref] = true
		p.loop.cache.depend(p.ref, ref)
	}
}

// Get implements [api.Catalog].
func (p *Pass) Get(ref api.Ref) api.Object {
	p.read(ref)
	return p.loop.cache.Get(ref)
}

// List implements [api.Catalog].
func (p *Pass) List(kind string) []api.Object {
	p.read(api.Ref{Kind: kind})
	return p.loop.cache.List(kind)
}

const waitsFor = "waits for "

// Need returns nil if a resource is ready, [ErrUnsettled] if that is not known
// yet, and otherwise a [*NotReady] whose message follows the chain to its cause.
func (p *Pass) Need(ref api.Ref) error {
	p.read(ref)
	e := p.loop.cache.lookup(ref)
	switch {
	case e.obj == nil:
		return &NotReady{Reason: ref.Kind + "NotFound", On: &ref,
			Message: fmt.Sprintf("%s%s, which does not exist; apply it, or correct the name", waitsFor, ref)}
	case !e.current:
		p.loop.cache.forceNotify(ref)
		if p.loop.cache.lookup(ref).current {
			return p.Need(ref) // it finished in between
		}
		return ErrUnsettled
	case api.IsReady(e.obj):
		return nil
	}
	ready := e.obj.CommonStatus().Condition(api.Ready)
	separator := ": "
	if strings.HasPrefix(ready.Message, waitsFor) {
		separator = ", which "
	}
	return &NotReady{Reason: ref.Kind + "NotReady", On: &ref, Starting: ready.Status == metav1.ConditionUnknown,
		Message: waitsFor + ref.String() + separator + ready.Message}
}

// Degrade notes that the resource runs without something. Several messages are joined under the first reason.
func (p *Pass) Degrade(reason, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if p.degraded == nil {
		p.degraded = &NotReady{Reason: reason, Message: message}
	} else if !strings.Contains(p.degraded.Message, message) {
		p.degraded.Message += "; " + message
	}
}

// Progress sets the condition Progressing, which a resource has only while its passes set it.
func (p *Pass) Progress(c api.Condition) { p.progress = &c }

// Announce has the dependants look again whenever note changes, although readiness stays the same.
func (p *Pass) Announce(note string) { p.note = note }

// EditLater stores an edit with the next batch of statuses, so that the pass does not wait for the disk.
func (p *Pass) EditLater(edit store.EditFunc) { p.loop.statuses.submitEdit(p.ref, edit) }

// Flush returns once what earlier passes over the resource gave to [Pass.EditLater] is stored, and reports whether it is.
func (p *Pass) Flush() (stored bool) {
	if !p.loop.statuses.hasUnstoredEdits(p.ref) {
		return true
	}
	return p.loop.statuses.flush(p.ctx)
}

// RequeueAfter asks for another pass after a while, for what changes without telling us.
func (p *Pass) RequeueAfter(after time.Duration) { p.requeueAfter = max(after, time.Millisecond) }

// CheckConsistent returns nil if all that the pass has read is of one commit.
// If not, it returns [ErrUnsettled], and another pass follows.
func (p *Pass) CheckConsistent() error {
	if p.loop.cache.commits.Load() == p.commits {
		return nil
	}
	p.loop.Requeue(p.ref)
	return ErrUnsettled
}
