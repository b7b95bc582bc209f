package controllers

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"

	"leather/api"
	"leather/internal/spec/plan"
	"leather/store"
)

// start stores this process's own Sources in place of an earlier server's, and syncs once every Source that is its to sync.
func (c *sourceController) start(ctx context.Context, opts Options) error {
	own, err := c.newOwnSources(ctx, opts.Sources)
	if err != nil {
		return err
	}
	owners := slices.Clone(opts.Paths)
	for _, obj := range own {
		owners = append(owners, plan.OwnerOf(obj.(*api.Source)))
	}
	for _, owner := range owners {
		c.active.own[owner] = true
		c.members.setServed(owner, true)
	}
	if err := c.members.sync(ctx); err != nil {
		return err
	}
	if err := c.deleteLeftovers(ctx); err != nil {
		return err
	}
	if err := c.storeOwn(ctx, opts, own); err != nil {
		return err
	}
	// A Source can declare another, so this goes on until no new one turns up.
	synced := map[string]bool{}
	for {
		n, err := c.syncNew(ctx, synced)
		if n == 0 || err != nil {
			return err
		}
	}
}

// syncNew syncs the Sources that are not among synced, adds them, and returns how many they are.
func (c *sourceController) syncNew(ctx context.Context, synced map[string]bool) (int, error) {
	stored, err := c.store.Read(ctx).Resources(api.KindSource)
	if err != nil {
		return 0, err
	}
	// Each has its syncer before any syncs, so that a resource which has moved between two is not pruned.
	var syncers []*syncer
	for _, obj := range stored {
		s := obj.(*api.Source)
		if synced[s.Name] || c.active.isInactive(s) {
			continue
		}
		if err := c.checkPlacement(s); err != nil || api.IsSuspended(s) {
			continue
		}
		synced[s.Name] = true
		syncers = append(syncers, c.syncerOf(s))
	}
	if err := c.members.sync(ctx); err != nil {
		return 0, err
	}
	for _, syncer := range syncers {
		if err := syncer.Sync(ctx).Err; err != nil {
			return 0, err
		}
	}
	return len(syncers), nil
}

// newOwnSources makes the Sources of [Options.Sources].
func (c *sourceController) newOwnSources(ctx context.Context, specs map[string]api.SourceSpec) ([]api.Object, error) {
	var own []api.Object
	for _, wanted := range slices.Sorted(maps.Keys(specs)) {
		name, err := c.chooseName(ctx, wanted, specs[wanted])
		if err != nil {
			return nil, err
		}
		s := &api.Source{Header: api.NewHeader(api.KindSource, name), Spec: specs[wanted]}
		api.Default(s)
		s.Origin = api.Origin{Owner: plan.OwnerServe, BaseDir: c.workDir}
		own = append(own, s)
	}
	return own, nil
}

// chooseName leaves the wanted name to the first node to use it, and to those with the same
// directories. Any other gets a suffix, so that neither prunes what the other brought.
func (c *sourceController) chooseName(ctx context.Context, wanted string, spec api.SourceSpec) (string, error) {
	if !c.node.Shared() {
		return wanted, nil
	}
	host, _ := os.Hostname()         // the state directory alone will do
	encoded, _ := json.Marshal(spec) // a spec always encodes
	sum := sha256.Sum256(append(encoded, c.workDir...))
	user := store.SourceUser{Machine: host + ":" + c.store.Dir(), Places: fmt.Sprintf("%.3x", sum)}
	reserved, err := c.store.ReserveSourceName(ctx, wanted, user)
	if !reserved {
		return wanted + "-" + user.Places, err
	}
	return wanted, err
}

// storeOwn stores the given Sources, and one for each path that has none.
func (c *sourceController) storeOwn(ctx context.Context, opts Options, own []api.Object) error {
	var steps []store.EditFunc
	for _, path := range opts.Paths {
		steps = append(steps, func(r store.Reader) (store.Edit, error) {
			s, err := plan.SourceFor(r, path)
			if err != nil {
				return store.Edit{}, err
			}
			values := opts.Values[path]
			switch {
			case s.UID == "":
			case maps.Equal(s.Spec.Values, values), s.Origin.Owner != plan.OwnerServe && len(values) == 0:
				return store.Edit{}, nil
			case s.Origin.Owner != plan.OwnerServe:
				return store.Edit{}, fmt.Errorf("%s already follows %s, with other values; change them there, or delete it", s.Ref(), path)
			default:
				s.Generation++
			}
			s.Spec.Values = values
			s.Origin = api.Origin{Owner: plan.OwnerServe, Transient: true, BaseDir: c.workDir}
			return store.Edit{Put: []api.Object{s}}, nil
		})
	}
	steps = append(steps, func(r store.Reader) (store.Edit, error) {
		return plan.Edit(r, plan.Request{Owner: plan.OwnerServe, Transient: true, Subset: true, Objects: own})
	})
	return c.store.EditResources(ctx, steps...)
}

// deleteLeftovers deletes the Sources that an earlier server made for itself and that this one does not serve.
// A suspended one stays if another node may come back to it.
func (c *sourceController) deleteLeftovers(ctx context.Context) error {
	return c.deleteUnserved(ctx, func(s *api.Source) bool {
		return c.active.own[plan.OwnerOf(s)] || s.Suspended && c.node.Shared()
	})
}

// deleteOwn deletes the Sources that this server made for itself. A suspended one stays, so that it stays suspended.
func (c *sourceController) deleteOwn(ctx context.Context) error {
	return c.deleteUnserved(ctx, func(s *api.Source) bool { return s.Suspended })
}

// deleteUnserved deletes the Sources that servers have made for themselves, but for those that are
// to be kept and those that another live node serves. Their resources stay, as SourceInactive.
func (c *sourceController) deleteUnserved(ctx context.Context, keep func(*api.Source) bool) error {
	return c.store.EditResources(ctx, func(r store.Reader) (edit store.Edit, err error) {
		peers, err := readPeers(r, c.node)
		if err != nil {
			return edit, err
		}
		owned, err := r.Owned(plan.OwnerServe)
		if err != nil {
			return edit, err
		}
		for _, obj := range owned {
			s, ok := obj.(*api.Source)
			if ok && !keep(s) && !peers.servedElsewhere(plan.OwnerOf(s)) {
				edit.Delete = append(edit.Delete, s.Ref())
			}
		}
		return edit, nil
	})
}
