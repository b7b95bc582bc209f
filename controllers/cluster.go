package controllers

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"leather/api"
	"leather/internal/work/cluster"
	"leather/store"
)

const (
	// exchangePause lets a burst of statuses travel together.
	exchangePause = 50 * time.Millisecond
	exchangeRetry = time.Second
)

// membership is what this node knows of the others, and tells them. On SQLite there are none, and it stores nothing.
type membership struct {
	system *System
	node   *cluster.Node
	shared bool
	wake   chan struct{}

	mu       sync.Mutex
	own      claims
	roster   roster
	settings api.Set
	statuses map[string]nodeStatus
	// packed is statuses as they are published, or nil if they have changed since.
	packed []byte
	// reporting is set from the first full reconciliation until the node begins to stop.
	reporting bool

	// exchanging guards the rest.
	exchanging sync.Mutex
	// seen is all that the controllers last acted on.
	seen  string
	board board
}

func newMembership(s *System) *membership {
	return &membership{system: s, node: s.opts.Node, shared: s.opts.Node.Shared(), wake: make(chan struct{}, 1),
		own: claims{Names: map[string]bool{}, Holds: map[string]string{}}, statuses: map[string]nodeStatus{}, board: board{stored: api.Set{}, summed: map[api.Ref]bool{}}}
}

// change edits what this node publishes.
func (c *membership) change(edit func() (changed bool)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if edit() {
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
}

// name says whether this node names an owner.
func (c *membership) name(owner string, named bool) {
	c.change(func() bool {
		was := c.own.Names[owner]
		if c.own.Names[owner] = true; !named {
			delete(c.own.Names, owner)
		}
		return was != named
	})
}

// names reports whether any live node names an owner.
func (c *membership) names(owner string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.own.Names[owner] || c.roster.othersName(owner)
}

// hold reports whether a Source's directory is this node's. One that was there stays so, and its loss is a fault.
func (c *membership) hold(ref api.Ref, dir string, there bool) (held bool) {
	if !c.shared {
		return true
	}
	c.change(func() bool {
		was := c.own.Holds[ref.String()]
		if held = there || was == dir; held {
			c.own.Holds[ref.String()] = dir
		} else {
			delete(c.own.Holds, ref.String())
		}
		return was != c.own.Holds[ref.String()]
	})
	return held
}

// keeper returns the node that syncs a directory Source in place of this one, or "".
func (c *membership) keeper(source api.Ref) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.roster.keeper(source)
}

// asKeeper returns the fence of a directory Source's writes.
func (c *membership) asKeeper(source api.Ref) store.Fence {
	return func(r store.Reader) error {
		nodes, err := c.read(r)
		if other := nodes.keeper(source); other != "" {
			return fmt.Errorf("node %s syncs it", other)
		}
		return cmp.Or(err, c.node.Holds(r))
	}
}

func (c *membership) read(r store.Reader) (roster, error) {
	nodes := roster{self: c.node.Name()}
	live, err := c.node.Live(r)
	slices.SortStableFunc(live, func(a, b *store.Node) int { return a.Started.Compare(b.Started) })
	for _, n := range live {
		p := peer{Node: n}
		_ = json.Unmarshal(n.Report, &p.nodeReport) // one that has published nothing claims nothing
		nodes.peers = append(nodes.peers, p)
	}
	return nodes, err
}

// run exchanges whenever there may be news.
func (c *membership) run(ctx context.Context) {
	s := c.system
	stored, stopStored := s.opts.Store.Watch(store.Nodes, store.Resources)
	defer stopStored()
	rolled, stopRolled := s.opts.Store.Watch(store.Rollouts)
	defer stopRolled()
	role, stopRole := c.node.Watch()
	defer stopRole()
	for failing := false; ctx.Err() == nil; {
		var retry <-chan time.Time
		err := c.exchange(ctx)
		if err != nil {
			if retry = time.After(exchangeRetry); !failing && ctx.Err() == nil {
				s.opts.Log.Error("cannot store status", "error", err)
			}
		}
		failing = err != nil
		time.Sleep(exchangePause)
		select {
		case <-rolled:
			c.requeueRollouts()
		case <-stored:
		case <-role:
		case <-c.wake:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

// requeueRollouts has this node serve what the leader has let through. Agents that run as declared need no pass.
func (c *membership) requeueRollouts() {
	loop := c.system.loop
	for _, e := range loop.Catalog().List(api.KindEval) {
		loop.Requeue(api.Ref{Kind: api.KindAgent, Name: e.(*api.Eval).Spec.Agent})
	}
	for _, a := range loop.Catalog().List(api.KindAgent) {
		if a.CommonStatus().Condition(api.Progressing) != nil {
			loop.Requeue(a.Ref())
		}
	}
}

// exchange publishes this node's report and takes in the others'. The leader then stores the statuses that they add up to.
func (c *membership) exchange(ctx context.Context) error {
	if !c.shared {
		return nil
	}
	c.exchanging.Lock()
	defer c.exchanging.Unlock()
	report := c.report()
	if err := c.node.Publish(ctx, report); err != nil {
		return err
	}
	nodes, err := c.read(c.system.opts.Store.Read(ctx))
	if err != nil {
		return err
	}
	c.mu.Lock()
	c.roster = nodes
	c.mu.Unlock()
	view := fmt.Sprint(c.node.Leader(), c.node.Term().ID)
	for _, p := range nodes.peers {
		view += fmt.Sprint(p.Name, p.claims)
	}
	if view != c.seen {
		c.seen = view
		c.system.loop.Resync()
		c.system.reassertSettings()
	}
	if !c.node.Leader() {
		return nil
	}
	return c.board.write(ctx, c.system.opts.Store, nodes, c.node.Leads)
}

func (c *membership) report() nodeReport {
	c.mu.Lock()
	defer c.mu.Unlock()
	report := nodeReport{claims: claims{maps.Clone(c.own.Names), maps.Clone(c.own.Holds), c.own.Settings}}
	if c.system.draining.Load() {
		report.Holds, report.Stopping = nil, true
	} else if c.reporting {
		if c.packed == nil {
			c.packed = packStatuses(c.statuses)
		}
		report.Statuses = c.packed
	}
	return report
}
