package cluster

import (
	"context"
	"errors"
	"time"

	"leather/store"
)

// Term is one incarnation of a node, from joining until it leaves or is given up for dead.
type Term struct {
	// ID is the holder of what it leases. It is empty for a node that is alone.
	ID     string
	node   *Node
	began  time.Time
	ctx    context.Context
	cancel context.CancelCauseFunc
}

func (n *Node) newTerm(id string) *Term {
	t := &Term{ID: id, node: n, began: time.Now()}
	t.ctx, t.cancel = context.WithCancelCause(context.Background())
	return t
}

// Bind returns a context that ends with the term, with the cause [ErrLost], and in which no write outlasts it.
func (t *Term) Bind(parent context.Context) (context.Context, context.CancelFunc) {
	if t.ID == "" {
		return parent, func() {}
	}
	ctx, cancel := context.WithCancelCause(store.Fenced(parent, t.CheckLease))
	stop := context.AfterFunc(t.ctx, func() { cancel(ErrLost) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// CheckLease returns [ErrLost] unless the term stands, as it then does until the write commits.
// A call that has passed this check cannot be called back, so a delivery may arrive twice.
func (t *Term) CheckLease(r store.Reader) error {
	_, err := t.expires(r)
	return err
}

func (t *Term) expires(r store.Reader) (at time.Time, err error) {
	if t.ID == "" {
		return at, nil
	}
	_, at, err = r.Lease(t.node.Name(), t.ID)
	if errors.Is(err, store.ErrNotFound) {
		t.end()
		return at, ErrLost
	}
	return at, err
}

func (t *Term) end() {
	t.cancel(ErrLost)
	if t.node.Term() == t {
		t.node.leader.Store(false)
		t.node.notifyWatchers()
	}
}

// Confirm asks the database whether the term will stand for some seconds yet,
// as is due before anything that cannot be undone. It waits out an outage, and asks once even if ctx has ended.
func (t *Term) Confirm(ctx context.Context) error {
	st := t.node.opts.Store
	for t.ID != "" {
		expires, err := t.expires(st.Read(context.WithoutCancel(ctx)))
		if errors.Is(err, ErrLost) {
			return err
		}
		if err == nil && expires.Sub(st.Now()) > leaseDuration/2 {
			return nil
		}
		if err == nil {
			err = t.node.renew(ctx, t)
		}
		if err == nil {
			continue
		}
		select {
		case <-time.After(retryAfter):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}
