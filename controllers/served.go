package controllers

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/spec/plan"
	"leather/store"
)

// skillsSource is the Source of [Options.SkillDirs].
const skillsSource = "skill-dirs"

// names reports whether a live node names an owner, or follows its Source.
func (c *sources) names(owner string) bool {
	return owner == plan.OwnerServe || c.named[owner] || c.cluster.names(owner)
}

func (c *sources) inactive(obj api.Object) bool {
	origin := obj.Head().Origin
	return origin.Transient && !c.names(origin.Owner)
}

// turn says why this node does not sync a Source: a repository is the leader's, and a directory that of the oldest node which has it.
func (c *sources) turn(s *api.Source) error {
	owner := plan.OwnerOf(s)
	if s.Spec.Git != nil {
		if c.cluster.name(owner, true); !c.opts.Node.Leader() {
			return standby("the leader syncs it")
		}
		return nil
	}
	where, has := owner, c.named[owner]
	switch {
	case s.Origin.Owner == plan.OwnerServe:
		where += " among what it serves"
	case s.Spec.Path != "":
		has = exists(owner)
	case len(s.Spec.Skills) > 0:
		where = strings.Join(s.Spec.Skills, " or ")
		has = slices.ContainsFunc(s.Spec.Skills, func(dir string) bool { return exists(secret.Path(s.Origin.BaseDir, dir)) })
	default:
		where, has = s.Origin.BaseDir, exists(s.Origin.BaseDir)
	}
	if !c.cluster.hold(s.Ref(), owner, has) {
		return c.standAside(reasonNotHere, where)
	}
	c.cluster.name(owner, true)
	if keeper := c.cluster.keeper(s.Ref()); keeper != "" {
		return standby("node %s syncs it", keeper)
	}
	return nil
}

// prime stores this process's own Sources in place of an earlier server's, and syncs once every Source that is its to sync.
func (c *sources) prime(ctx context.Context) error {
	if err := c.opts.Store.Update(ctx, c.nameOwn); err != nil {
		return err
	}
	for _, path := range c.opts.Paths {
		c.named[path] = true
	}
	for _, obj := range c.own {
		c.named[plan.OwnerOf(obj.(*api.Source))] = true
	}
	for owner := range c.named {
		c.cluster.name(owner, true)
	}
	if err := c.cluster.exchange(ctx); err != nil {
		return err
	}
	if err := c.retire(ctx, c.named); err != nil {
		return err
	}
	if err := c.declare(ctx); err != nil {
		return err
	}
	// A Source can declare another.
	for synced := map[string]bool{}; ; {
		if n, err := c.syncFresh(ctx, synced); n == 0 || err != nil {
			return err
		}
	}
}

// syncFresh syncs the Sources that are not among synced, adds them, and returns how many they are.
func (c *sources) syncFresh(ctx context.Context, synced map[string]bool) (int, error) {
	stored, err := c.opts.Store.Read(ctx).Resources(api.KindSource)
	if err != nil {
		return 0, err
	}
	// All are followed before any syncs, so that a resource which has moved between two is not pruned.
	var fresh []*followed
	for _, obj := range stored {
		if s := obj.(*api.Source); !synced[s.Name] && !c.inactive(s) && c.turn(s) == nil && !api.IsSuspended(s) {
			synced[s.Name], fresh = true, append(fresh, c.follow(s))
		}
	}
	if err := c.cluster.exchange(ctx); err != nil {
		return 0, err
	}
	for _, f := range fresh {
		if err := f.Sync(ctx).Err; err != nil {
			return 0, err
		}
	}
	return len(fresh), nil
}

// nameOwn makes the Sources of the settings.
func (c *sources) nameOwn(tx *store.Tx) (err error) {
	c.own = nil
	add := func(name string, spec api.SourceSpec) {
		name, failed := c.ownName(tx, name, spec)
		s := &api.Source{Header: api.NewHeader(api.KindSource, name), Spec: spec}
		api.Default(s)
		s.Origin = api.Origin{Owner: plan.OwnerServe, BaseDir: c.opts.Settings.WorkDir}
		c.own, err = append(c.own, s), errors.Join(err, failed)
	}
	if c.opts.Classic {
		add(api.OwnerDirectories, api.SourceSpec{Directories: new(c.opts.Settings.Classic())})
	}
	if len(c.opts.SkillDirs) > 0 {
		add(skillsSource, api.SourceSpec{Skills: c.opts.SkillDirs, AllowEmpty: true})
	}
	return err
}

// ownName leaves a plain name to the first node to use it, and to those with the same
// directories. Any other gets a suffix, so that neither prunes what the other brought.
func (c *sources) ownName(tx *store.Tx, name string, spec api.SourceSpec) (string, error) {
	if !c.cluster.shared {
		return name, nil
	}
	type user struct{ Machine, Places string }
	host, _ := os.Hostname()        // the state directory alone will do
	places, _ := json.Marshal(spec) // a spec always encodes
	sum := sha256.Sum256(append(places, c.opts.Settings.WorkDir...))
	me := user{host + ":" + c.opts.Store.Dir(), fmt.Sprintf("%.3x", sum)}
	first, key := me, "first user of source/"+name
	if _, err := tx.Mark(key, &first); err != nil || first.Machine != me.Machine && first.Places != me.Places {
		return name + "-" + me.Places, err
	}
	return name, tx.SetMark(key, user{first.Machine, me.Places})
}

// declare stores a Source for each served path that has none, and the Sources of the settings.
func (c *sources) declare(ctx context.Context) error {
	var steps []store.EditFunc
	for _, path := range c.opts.Paths {
		steps = append(steps, func(r store.Reader) (store.Edit, error) {
			s, err := plan.SourceFor(r, path)
			if err != nil || s.UID != "" {
				return store.Edit{}, err
			}
			s.Origin = api.Origin{Owner: plan.OwnerServe, Transient: true, BaseDir: c.opts.Settings.WorkDir}
			return store.Edit{Put: []api.Object{s}}, nil
		})
	}
	steps = append(steps, func(r store.Reader) (store.Edit, error) {
		return plan.Edit(r, plan.Request{Owner: plan.OwnerServe, Transient: true, Subset: true, Objects: c.own})
	})
	return c.opts.Store.EditResources(ctx, steps...)
}

// retire deletes the Sources that a server made for itself, but for those of the given owners and those that
// another live node names. Their resources stay, as SourceInactive. A suspended one stays too, to stay suspended.
func (c *sources) retire(ctx context.Context, keep map[string]bool) error {
	return c.opts.Store.Update(ctx, func(tx *store.Tx) error {
		nodes, err := c.cluster.read(tx.Reader)
		if err != nil {
			return err
		}
		owned, err := tx.Owned(plan.OwnerServe)
		for _, obj := range owned {
			s, ok := obj.(*api.Source)
			if ok && !keep[plan.OwnerOf(s)] && !nodes.othersName(plan.OwnerOf(s)) && (keep != nil && !c.cluster.shared || !s.Suspended) {
				err = errors.Join(err, tx.DeleteResource(s.Ref()))
			}
		}
		return err
	})
}

// usable is a catalog without the resources whose source is inactive.
type usable struct {
	api.Catalog
	sources *sources
}

// Get implements [api.Catalog].
func (u usable) Get(ref api.Ref) api.Object {
	if obj := u.Catalog.Get(ref); obj != nil && !u.sources.inactive(obj) {
		return obj
	}
	return nil
}

// List implements [api.Catalog].
func (u usable) List(kind string) []api.Object {
	return slices.DeleteFunc(slices.Clone(u.Catalog.List(kind)), u.sources.inactive)
}
