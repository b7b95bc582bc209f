package cluster

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"leather/store"
)

const (
	renewEvery    = time.Second
	leaseDuration = 8 * time.Second
	// When no node has renewed for outageAfter, the fault may be the database's, and all get outageGrace to come back.
	outageAfter = 3 * time.Second
	outageGrace = 6 * time.Second
	// keepLost is how long a lost node stays listed.
	keepLost   = time.Hour
	retryAfter = 250 * time.Millisecond
)

// leaseCheck decides which nodes live. Every node makes one whenever it joins or renews.
type leaseCheck struct {
	// self is the incarnation of the node that checks, which lives however late it is.
	self string
	// deadHome, if set, is the state directory that this process has locked, so that any other node there is dead.
	deadHome string
	// retrying is set by a node that waits to join. It renews no lease, so all looks like
	// an outage to it for as long as it waits, and it grants the grace only once.
	retrying bool
}

// run returns the nodes that live, those that it gives up on, and the changes that record it.
func (c leaseCheck) run(nodes []*store.Node, now time.Time) (live, lost []*store.Node, changes store.NodeChanges) {
	outage := !slices.ContainsFunc(nodes, func(n *store.Node) bool { return n.Live() && now.Sub(n.Renewed) < outageAfter })
	for _, n := range nodes {
		dead := c.deadHome != "" && n.Home == c.deadHome
		hadGrace := c.retrying && n.Expires.Sub(n.Renewed) > leaseDuration
		switch {
		case !n.Live():
			if now.Sub(n.Expires) > keepLost {
				changes.Remove = append(changes.Remove, n.Name)
			}
		case n.Incarnation == c.self:
			live = append(live, n)
		case outage && !dead && !hadGrace && n.Expires.Sub(now) < outageGrace:
			n.Expires = now.Add(outageGrace)
			live = append(live, n)
			changes.Renew = append(changes.Renew, n)
		case dead || now.After(n.Expires):
			n.Incarnation, n.Leader, n.Expires = "", false, now
			lost = append(lost, n)
			changes.Put = append(changes.Put, n)
			changes.Reclaim = true
		default:
			live = append(live, n)
		}
	}
	return live, lost, changes
}

// updateNodes stores the outcome of a check of the leases, with the changes that edit adds for this node.
func (n *Node) updateNodes(
	ctx context.Context, check leaseCheck, edit func(live []*store.Node, now time.Time, changes *store.NodeChanges) error,
) error {
	var lost []*store.Node
	reclaimed, err := n.opts.Store.UpdateNodes(ctx, func(nodes []*store.Node, now time.Time) (changes store.NodeChanges, err error) {
		var live []*store.Node
		live, lost, changes = check.run(nodes, now)
		err = edit(live, now, &changes)
		return changes, err
	})
	if err != nil {
		return err
	}
	for _, other := range lost {
		if other.Name != n.Name() {
			n.opts.Log.Warn("a node is lost; taking back its work", "node", other.Name)
		}
	}
	if reclaimed > 0 {
		n.opts.Log.Info("resuming interrupted work", "items", reclaimed)
	}
	return nil
}

// shouldLead reports whether the lead is this node's to keep or to take. A guest yields to any server.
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
	err := n.updateNodes(ctx, leaseCheck{self: t.ID}, func(live []*store.Node, now time.Time, changes *store.NodeChanges) error {
		i := slices.IndexFunc(live, func(other *store.Node) bool { return other.Incarnation == t.ID })
		if i < 0 {
			return ErrLost
		}
		self, report := live[i], *n.report.Load()
		self.Renewed, self.Expires = now, now.Add(leaseDuration)
		leads = n.shouldLead(self, live)
		if leads == self.Leader && bytes.Equal(report, self.Report) {
			changes.Renew = append(changes.Renew, self)
			return nil
		}
		self.Leader, self.Report = leads, report
		changes.Put = append(changes.Put, self)
		return nil
	})
	if errors.Is(err, ErrLost) {
		t.end()
	}
	if err != nil {
		return err
	}
	led := n.leader.Swap(leads)
	if led != leads {
		n.opts.Log.Info("the lead has changed", "node", n.Name(), "leader", leads)
		n.notifyWatchers()
	}
	return nil
}

// keepRenewing renews the lease, at once when another node has come or gone, and joins again when it is lost.
func (n *Node) keepRenewing(ctx context.Context) {
	changed, stop := n.opts.Store.Watch(store.Nodes)
	defer stop()
	failures := 0
	for {
		err := n.renew(ctx, n.Term())
		if errors.Is(err, ErrLost) {
			err = n.rejoin(ctx)
		}
		if err == nil {
			failures = 0
		} else {
			failures++
		}
		if failures%60 == 1 && ctx.Err() == nil {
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
