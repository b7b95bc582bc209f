package cluster

import (
	"bytes"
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

// Join makes this process a node, and keeps it one until [Node.Leave]. What its
// predecessor in the state directory held is taken back at once.
func Join(ctx context.Context, o Options) (*Node, error) {
	n := Alone(o)
	if !o.Store.Location().Shared() {
		return n, nil
	}
	home, err := stateDirID(o.Store.Dir())
	if err != nil {
		return nil, err
	}
	n.home, n.shared = home, true
	n.leader.Store(false)
	if err := n.beginFirstTerm(ctx); err != nil {
		return nil, err
	}
	ctx, n.stopRenewing = context.WithCancel(context.WithoutCancel(ctx))
	n.renewer.Go(func() { n.keepRenewing(ctx) })
	return n, nil
}

// stateDirID returns what tells a state directory from all others, on any machine.
func stateDirID(dir string) (string, error) {
	path := filepath.Join(dir, "node-id")
	id, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		id = []byte(rand.Text() + "\n")
		err = fsx.ReplaceFile(path, id)
	}
	return string(bytes.TrimSpace(id)) + " " + dir, err
}

// beginFirstTerm waits for a node that is in the way to lose its lease. It fails as soon as that node renews it.
func (n *Node) beginFirstTerm(ctx context.Context) error {
	renewed := map[string]time.Time{}
	for {
		other, err := n.beginTerm(ctx, true, len(renewed) > 0)
		if err != nil {
			return fmt.Errorf("join as node %q: %w", n.Name(), err)
		}
		if other == nil {
			return nil
		}
		last, seen := renewed[other.Incarnation]
		if seen && other.Renewed.After(last) {
			return n.conflictError(other)
		}
		if !seen && !n.opts.Guest {
			n.opts.Log.Info("a node of this name holds a lease; waiting to see whether it lives", "node", other.Name)
		}
		renewed[other.Incarnation] = other.Renewed
		time.Sleep(retryAfter)
	}
}

func (n *Node) conflictError(other *store.Node) error {
	if n.opts.Guest {
		return fmt.Errorf("node %q works the queues in %s; give it the input with leather ingest, or choose another --store",
			other.Name, n.opts.Store.Location())
	}
	return fmt.Errorf("another server is running as node %q; give this one its own --node-name", other.Name)
}

// beginTerm begins a new term, or returns the living node that is in the way.
// first says that the process has had no term, and retrying that a node was in the way at the last try.
func (n *Node) beginTerm(ctx context.Context, first, retrying bool) (conflict *store.Node, err error) {
	n.renewing.Lock()
	defer n.renewing.Unlock()
	t := n.newTerm(rand.Text())
	self := n.record(t)
	check := leaseCheck{self: n.Term().ID, retrying: retrying}
	if first {
		check.deadHome = n.home
	}
	err = n.updateNodes(ctx, check, func(live []*store.Node, now time.Time, changes *store.NodeChanges) error {
		conflict = nil
		i := slices.IndexFunc(live, func(other *store.Node) bool { return other.Name == self.Name || first && self.Guest })
		if i >= 0 {
			conflict = live[i]
			return nil
		}
		self.Started, self.Renewed, self.Expires = now, now, now.Add(leaseDuration)
		self.Leader = n.shouldLead(self, live)
		changes.Put = append(changes.Put, self)
		changes.Reclaim = true
		return nil
	})
	if err != nil || conflict != nil {
		return conflict, err
	}
	n.term.Store(t)
	n.leader.Store(self.Leader)
	n.notifyWatchers()
	return nil, nil
}

// BeforeRejoining sets what must succeed before a node that was given up takes work again.
func (n *Node) BeforeRejoining(catchUp func(context.Context) error) { n.catchUp.Store(&catchUp) }

func (n *Node) rejoin(ctx context.Context) error {
	if catchUp := n.catchUp.Load(); catchUp != nil && !n.nameTaken {
		if err := (*catchUp)(ctx); err != nil {
			return err
		}
	}
	other, err := n.beginTerm(ctx, false, n.nameTaken)
	n.nameTaken = other != nil
	if n.nameTaken {
		return fmt.Errorf("another server has taken the name %q; give each its own --node-name", other.Name)
	}
	if err != nil {
		return err
	}
	n.opts.Log.Warn("this node was given up for dead; it has dropped its runs and joined again", "node", n.Name())
	return nil
}

// Leave hands the lead, and whatever the node still holds, to the others at once.
func (n *Node) Leave(ctx context.Context) {
	if !n.shared {
		return
	}
	n.stopRenewing()
	n.renewer.Wait()
	t := n.Term()
	err := n.opts.Store.LeaveCluster(store.Fenced(ctx, t.CheckLease), n.Name())
	if err != nil && !errors.Is(err, ErrLost) {
		n.opts.Log.Warn("cannot tell the other nodes of the stop; they will find out", "error", err)
	}
	n.leaving.Lock()
	defer n.leaving.Unlock()
	t.end()
	n.releases.Wait()
}
