package controllers

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/base/task"
	"leather/internal/spec/load"
	"leather/internal/spec/plan"
	"leather/internal/spec/source"
	"leather/internal/work/cluster"
	"leather/reconciler"
	"leather/store"
)

const (
	// problemsShown bounds the list in a Source's status.
	problemsShown = 50
	// checkoutSweep is how often the checkouts of deleted Sources are looked for.
	checkoutSweep = 10 * time.Minute
)

type sourceController struct {
	store   *store.Store
	node    *cluster.Node
	loop    *reconciler.Loop
	log     *slog.Logger
	tasks   *task.Group
	members *membership
	active  *activeSources
	mirrors *mirrors
	// workDir is the base directory of this process's own Sources. force and clock are those of [Options].
	workDir string
	force   bool
	clock   func() time.Time
	// reloads counts the calls of [Manager.Reload], each of which replaces every syncer.
	reloads atomic.Int64
	// stopped says that a Source may be gone.
	stopped chan struct{}

	mu      sync.Mutex
	syncers map[string]*syncer
}

// syncer follows the files of one Source.
type syncer struct {
	source.Follower
	version string
	// logged holds the problems that are in the log already.
	logged []string
}

func newSourceController(m *Manager) *sourceController {
	d := m.deps
	return &sourceController{
		store: d.Store, node: d.Node, loop: d.Loop, log: d.Log,
		tasks: m.tasks, members: m.members, active: m.active, mirrors: m.mirrors,
		workDir: d.Settings.Load().WorkDir, force: m.opts.Force, clock: m.opts.SourceClock,
		stopped: make(chan struct{}, 1), syncers: map[string]*syncer{},
	}
}

// Reconcile keeps a syncer on the source's files. A trigger starts a fresh one, which reads everything again.
func (c *sourceController) Reconcile(p *reconciler.Pass, s *api.Source) error {
	if err := c.checkPlacement(s); err != nil {
		c.stopSyncer(s.Name)
		return c.standBy(p, s, err)
	}
	syncer := c.syncerOf(s)
	c.tasks.Ensure("source "+s.Name, fmt.Sprintf("%p", syncer), syncer.Run)
	state := syncer.State()
	if !state.Synced {
		return firstSyncPending(s)
	}
	c.logProblems(syncer, s, slices.Concat(state.Errors, state.Warnings))
	setSourceStatus(s, state)
	if state.WatchErr != nil {
		p.Degrade("NotWatching", "edits are found only every %s: %v", s.Spec.Interval, state.WatchErr)
	}
	return syncFault(s, state)
}

// Stop leaves the source's resources as they are.
func (c *sourceController) Stop(name string) {
	c.stopSyncer(name)
	s := api.Lookup[*api.Source](c.loop.Catalog(), api.KindSource, name)
	if s != nil && c.node.Shared() && c.active.isInactive(s) {
		c.members.setServed(plan.OwnerOf(s), false)
	}
	signal(c.stopped)
}

// checkPlacement says why this node does not sync a Source: a repository is the leader's, and a directory
// that of the oldest node which has it. The node serves the Source's resources if it can have their files.
func (c *sourceController) checkPlacement(s *api.Source) error {
	owner := plan.OwnerOf(s)
	if s.Spec.Git != nil {
		c.members.setServed(owner, true)
		if !c.node.Leader() {
			return standby("the leader syncs it")
		}
		return nil
	}
	where, found := c.findDir(s)
	claimed := c.members.claimDir(s.Ref(), owner, found)
	if !claimed {
		return nodeLacks(c.node, reasonPathNotFound, where)
	}
	c.members.setServed(owner, true)
	if other := c.members.syncedBy(s.Ref()); other != "" {
		return standby("node %s syncs it", other)
	}
	return nil
}

// findDir says where a directory Source has its files, and whether this node has that place.
func (c *sourceController) findDir(s *api.Source) (where string, found bool) {
	owner := plan.OwnerOf(s)
	switch {
	case s.Origin.Owner == plan.OwnerServe:
		return owner + " among what it serves", c.active.own[owner]
	case s.Spec.Path != "":
		return load.SourcePath(s), exists(load.SourcePath(s))
	case len(s.Spec.Skills) > 0:
		found = slices.ContainsFunc(s.Spec.Skills, func(dir string) bool { return exists(secret.Path(s.Origin.BaseDir, dir)) })
		return strings.Join(s.Spec.Skills, " or "), found
	}
	return s.Origin.BaseDir, exists(s.Origin.BaseDir)
}

