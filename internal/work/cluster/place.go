package cluster

import (
	"context"
	"time"

	"leather/store"
)

// Take waits for one of the places of a line that all nodes share, and waits out an
// outage. Places go by arrival, but urgent ones first, and are lost with the term.
// A node that is alone has every place at once.
func (t *Term) Take(ctx context.Context, line string, places int, urgent bool) (giveBack func(), err error) {
	if t.ID == "" {
		return func() {}, nil
	}
	ticket := store.Ticket{ID: store.NewID("ticket"), Line: line, Holder: t.ID, Places: places}
	if urgent {
		ticket.Priority = 1
	}
	ctx, unbind := t.Bind(ctx)
	defer unbind()
	giveBack = func() { t.node.giveBack(t, ticket) }
	if err := t.await(ctx, ticket); err != nil {
		giveBack()
		return nil, err
	}
	return giveBack, nil
}

func (t *Term) await(ctx context.Context, ticket store.Ticket) error {
	st := t.node.opts.Store
	changed, stop := st.Watch(ticket.Topic())
	defer stop()
	for added := false; ; {
		var granted bool
		var err error
		if added {
			granted, err = st.Read(ctx).Granted(ticket)
		} else {
			err = st.Update(ctx, func(tx *store.Tx) (err error) {
				granted, err = tx.AddTicket(ticket)
				return err
			})
		}
		var retry <-chan time.Time
		if added = err == nil; !added {
			retry = time.After(retryAfter)
		} else if granted {
			return nil
		}
		select {
		case <-changed:
		case <-retry:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// giveBack does not wait, so that its write can share a commit with the caller's next.
func (n *Node) giveBack(t *Term, ticket store.Ticket) {
	n.leaving.RLock()
	defer n.leaving.RUnlock()
	if t.ctx.Err() != nil {
		return
	}
	n.returns.Go(func() {
		for {
			if n.opts.Store.Update(t.ctx, func(tx *store.Tx) error { return tx.RemoveTicket(ticket) }) == nil {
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
