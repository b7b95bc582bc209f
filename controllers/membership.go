package controllers

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"leather/api"
	"leather/internal/work/cluster"
	"leather/reconciler"
	"leather/store"
)

const (
	// syncPause lets a burst of statuses travel together.
	syncPause = 50 * time.Millisecond
	syncRetry = time.Second
)

// membership is what this node knows of the others, and tells them. On SQLite there are none, and it stores nothing.
type membership struct {
	store *store.Store
	node  *cluster.Node
	loop  *reconciler.Loop
	log   *slog.Logger
	rules statusRules
	// onChange is called when the leader, this node's term or any node's inventory has changed.
	onChange func()
	// wake says that there is something new to publish.
	wake     chan struct{}
	stopping atomic.Bool

	mu       sync.Mutex
	own      inventory
	peers    peerList
	statuses map[string]reportedStatus
	// packed is statuses as they are published, or nil if they have changed since.
	packed []byte
	// reconciled is set once every resource has had a pass. No status is published before.
	reconciled bool

	// syncing guards the rest.
	syncing sync.Mutex
	// lastSeen is the state of the cluster for which onChange was last called.
	lastSeen   string
	aggregator *statusAggregator
}

func newMembership(m *Manager) *membership {
	d := m.deps
	return &membership{
		store: d.Store, node: d.Node, loop: d.Loop, log: d.Log, rules: m.statusRules,
		onChange: func() {
			d.Loop.Resync()
			m.settings.requeue()
		},
		wake:       make(chan struct{}, 1),
		own:        inventory{Owners: map[string]bool{}, SourceDirs: map[string]string{}},
		statuses:   map[string]reportedStatus{},
		aggregator: newStatusAggregator(d.Store, m.statusRules),
	}
}

// setServed says whether this node serves an owner.
func (m *membership) setServed(owner string, served bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.own.Owners[owner] == served {
		return
	}
	if served {
		m.own.Owners[owner] = true
	} else {
		delete(m.own.Owners, owner)
	}
	signal(m.wake)
}

// isServed reports whether any live node serves an owner.
func (m *membership) isServed(owner string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.own.Owners[owner] || m.peers.servedElsewhere(owner)
}

// setSettings says which resources this node's settings declare.
func (m *membership) setSettings(refs []api.Ref) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.own.Settings = refs
}

// claimDir makes a Source's directory this node's if it exists, and reports whether it is.
// A directory stays this node's when it disappears, so that its loss shows as a fault.
func (m *membership) claimDir(source api.Ref, dir string, exists bool) (claimed bool) {
	if !m.node.Shared() {
		return true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	key := source.String()
	before := m.own.SourceDirs[key]
	claimed = exists || before == dir
	if claimed {
		m.own.SourceDirs[key] = dir
	} else {
		delete(m.own.SourceDirs, key)
	}
	if before != m.own.SourceDirs[key] {
		signal(m.wake)
	}
	return claimed
}

// syncedBy returns the node that syncs a directory Source in place of this one, or "".
func (m *membership) syncedBy(source api.Ref) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.peers.syncedBy(source)
}

// sourceFence lets a directory Source's writes through only while this node is the one that syncs it.
func (m *membership) sourceFence(source api.Ref) store.Fence {
	return func(r store.Reader) error {
		peers, err := readPeers(r, m.node)
		if err != nil {
			return err
		}
		if other := peers.syncedBy(source); other != "" {
			return fmt.Errorf("node %s syncs it", other)
		}
		return m.node.CheckLease(r)
	}
}

// run syncs whenever there may be news.
func (m *membership) run(ctx context.Context) {
	stored, stopStored := m.store.Watch(store.Nodes, store.Resources)
	defer stopStored()
	rollouts, stopRollouts := m.store.Watch(store.Rollouts)
	defer stopRollouts()
	role, stopRole := m.node.Watch()
	defer stopRole()
	failing := false
	for ctx.Err() == nil {
		var retry <-chan time.Time
		err := m.sync(ctx)
		if err != nil {
			retry = time.After(syncRetry)
		}
		if err != nil && !failing && ctx.Err() == nil {
			m.log.Error("cannot store status", "error", err)
		}
		failing = err != nil
		time.Sleep(syncPause)
		select {
		case <-rollouts:
			m.requeueRollouts()
		case <-stored:
		case <-role:
		case <-m.wake:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

// requeueRollouts has this node serve what the leader has let through. Agents that run as declared need no pass.
func (m *membership) requeueRollouts() {
	for _, e := range m.loop.Catalog().List(api.KindEval) {
		m.loop.Requeue(e.(*api.Eval).Spec.Subject())
	}
	for _, a := range m.loop.Catalog().List(api.KindAgent) {
		if a.CommonStatus().Condition(api.Progressing) != nil {
			m.loop.Requeue(a.Ref())
		}
	}
}

// sync publishes this node's report and reads the others'. The leader then stores the statuses that they add up to.
func (m *membership) sync(ctx context.Context) error {
	if !m.node.Shared() {
		return nil
	}
	m.syncing.Lock()
	defer m.syncing.Unlock()
	if err := m.node.Publish(ctx, m.report()); err != nil {
		return err
	}
	peers, err := readPeers(m.store.Read(ctx), m.node)
	if err != nil {
		return err
	}
	m.setPeers(peers)
	if !m.node.Leader() {
		return nil
	}
	return m.aggregator.storeStatuses(store.Fenced(ctx, m.node.CheckLeader), peers)
}

// setPeers is called with syncing held.
func (m *membership) setPeers(peers peerList) {
	m.mu.Lock()
	m.peers = peers
	m.mu.Unlock()
	seen := fmt.Sprint(m.node.Leader(), m.node.Term().ID)
	for _, p := range peers.all {
		seen += fmt.Sprint(p.name, p.report.inventory)
	}
	if seen != m.lastSeen {
		m.lastSeen = seen
		m.onChange()
	}
}

func (m *membership) report() nodeReport {
	m.mu.Lock()
	defer m.mu.Unlock()
	report := nodeReport{inventory: inventory{Owners: maps.Clone(m.own.Owners), Settings: m.own.Settings}}
	if m.stopping.Load() {
		report.Stopping = true
		return report
	}
	report.SourceDirs = maps.Clone(m.own.SourceDirs)
	if m.reconciled {
		if m.packed == nil {
			m.packed = packStatuses(m.statuses)
		}
		report.Statuses = m.packed
	}
	return report
}