// standBy keeps a node that does not sync a Source ready to take it over, and returns its reason.
func (c *sourceController) standBy(p *reconciler.Pass, s *api.Source, why error) error {
	if s.Spec.Git == nil {
		p.RequeueAfter(pathRecheck)
		return why
	}
	err := c.mirrors.checkSource(p, s.Name, "")
	switch {
	case err == nil:
		return why
	case reconciler.Undecided(err):
		return err
	}
	return standby("%v", err)
}

// syncerOf returns the Source's syncer, which is new if the Source has changed. It may not be running yet.
func (c *sourceController) syncerOf(s *api.Source) *syncer {
	version := fmt.Sprint(s.UID, s.Generation, s.Triggers, s.Origin.BaseDir, s.Origin.Transient, c.reloads.Load())
	c.mu.Lock()
	defer c.mu.Unlock()
	if current := c.syncers[s.Name]; current == nil || current.version != version {
		c.syncers[s.Name] = &syncer{Follower: c.newFollower(s), version: version}
	}
	return c.syncers[s.Name]
}

func (c *sourceController) newFollower(s *api.Source) source.Follower {
	ref := s.Ref()
	changed := func() { c.loop.Requeue(ref) }
	if s.Spec.Git != nil {
		return source.NewGit(c.store, s, c.node.CheckLeader, c.followers, c.log, changed)
	}
	follower := source.New(c.store, s, source.Guard(c.members.sourceFence(ref)), c.followers, changed)
	follower.Force = c.force && c.active.own[plan.OwnerOf(s)]
	if c.clock != nil {
		follower.Now = c.clock
	}
	return follower
}

func (c *sourceController) followers() (all []source.Follower) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, syncer := range c.syncers {
		all = append(all, syncer.Follower)
	}
	return all
}

func (c *sourceController) stopSyncer(name string) {
	c.tasks.Stop("source " + name)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.syncers, name)
}

func (c *sourceController) logProblems(syncer *syncer, s *api.Source, problems []string) {
	for _, problem := range problems {
		if !slices.Contains(syncer.logged, problem) {
			c.log.Warn("problem in a file", "resource", s.Ref().String(), "problem", problem)
		}
	}
	syncer.logged = problems
}

// removeCheckouts removes those of deleted git Sources. Their resources and runs can outlast them, so it keeps looking.
func (c *sourceController) removeCheckouts(ctx context.Context) {
	for ctx.Err() == nil {
		if err := source.Tidy(ctx, c.store, c.mirrors.forget); err != nil && ctx.Err() == nil {
			c.log.Warn("cannot remove the checkout of a deleted source", "error", err)
		}
		select {
		case <-c.stopped:
		case <-time.After(checkoutSweep):
		case <-ctx.Done():
		}
	}
}

func firstSyncPending(s *api.Source) error {
	message := "reading its files"
	if s.Spec.Git != nil {
		message = "fetching, for at most " + s.Spec.Git.Timeout.String()
	}
	return &reconciler.NotReady{Reason: "Syncing", Message: message, Starting: true}
}

func setSourceStatus(s *api.Source, state source.State) {
	problems := slices.Concat(state.Errors, state.Warnings)
	s.Status.Problems = problems[:min(len(problems), problemsShown)]
	s.Status.Resources = state.Resources
	s.Status.Commit = state.Commit
	s.Status.AttemptedCommit = cmp.Or(state.Attempted, s.Status.AttemptedCommit)
	if s.Spec.Git == nil {
		s.Status.AttemptedCommit = ""
	}
	if !state.LastChange.IsZero() {
		s.Status.LastChange = state.LastChange
	}
}

// syncFault says why the files are not applied as they are, or returns nil.
func syncFault(s *api.Source, state source.State) error {
	var refused, running string
	if state.Attempted != state.Commit {
		refused = "commit " + api.ShortCommit(state.Attempted) + " is not applied: "
	}
	if state.Commit != "" {
		running = "; commit " + api.ShortCommit(state.Commit) + " keeps running"
	}
	switch n := len(state.Errors); {
	case state.Err != nil:
		return reconciler.Waiting("SyncFailed", "%v", state.Err)
	case state.FetchErr != nil:
		return reconciler.Waiting("FetchFailed", "cannot fetch: %s%s", strings.TrimSuffix(state.FetchErr.Error(), "."), running)
	case n == 1:
		return reconciler.Waiting("InvalidFiles", "%s%s%s", refused, state.Errors[0], running)
	case n > 1:
		return reconciler.Waiting("InvalidFiles", "%s%s (and %d more; see leather describe %s)%s",
			refused, state.Errors[0], n-1, s.Ref(), running)
	case state.Empty:
		const format = "%sits files declare nothing, so its resources are kept; set allowEmpty, or run leather delete %s --prune"
		return reconciler.Waiting("Empty", format, refused, s.Ref())
	}
	return nil
}
