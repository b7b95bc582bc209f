package cluster

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"leather/internal/base/fsx"
	"leather/store"
)

const (
	renewEvery = time.Second
	leaseFor   = 8 * time.Second
	// When no node has renewed for silence, the fault may be the database's, and all get grace to come back.
	silence = 3 * time.Second
	grace   = 6 * time.Second
	// lostFor is how long a lost node stays listed.
	lostFor    = time.Hour
	retryAfter = 250 * time.Millisecond
)

// Join makes this process a node, and keeps it one until [Node.Leave]. What its
// predecessor in the state directory held is taken back at once.
func Join(ctx context.Context, o Options) (n *Node, err error) {
	if n = Alone(o); !o.Store.Location().Shared() {
		return n, nil
	}
	n.shared = true
	n.leader.Store(false)
	if n.home, err = homeOf(o.Store.Dir()); err != nil {
		return nil, err
	}
	// A node that is in the way may be dead, which shows when it does not renew.
	for seen := map[string]time.Time{}; ; {
		rival, err := n.enter(ctx, true, len(seen) > 0)
		if err != nil {
			return nil, fmt.Errorf("join as node %q: %w", o.Name, err)
		} else if rival == nil {
			break
		}
		if last, ok := seen[rival.Incarnation]; ok && rival.Renewed.After(last) {
			return nil, n.refusal(rival)
		} else if !ok && !o.Guest {
			o.Log.Info("a node of this name holds a lease; waiting to see whether it lives", "node", rival.Name)
		}
		seen[rival.Incarnation] = rival.Renewed
		time.Sleep(retryAfter)
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	n.stop = func() {
		cancel()
		<-stopped
	}
	go func() {
		defer close(stopped)
		n.keep(ctx)
	}()
	return n, nil
}

func (n *Node) refusal(rival *store.Node) error {
	if n.opts.Guest {
		return fmt.Errorf("node %q works the queues in %s; give it the input with leather ingest, or choose another --store", rival.Name, n.opts.Store.Location())
	}
	return fmt.Errorf("another server is running as node %q; give this one its own --node-name", rival.Name)
}

// homeOf returns what tells a state directory from all others, on any machine.
func homeOf(dir string) (string, error) {
	path := filepath.Join(dir, "node-id")
	id, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		id = []byte(rand.Text() + "\n")
		err = fsx.ReplaceFile(path, id)
	}
	return string(bytes.TrimSpace(id)) + " " + dir, err
}

// enter begins a new term, or returns the living node that is in the way.
func (n *Node) enter(ctx context.Context, starting, waiting bool) (rival *store.Node, err error) {
	n.renewing.Lock()
	defer n.renewing.Unlock()
	t := n.newTerm(rand.Text())
	self := n.row(t)
	err = n.opts.Store.Update(ctx, func(tx *store.Tx) error {
		live, err := n.survey(tx, waiting, func(other *store.Node) bool { return starting && other.Home == n.home })
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(live, func(other *store.Node) bool { return other.Name == self.Name || starting && self.Guest }); i >= 0 {
			rival = live[i]
			return nil
		}
		self.Started, self.Renewed, self.Expires, self.Leader = tx.Now(), tx.Now(), tx.Now().Add(leaseFor), n.shouldLead(self, live)
		return errors.Join(tx.PutNode(self), n.reclaim(tx))
	})
	if err == nil && rival == nil {
		n.term.Store(t)
		n.leader.Store(self.Leader)
		n.signal()
	}
	return rival, err
}

// survey gives up on the nodes whose leases have run out or that are known to be dead, and returns the living.
func (n *Node) survey(tx *store.Tx, waiting bool, dead func(*store.Node) bool) (live []*store.Node, err error) {
	all, err := tx.Nodes()
	now, lost := tx.Now(), false
	silent := !slices.ContainsFunc(all, func(other *store.Node) bool { return other.Live() && now.Sub(other.Renewed) < silence })
	for _, other := range all {
		// One that waits to join breaks no silence, so it grants the grace only once.
		spared := waiting && other.Expires.Sub(other.Renewed) > leaseFor
		switch {
		case !other.Live():
			if now.Sub(other.Expires) > lostFor {
				err = errors.Join(err, tx.RemoveNode(other.Name))
			}
		case other.Incarnation == n.Term().ID:
			live = append(live, other)
		case !dead(other) && silent && !spared && other.Expires.Sub(now) < grace:
			other.Expires, live = now.Add(grace), append(live, other)
			err = errors.Join(err, tx.RenewNode(other))
		case dead(other) || now.After(other.Expires):
			if other.Name != n.Name() {
				n.opts.Log.Warn("a node is lost; taking back its work", "node", other.Name)
			}
			other.Incarnation, other.Leader, other.Expires, lost = "", false, now, true
			err = errors.Join(err, tx.PutNode(other))
		default:
			live = append(live, other)
		}
	}
	if lost {
		err = errors.Join(err, n.reclaim(tx))
	}
	return live, err
}

