package controllers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"leather/api"
	"leather/internal/plan"
	"leather/internal/source"
	"leather/reconciler"
	"leather/store"
)

// problemsShown bounds the list in a Source's status.
const problemsShown = 50

// skillsSource is the Source of [Options.SkillDirs].
const skillsSource = "skill-dirs"

type sources struct {
	*System
	// named holds the owners that this process was started with. It does not change afterwards.
	named   map[string]bool
	reloads atomic.Int64

	mu     sync.Mutex
	byName map[string]*followed
}

type followed struct {
	*source.Syncer
	version string
	// logged holds the problems that are in the log already.
	logged []string
}

// Reconcile keeps a syncer on the source's files. A trigger starts a fresh one, which reads everything again.
func (c *sources) Reconcile(p *reconciler.Pass, s *api.Source) error {
	f := c.follow(s)
	c.syncers.Ensure("source "+s.Name, fmt.Sprintf("%p", f), f.Run)
	state := f.State()
	if !state.Synced {
		return &reconciler.NotReady{Reason: "Syncing", Message: "reading its files", Starting: true}
	}
	problems := slices.Concat(state.Errors, state.Warnings)
	c.logProblems(f, s, problems)
	s.Status.Resources, s.Status.Problems = state.Resources, problems[:min(len(problems), problemsShown)]
	if !state.LastChange.IsZero() {
		s.Status.LastChange = state.LastChange
	}
	if state.WatchErr != nil {
		p.Degrade("NotWatching", "edits are found only every %s: %v", s.Spec.Interval, state.WatchErr)
	}
	switch n := len(state.Errors); {
	case state.Err != nil:
		return reconciler.Waiting("SyncFailed", "%v", state.Err)
	case n == 1:
		return reconciler.Waiting("InvalidFiles", "%s", state.Errors[0])
	case n > 1:
		return reconciler.Waiting("InvalidFiles", "%s (and %d more; see leather describe %s)", state.Errors[0], n-1, s.Ref())
	case state.Empty:
		return reconciler.Waiting("Empty", "its files declare nothing, so its resources are kept; set allowEmpty, or run leather delete %s --prune", s.Ref())
	}
	return nil
}

// Stop leaves the source's resources as they are.
func (c *sources) Stop(name string) {
	c.syncers.Stop("source " + name)
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byName, name)
}

func (c *sources) follow(s *api.Source) *followed {
	version := fmt.Sprint(s.UID, s.Generation, s.Triggers, s.Origin.BaseDir, s.Origin.Transient, c.reloads.Load())
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.byName[s.Name]
	if f == nil || f.version != version {
		ref := s.Ref()
		f = &followed{Syncer: source.New(c.opts.Store, s, func() { c.loop.Requeue(ref) }), version: version}
		c.byName[s.Name] = f
	}
	return f
}

func (c *sources) logProblems(f *followed, s *api.Source, problems []string) {
	for _, problem := range problems {
		if !slices.Contains(f.logged, problem) {
			c.opts.Log.Warn("problem in a file", "resource", s.Ref().String(), "problem", problem)
		}
	}
	f.logged = problems
}

func (c *sources) names(owner string) bool { return owner == plan.OwnerServe || c.named[owner] }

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
		more = false
		for _, obj := range stored {
			if s := obj.(*api.Source); !synced[s.Name] && !api.IsSuspended(s) && !c.inactive(s) {
				synced[s.Name], more = true, true
				if err := c.follow(s).Sync(ctx).Err; err != nil {
					return err
				}
			}
		}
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
