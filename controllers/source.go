package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"leather/api"
	"leather/internal/plan"
	"leather/internal/source"
	"leather/reconciler"
	"leather/store"
)

// problemsShown bounds the list in a Source's status.
const problemsShown = 50

const tidyEvery = 10 * time.Minute

// skillsSource is the Source of [Options.SkillDirs].
const skillsSource = "skill-dirs"

type sources struct {
	*System
	// named holds the owners that this process was started with. It does not change afterwards.
	named map[string]bool
	// reached holds the owners of the Sources that have been active in this process, such as one in a served directory.
	reached sync.Map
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

// Stop leaves the source's resources as they are.
func (c *sources) Stop(name string) {
	c.syncers.Stop("source " + name)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byName, name)
	select {
	case c.stopped <- struct{}{}:
	default:
	}
}

// tidy removes the checkouts of deleted git Sources. Their resources and runs can outlast them, so it keeps looking.
func (c *sources) tidy(ctx context.Context) {
	for ctx.Err() == nil {
		if err := source.Tidy(ctx, c.opts.Store); err != nil && ctx.Err() == nil {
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
		c.reached.Store(plan.OwnerOf(s), true)
		ref := s.Ref()
		changed := func() { c.loop.Requeue(ref) }
		if f = (&followed{version: version}); s.Spec.Git != nil {
			f.Follower = source.NewGit(c.opts.Store, s, c.followers, c.opts.Log, changed)
		} else {
			f.Follower = source.New(c.opts.Store, s, c.followers, changed)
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

func (c *sources) names(owner string) bool {
	_, reached := c.reached.Load(owner)
	return owner == plan.OwnerServe || c.named[owner] || reached
}

func (c *sources) inactive(obj api.Object) bool {
	origin := obj.Head().Origin
	return origin.Transient && !c.names(origin.Owner)
}

// prime stores this process's own Sources in place of an earlier server's, and syncs every Source once.
func (c *sources) prime(ctx context.Context) error {
	for _, path := range c.opts.Paths {
		c.named[path] = true
	}
	c.named[api.OwnerClassic] = c.opts.Classic
	c.named[plan.SkillsOwner(skillsSource)] = len(c.opts.SkillDirs) > 0
	if err := c.retire(ctx, c.named); err != nil {
		return err
	}
	if err := c.opts.Store.Update(ctx, c.declare); err != nil {
		return err
	}
	// A Source can declare another.
	for synced, more := map[string]bool{}, true; more; {
		stored, err := c.opts.Store.Read(ctx).Resources(api.KindSource)
		if err != nil {
			return err
		}
		// All are followed before any syncs, so that a resource which has moved between two is not pruned.
		var fresh []*followed
		for _, obj := range stored {
			switch s := obj.(*api.Source); {
			case synced[s.Name] || c.inactive(s):
			case api.IsSuspended(s):
				c.reached.Store(plan.OwnerOf(s), true)
			default:
				synced[s.Name], fresh = true, append(fresh, c.follow(s))
			}
		}
		for _, f := range fresh {
			if err := f.Sync(ctx).Err; err != nil {
				return err
			}
		}
		more = len(fresh) > 0
	}
	return nil
}

func (c *sources) declare(tx *store.Tx) error {
	origin := api.Origin{Owner: plan.OwnerServe, Transient: true, BaseDir: c.opts.Settings.WorkDir}
	for _, path := range c.opts.Paths {
		s, err := plan.SourceFor(tx.Reader, path)
		if err == nil && s.UID == "" {
			s.Origin = origin
			err = tx.PutResource(s)
		}
		if err != nil {
			return err
		}
	}
	var own []api.Object
	add := func(name string, spec api.SourceSpec) {
		s := &api.Source{Header: api.NewHeader(api.KindSource, name), Spec: spec}
		api.Default(s)
		s.Origin.BaseDir, own = origin.BaseDir, append(own, s)
	}
	if c.opts.Classic {
		add(api.OwnerClassic, api.SourceSpec{Classic: new(c.opts.Settings.Classic())})
	}
	if len(c.opts.SkillDirs) > 0 {
		add(skillsSource, api.SourceSpec{Skills: c.opts.SkillDirs, AllowEmpty: true})
	}
	p, err := plan.Make(tx.Reader, plan.Request{Owner: plan.OwnerServe, Transient: true, Subset: true, Objects: own})
	if err != nil {
		return err
	}
	return p.Apply(tx)
}

// retire deletes the Sources that a server made for itself, but for those of
// the given owners. Their resources stay, as SourceInactive. A suspended one stays too, to stay suspended.
func (c *sources) retire(ctx context.Context, keep map[string]bool) error {
	return c.opts.Store.Update(ctx, func(tx *store.Tx) error {
		owned, err := tx.Owned(plan.OwnerServe)
		for _, obj := range owned {
			if s, ok := obj.(*api.Source); ok && !keep[plan.OwnerOf(s)] && (keep != nil || !s.Suspended) {
				err = errors.Join(err, tx.DeleteResource(s.Ref()))
			}
		}
		return err
	})
}