func (n *Node) reclaim(tx *store.Tx) error {
	items, err := tx.Reclaim(true)
	if items > 0 {
		n.opts.Log.Info("resuming interrupted work", "items", items)
	}
	return err
}

func (n *Node) shouldLead(self *store.Node, live []*store.Node) bool {
	return !n.resigned.Load() && !slices.ContainsFunc(live, func(other *store.Node) bool {
		return other.Name != self.Name && (other.Leader || self.Guest && !other.Guest)
	})
}

// renew extends a term's lease, takes the lead if it is free, and stores the report.
func (n *Node) renew(ctx context.Context, t *Term) error {
	n.renewing.Lock()
	defer n.renewing.Unlock()
	var leads bool
	err := n.opts.Store.Update(ctx, func(tx *store.Tx) error {
		if err := t.Holds(tx.Reader); err != nil {
			return err
		}
		live, err := n.survey(tx, false, func(*store.Node) bool { return false })
		i := slices.IndexFunc(live, func(other *store.Node) bool { return other.Incarnation == t.ID })
		if err != nil || i < 0 {
			return cmp.Or(err, ErrLost)
		}
		self, report := live[i], *n.report.Load()
		self.Renewed, self.Expires = tx.Now(), tx.Now().Add(leaseFor)
		if leads = n.shouldLead(self, live); leads == self.Leader && bytes.Equal(report, self.Report) {
			return tx.RenewNode(self)
		}
		self.Leader, self.Report = leads, report
		return tx.PutNode(self)
	})
	if err == nil && n.leader.Swap(leads) != leads {
		n.opts.Log.Info("the lead has changed", "node", n.Name(), "leader", leads)
		n.signal()
	}
	return err
}

// keep renews the lease, at once when another node has come or gone, and joins again when it is lost.
func (n *Node) keep(ctx context.Context) {
	changed, stop := n.opts.Store.Watch(store.Nodes)
	defer stop()
	for failures := 0; ; {
		t := n.Term()
		err := n.renew(ctx, t)
		if errors.Is(err, ErrLost) {
			err = n.rejoin(ctx)
		}
		if err == nil {
			failures = 0
		} else if failures++; failures%60 == 1 && ctx.Err() == nil {
			n.opts.Log.Warn("cannot renew this node's lease; trying again", "error", err)
		}
		select {
		case <-changed:
		case <-time.After(renewEvery):
		case <-ctx.Done():
			return
		}
	}
}

// BeforeRejoining sets what must succeed before a node that was given up takes work again.
func (n *Node) BeforeRejoining(catchUp func(context.Context) error) { n.catchUp.Store(&catchUp) }

func (n *Node) rejoin(ctx context.Context) error {
	if catchUp := n.catchUp.Load(); catchUp != nil && !n.refused {
		if err := (*catchUp)(ctx); err != nil {
			return err
		}
	}
	rival, err := n.enter(ctx, false, n.refused)
	if n.refused = rival != nil; n.refused {
		return fmt.Errorf("another server has taken the name %q; give each its own --node-name", rival.Name)
	} else if err == nil {
		n.opts.Log.Warn("this node was given up for dead; it has dropped its runs and joined again", "node", n.Name())
	}
	return err
}

// Leave hands the lead, and whatever the node still holds, to the others at once.
func (n *Node) Leave(ctx context.Context) {
	if !n.shared {
		return
	}
	n.stop()
	t := n.Term()
	defer func() {
		n.leaving.Lock()
		defer n.leaving.Unlock()
		t.lose()
		n.returns.Wait()
	}()
	if err := n.opts.Store.Update(store.Fenced(ctx, t.Holds), func(tx *store.Tx) error {
		err := tx.RemoveNode(n.Name())
		if err == nil {
			_, err = tx.Reclaim(false)
		}
		return err
	}); err != nil && !errors.Is(err, ErrLost) {
		n.opts.Log.Warn("cannot tell the other nodes of the stop; they will find out", "error", err)
	}
}
