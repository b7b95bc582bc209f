package controllers

import (
	"slices"
	"strings"

	"leather/api"
	"leather/internal/spec/plan"
	"leather/reconciler"
)

// activeSources knows which transient resources may run: those whose source a live node serves.
type activeSources struct {
	members *membership
	// own holds the owners that this process was started with. It is filled before the loop runs.
	own map[string]bool
}

func (a *activeSources) isInactive(obj api.Object) bool {
	origin := obj.Head().Origin
	if !origin.Transient || origin.Owner == plan.OwnerServe {
		return false
	}
	return !a.own[origin.Owner] && !a.members.isServed(origin.Owner)
}

// check says why a resource is stopped for lack of its source, or returns nil.
func (a *activeSources) check(obj api.Object) error {
	if !a.isInactive(obj) {
		return nil
	}
	owner := obj.Head().Origin.Owner
	hint := "serve it with -f, or apply it to keep it running"
	if strings.HasPrefix(owner, api.OwnerDirectories) || strings.HasPrefix(owner, api.OwnerSkills) {
		hint = "serve with the settings that loaded it, or delete it"
	}
	return reconciler.Waiting(api.ReasonSourceInactive, "this server does not name its source, %s; %s", owner, hint)
}

// filter returns a catalog without the resources whose source is inactive.
func (a *activeSources) filter(all api.Catalog) api.Catalog { return activeCatalog{all, a} }

type activeCatalog struct {
	all    api.Catalog
	active *activeSources
}

// Get implements [api.Catalog].
func (c activeCatalog) Get(ref api.Ref) api.Object {
	obj := c.all.Get(ref)
	if obj == nil || c.active.isInactive(obj) {
		return nil
	}
	return obj
}

// List implements [api.Catalog].
func (c activeCatalog) List(kind string) []api.Object {
	return slices.DeleteFunc(slices.Clone(c.all.List(kind)), c.active.isInactive)
}

// whyUnusable says why a resource that the pass has found missing, inactive or suspended cannot be used.
func whyUnusable(p *reconciler.Pass, ref api.Ref) error {
	if err := p.Need(ref); err != nil {
		return err
	}
	return reconciler.ErrUnsettled // it has changed between the two reads
}
