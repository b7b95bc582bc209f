package controllers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"leather/api"
	"leather/internal/spec/plan"
	"leather/internal/spec/source"
	"leather/reconciler"
)

// problemsShown bounds the list in a Source's status.
const problemsShown = 50

const tidyEvery = 10 * time.Minute

type sources struct {
	*System
	// named holds the owners that this process was started with. It does not change afterwards.
	named map[string]bool
	// own are the Sources of the classic settings and of the skill directories.
	own     []api.Object
	reloads atomic.Int64
	// stopped tells tidy that a Source may be gone.
	stopped chan struct{}

	mu     sync.Mutex
	byName map[string]*followed
}

type followed struct {
	source.Follower
	version string
	// logged holds the problems that are in the log already.
	logged []string
}

// Reconcile keeps a syncer on the source's files. A trigger starts a fresh one, which reads everything again.
func (c *sources) Reconcile(p *reconciler.Pass, s *api.Source) error {
	if err := c.turn(s); err != nil {
		c.unfollow(s.Name)
		if s.Spec.Git == nil {
			p.Again(pathRecheck)
		} else if err := c.mirrors.of(p, s.Name, ""); reconciler.Undecided(err) {
			return err
		} else if err != nil {
			return standby("%v", err)
		}
		return err
	}
	f := c.follow(s)
	c.syncers.Ensure("source "+s.Name, fmt.Sprintf("%p", f), f.Run)
	state := f.State()
	if !state.Synced && s.Spec.Git != nil {
		return &reconciler.NotReady{Reason: "Syncing", Message: "fetching, for at most " + s.Spec.Git.Timeout.String(), Starting: true}
	} else if !state.Synced {
		return &reconciler.NotReady{Reason: "Syncing", Message: "reading its files", Starting: true}
	}
	problems := slices.Concat(state.Errors, state.Warnings)
	c.logProblems(f, s, problems)
	s.Status.Resources, s.Status.Problems = state.Resources, problems[:min(len(problems), problemsShown)]
	s.Status.Commit, s.Status.AttemptedCommit = state.Commit, cmp.Or(state.Attempted, s.Status.AttemptedCommit)
	if s.Spec.Git == nil {
		s.Status.AttemptedCommit = ""
	}
	if !state.LastChange.IsZero() {
		s.Status.LastChange = state.LastChange
	}
	if state.WatchErr != nil {
		p.Degrade("NotWatching", "edits are found only every %s: %v", s.Spec.Interval, state.WatchErr)
	}
	return whyUnsynced(s, state)
}

func whyUnsynced(s *api.Source, state source.State) error {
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
		return reconciler.Waiting("InvalidFiles", "%s%s (and %d more; see leather describe %s)%s", refused, state.Errors[0], n-1, s.Ref(), running)
	case state.Empty:
		return reconciler.Waiting("Empty", "%sits files declare nothing, so its resources are kept; set allowEmpty, or run leather delete %s --prune", refused, s.Ref())
	}
	return nil
}

func (c *sources) unfollow(name string) {
	c.syncers.Stop("source " + name)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byName, name)
}

// Stop leaves the source's resources as they are.
func (c *sources) Stop(name string) {
	c.unfollow(name)
	if s := api.Lookup[*api.Source](c.Catalog(), api.KindSource, name); s != nil && c.cluster.shared && c.inactive(s) {
		c.cluster.name(plan.OwnerOf(s), false)
	}
	select {
	case c.stopped <- struct{}{}:
	default:
	}
}

// tidy removes the checkouts of deleted git Sources. Their resources and runs can outlast them, so it keeps looking.
func (c *sources) tidy(ctx context.Context) {
	for ctx.Err() == nil {
		if err := source.Tidy(ctx, c.opts.Store, c.mirrors.forget); err != nil && ctx.Err() == nil {
			c.opts.Log.Warn("cannot remove the checkout of a deleted source", "error", err)
		}
		select {
		case <-c.stopped:
		case <-time.After(tidyEvery):
		case <-ctx.Done():
		}
	}
}

func (c *sources) follow(s *api.Source) *followed {
	version := fmt.Sprint(s.UID, s.Generation, s.Triggers, s.Origin.BaseDir, s.Origin.Transient, c.reloads.Load())
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.byName[s.Name]
	if f == nil || f.version != version {
		ref := s.Ref()
		changed := func() { c.loop.Requeue(ref) }
		if f = (&followed{version: version}); s.Spec.Git != nil {
			f.Follower = source.NewGit(c.opts.Store, s, c.opts.Node.Leads, c.followers, c.opts.Log, changed)
		} else {
			syncer := source.New(c.opts.Store, s, source.Guard(c.cluster.asKeeper(ref)), c.followers, changed)
			syncer.Force = c.opts.Force && c.named[plan.OwnerOf(s)]
			if f.Follower = syncer; c.opts.sourceClock != nil {
				syncer.Now = c.opts.sourceClock
			}
		}
		c.byName[s.Name] = f
	}
	return f
}

func (c *sources) followers() (all []source.Follower) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.byName {
		all = append(all, f.Follower)
	}
	return all
}

func (c *sources) logProblems(f *followed, s *api.Source, problems []string) {
	for _, problem := range problems {
		if !slices.Contains(f.logged, problem) {
			c.opts.Log.Warn("problem in a file", "resource", s.Ref().String(), "problem", problem)
		}
	}
	f.logged = problems
}
