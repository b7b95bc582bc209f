package cluster

import (
	"context"
	"time"

	"leather/store"
)

// Acquire waits for one of the slots of a semaphore that all nodes share, and waits out an
// outage. Slots go by arrival, but to urgent callers first, and are lost with the term.
// A node that is alone has every slot at once.
func (t *Term) Acquire(ctx context.Context, semaphore string, slots int, urgent bool) (release func(), err error) {
	if t.ID == "" {
		return func() {}, nil
	}
	ticket := store.Ticket{ID: store.NewID("ticket"), Semaphore: semaphore, Holder: t.ID, Slots: slots}
	if urgent {
		ticket.Priority = 1
	}
	ctx, unbind := t.Bind(ctx)
	defer unbind()
	if err := t.awaitGrant(ctx, ticket); err != nil {
		t.release(ticket)
		return nil, err
	}
	return func() { t.release(ticket) }, nil
}

func (t *Term) awaitGrant(ctx context.Context, ticket store.Ticket) error {
	st := t.node.opts.Store
	changed, stop := st.Watch(ticket.Topic())
	defer stop()
	requested := false
	for {
		var granted bool
		var err error
		if requested {
			granted, err = st.Read(ctx).Granted(ticket)
		} else {
			granted, err = st.RequestTicket(ctx, ticket)
		}
		if granted && err == nil {
			return nil
		}
		requested = err == nil
		var retry <-chan time.Time
		if err != nil {
			retry = time.After(retryAfter)
		}
		select {
		case <-changed:
		case <-retry:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// release does not wait, so that its write can share a commit with the caller's next.
func (t *Term) release(ticket store.Ticket) {
	n := t.node
	n.leaving.RLock()
	defer n.leaving.RUnlock()
	if t.ctx.Err() != nil {
		return
	}
	n.releases.Go(func() {
		for {
			if err := n.opts.Store.ReleaseTicket(t.ctx, ticket); err == nil {
				return
			}
			select {
			case <-time.After(retryAfter):
			case <-t.ctx.Done():
				return
			}
		}
	})
}
