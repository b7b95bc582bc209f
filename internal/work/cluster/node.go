// Package cluster is a server's membership of a shared database: its lease, and
// whether it leads. The database's write lock and clock decide everything.
//
// On SQLite there is one node, which always leads and stores nothing.
package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"leather/store"
)

var (
	// ErrLost means that the others have given this node up for dead, and taken its work.
	ErrLost = errors.New("this node has lost its lease")
	// ErrNotLeader means that another node leads, or none.
	ErrNotLeader = errors.New("this node is not the leader")
)

// Options say who joins.
type Options struct {
	// Store's state directory is locked by the caller.
	Store   *store.Store
	Log     *slog.Logger
	Name    string
	Labels  map[string]string
	Version string
	MaxRuns int
	// Guest is for a command that takes the place of a server. It is refused
	// while another node lives, and gives up the lead to one that joins later.
	Guest bool
}

// Node is this process among the servers.
type Node struct {
	opts   Options
	shared bool
	// home is from [stateDirID].
	home   string
	term   atomic.Pointer[Term]
	leader atomic.Bool
	// resigned keeps it from leading again.
	resigned atomic.Bool
	report   atomic.Pointer[json.RawMessage]
	// renewing keeps the outcomes of renewals in order.
	renewing sync.Mutex
	// renewer is the goroutine that renews the lease. Only it uses nameTaken, which is set while another node has its name.
	renewer      sync.WaitGroup
	stopRenewing context.CancelFunc
	nameTaken    bool
	catchUp      atomic.Pointer[func(context.Context) error]
	watchers     sync.Map
	// releases are the slots being released. leaving keeps one from starting while they are waited for.
	releases sync.WaitGroup
	leaving  sync.RWMutex
}

// Alone returns the node of a process that shares its work with no other.
func Alone(o Options) *Node {
	n := &Node{opts: o}
	n.term.Store(n.newTerm(""))
	n.leader.Store(true)
	n.report.Store(new(json.RawMessage))
	return n
}

// Name is the same after a restart.
func (n *Node) Name() string { return n.opts.Name }

// Labels must not be changed.
func (n *Node) Labels() map[string]string { return n.opts.Labels }

// Shared reports whether there may be other nodes.
func (n *Node) Shared() bool { return n.shared }

// Term returns the current incarnation, which has ended if the node has yet to join again.
func (n *Node) Term() *Term { return n.term.Load() }

// Leader reports whether this node led when it last asked. What must not be done twice uses [Node.CheckLeader].
func (n *Node) Leader() bool { return n.leader.Load() }

// Watch returns a channel that receives when [Node.Leader] or [Node.Term] has changed. Signals coalesce.
func (n *Node) Watch() (changed <-chan struct{}, stop func()) {
	c := make(chan struct{}, 1)
	n.watchers.Store(c, nil)
	return c, func() { n.watchers.Delete(c) }
}

func (n *Node) notifyWatchers() {
	for c := range n.watchers.Range {
		select {
		case c.(chan struct{}) <- struct{}{}:
		default:
		}
	}
}

// CheckLease returns [ErrLost] unless the current incarnation stands, as it then does until the write commits.
func (n *Node) CheckLease(r store.Reader) error { return n.Term().CheckLease(r) }

// CheckLeader is a [store.Fence] that returns [ErrNotLeader] unless this node leads, as it then does until the write commits.
func (n *Node) CheckLeader(r store.Reader) error {
	if !n.shared {
		return nil
	}
	leader, _, err := r.Lease(n.Name(), n.Term().ID)
	if errors.Is(err, store.ErrNotFound) || err == nil && !leader {
		return ErrNotLeader
	}
	return err
}

// Live lists the living nodes by name. [store.Nodes] is woken when they change.
func (n *Node) Live(r store.Reader) ([]*store.Node, error) {
	if !n.shared {
		self := n.record(n.Term())
		self.Incarnation, self.Leader = "alone", true
		return []*store.Node{self}, nil
	}
	all, err := r.Nodes()
	return slices.DeleteFunc(all, func(other *store.Node) bool { return !other.Live() }), err
}

// Publish makes v, as JSON, the Report of this node. After an error, a later renewal stores it.
func (n *Node) Publish(ctx context.Context, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	old := n.report.Swap(new(json.RawMessage(data)))
	if !n.shared || slices.Equal(*old, data) {
		return nil
	}
	return n.renew(ctx, n.Term())
}

// Resign leaves the lead to the others for good, as a node does that begins to stop.
func (n *Node) Resign(ctx context.Context) {
	n.resigned.Store(true)
	if n.shared {
		_ = n.renew(ctx, n.Term()) // or the next renewal does it
	}
}

func (n *Node) record(t *Term) *store.Node {
	o := n.opts
	return &store.Node{Name: o.Name, Incarnation: t.ID, Home: n.home, Labels: o.Labels, Version: o.Version,
		MaxRuns: o.MaxRuns, Guest: o.Guest, Started: t.began, Report: *n.report.Load()}
}
