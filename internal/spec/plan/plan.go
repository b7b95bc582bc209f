// Package plan compares the resources that a source declares with those that
// are stored, and makes them equal: ownership, generations and pruning.
package plan

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/spec/load"
	"leather/store"
)

// Request is what one source declares now.
type Request struct {
	// Owner is the source's identity: see [api.Origin].
	Owner string
	// Objects are valid and defaulted, and say which file they came from.
	Objects []api.Object
	// Transient sources are named only by the running server.
	Transient bool
	// Partial lets what can land do so, as in a watched directory. Otherwise a conflict or a refused prune fails the whole.
	Partial bool
	// Starting is set as a server starts on the source. If the source is new to the store, or takes
	// the place of other settings' directories, a clash with another workspace then fails the whole.
	Starting bool
	// Subset says that Objects are only those that changed, so the source's others are left alone.
	Subset bool
	// Broken maps each unreadable file or directory to its fault. What it declared keeps its last good spec.
	Broken map[string]string
	// Held maps resources that keep their last good spec to the reason.
	Held map[api.Ref]string
	// Gated maps those of Objects whose spec may not change now to the reason. An Agent among them is not created either.
	Gated map[api.Ref]string
	// PassedOver are packs that nothing reads. What one declared before it became a pack keeps its last good spec.
	PassedOver []string
	// Commit is where a git Source read Objects.
	Commit string
	// Others holds what other Sources declare now, by owner, as far as that is known. A resource
	// that one of them declares is left for it and not pruned, and one that its owner has let go may be taken.
	Others map[string]api.Set
	// Together are the owners that are applied along with this one, and so of its workspace.
	Together []string
	// Files are those in the settings' directories, or nil for another source or if they are not all known.
	Files []string

	Prune      bool
	AllowEmpty bool
	// Force takes resources that a watched source or another workspace still declares.
	Force bool
}

// Verb is what happens to one resource.
type Verb string

// The verbs, as apply prints them.
const (
	Created    Verb = "created"
	Configured Verb = "configured"
	Unchanged  Verb = "unchanged"
	Pruned     Verb = "pruned"
)

// Change is what happens to one resource. Before is nil when it is created, and After when it is pruned.
type Change struct {
	Ref           api.Ref
	Verb          Verb
	Before, After api.Object
	// write is also set when only the origin differs.
	write bool
}

// Plan is what it takes to make the store equal to a request.
type Plan struct {
	Changes []Change
	// Conflicts are the resources that a Partial request may not take, each with the reason.
	Conflicts []string
	// Shadowed are the skills of skill directories that another source has too, each with the reason.
	Shadowed []string
	// Empty is set when a Partial request would have pruned everything that it owns.
	Empty bool
	owner string
	// moved are resources that only get another owner, as their Source does.
	moved []api.Object
}

// Refusal means that the request cannot land as it is. It says what to do.
type Refusal struct{ Message string }

// Error implements error.
func (e *Refusal) Error() string { return e.Message }

// Make plans a request. To store the plan, call it in a step of [store.Store.EditResources] and return [Plan.Edit].
func Make(r store.Reader, req Request) (*Plan, error) {
	var owned []api.Object
	if !req.Subset {
		var err error
		owned, err = r.Owned(req.Owner)
		if err != nil {
			return nil, err
		}
	}
	p := &planner{Request: req, read: r, aside: api.Set{}, plan: Plan{owner: req.Owner}}
	owned, err := p.setAside(owned)
	if err != nil {
		return nil, err
	}
	p.undeclared = api.NewSet(owned...)
	for _, obj := range req.Objects {
		if err := p.declare(obj); err != nil {
			return nil, err
		}
	}
	p.pruneUndeclared(owned)
	if err := p.followSources(); err != nil {
		return nil, err
	}
	switch {
	case p.clashed && (!req.Partial || req.Starting && (len(owned) == 0 || len(p.aside) > 0)):
		return nil, &Refusal{strings.Join(p.plan.Conflicts, "\n")}
	case req.Partial:
	case len(p.plan.Conflicts) > 0:
		return nil, &Refusal{strings.Join(p.plan.Conflicts, "\n") + "\nremove it there first, or take it with --force"}
	case p.plan.Empty:
		return nil, &Refusal{
			fmt.Sprintf("%s declares nothing, so all its %d resources would be pruned; pass --allow-empty if that is meant",
				req.Owner, len(owned)),
		}
	}
	return &p.plan, nil
}

// Writes reports whether applying the plan stores anything.
func (p *Plan) Writes() bool {
	return slices.ContainsFunc(p.Changes, func(c Change) bool { return c.write })
}

// Edit returns what the store has to write, with an event for each real change.
func (p *Plan) Edit() store.Edit {
	edit := store.Edit{Put: slices.Clone(p.moved)}
	for _, c := range p.Changes {
		switch {
		case c.Verb == Pruned:
			edit.Delete = append(edit.Delete, c.Ref)
			edit.AddEvent(c.Ref, "Pruned", c.Before.Head().Origin.Owner+" "+undeclared)
		case c.Verb == Configured:
			edit.Put = append(edit.Put, c.After)
			edit.AddEvent(c.Ref, "Configured", fmt.Sprintf("generation %d, from %s", c.After.Head().Generation, place(c.After)))
		case c.write:
			edit.Put = append(edit.Put, c.After)
		}
	}
	if isLocal(p.owner) {
		edit.UsedBy = p.owner
	}
	return edit
}

// Edit plans a request, and returns what the store has to write for it.
func Edit(r store.Reader, req Request) (store.Edit, error) {
	p, err := Make(r, req)
	if err != nil {
		return store.Edit{}, err
	}
	return p.Edit(), nil
}

type planner struct {
	Request
	read store.Reader
	// undeclared starts as all that the source owns.
	undeclared api.Set
	sources    []api.Object
	// aside holds what has been set aside, as it will be stored, and consumers what takes items, by queue.
	aside     api.Set
	consumers map[api.Input][]api.Object
	loader    load.Loader
	// clashed is set if a conflict is with another workspace.
	clashed bool
	plan    Plan
}

func (p *planner) declare(wanted api.Object) error {
	ref := wanted.Ref()
	stored := p.undeclared[ref]
	if p.waitsForGate(wanted, stored) {
		return nil
	}
	delete(p.undeclared, ref)
	if stored == nil {
		stored = p.aside[ref]
	}
	if stored == nil {
		var err error
		stored, err = p.read.Resource(ref)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	if stored != nil && stored.Head().Origin.Owner != p.Owner {
		if may, err := p.mayTake(wanted, stored); err != nil || !may {
			return err
		}
	}
	if may, err := p.mayConsume(wanted, stored); err != nil || !may {
		return err
	}
	p.plan.Changes = append(p.plan.Changes, p.change(wanted, stored))
	return nil
}

// waitsForGate reports whether a broken gate keeps a resource as it is stored. stored may be nil.
func (p *planner) waitsForGate(wanted, stored api.Object) bool {
	if p.Gated[wanted.Ref()] == "" {
		return false
	}
	if stored == nil {
		return wanted.Ref().Kind == api.KindAgent
	}
	return !sameJSON(wanted.SpecValue(), stored.SpecValue())
}

func (p *planner) change(wanted, stored api.Object) Change {
	after := wanted.Copy()
	head, declared := after.Head(), wanted.Head()
	head.Metadata = api.Metadata{Name: declared.Name, Generation: 1}
	origin := declared.Origin
	origin.Owner, origin.Transient, origin.TakenFrom, origin.SyncError = p.Owner, p.Transient, "", ""
	origin.Commit = p.Commit
	c := Change{Ref: wanted.Ref(), Verb: Created, Before: stored, After: after, write: true}
	if stored != nil {
		was := stored.Head()
		head.Metadata = was.Metadata
		// What was applied for good stays so when a server also names its directory.
		origin.Transient = p.Transient && (was.Origin.Transient || was.Origin.Owner != p.Owner)
		if was.Origin.Owner == p.Owner {
			origin.TakenFrom = was.Origin.TakenFrom
		} else if p.declaringSource(stored) != nil {
			origin.TakenFrom = was.Origin.Owner
		}
		c.Verb = Unchanged
		c.write = !sameJSON(origin, was.Origin)
		specChanged := !sameJSON(wanted.SpecValue(), stored.SpecValue())
		if specChanged {
			head.Generation++
		}
		if specChanged || !maps.Equal(declared.Labels, was.Labels) || !maps.Equal(declared.Annotations, was.Annotations) {
			c.Verb, c.write = Configured, true
		}
	}
	head.Labels, head.Annotations, head.Origin = declared.Labels, declared.Annotations, origin
	return c
}

// pruneUndeclared holds or prunes what the source owns and does not declare now.
func (p *planner) pruneUndeclared(owned []api.Object) {
	prune := p.Prune && len(p.Broken) == 0
	lost := func(stored api.Object) bool { return p.nextOwner(stored) == "" }
	if prune && len(p.Objects) == 0 && len(p.Held) == 0 && slices.ContainsFunc(owned, lost) && !p.AllowEmpty {
		p.plan.Empty, prune = true, false
	}
	for _, stored := range owned {
		ref := stored.Ref()
		if p.undeclared[ref] == nil {
			continue
		}
		fault := p.fault(stored)
		if next := p.nextOwner(stored); fault == "" && prune && next != "" {
			fault = fmt.Sprintf("%s %s, %s %s", place(stored), undeclared, movingTo, next)
		}
		switch {
		case fault == "" && prune:
			p.plan.Changes = append(p.plan.Changes, Change{Ref: ref, Verb: Pruned, Before: stored, write: true})
		case p.Partial:
			if fault == "" {
				fault = p.whyKept(stored)
			}
			if fault != stored.Head().Origin.SyncError {
				after := stored.Copy()
				after.Head().Origin.SyncError = fault
				p.plan.Changes = append(p.plan.Changes, Change{Ref: ref, Verb: Unchanged, Before: stored, After: after, write: true})
			}
		}
	}
}

// fault says why the file of a stored resource cannot be trusted now, or "".
func (p *planner) fault(stored api.Object) string {
	if reason := cmp.Or(p.Held[stored.Ref()], p.Gated[stored.Ref()]); reason != "" {
		return reason
	}
	origin := stored.Head().Origin
	for _, pack := range p.PassedOver {
		if origin.Via == "" && within(origin.File, pack) {
			return pack + " has become a pack; name it in a Source, or remove its resources with leather delete"
		}
	}
	for path := origin.File; ; path = filepath.Dir(path) {
		if fault, broken := p.Broken[path]; broken {
			return fault
		}
		if path == filepath.Dir(path) {
			return ""
		}
	}
}

func (p *planner) whyKept(stored api.Object) string {
	why := "its source does not prune; remove it with leather delete"
	switch {
	case p.plan.Empty:
		why = "its source declares nothing at all, and allowEmpty is not set"
	case p.Prune:
		why = "nothing is pruned while " + slices.Min(slices.Collect(maps.Keys(p.Broken))) + " is broken"
	}
	return fmt.Sprintf("%s %s, but %s", place(stored), undeclared, why)
}

// undeclared is part of the sync error of a resource that its source has let go.
const undeclared = "no longer declares it"

// movingTo follows it while another source is yet to take the resource.
const movingTo = "and it is moving to"

func place(obj api.Object) string {
	switch o := obj.Head().Origin; {
	case o.File == "":
		return o.Owner
	case o.Line == 0:
		return o.File
	default:
		return fmt.Sprintf("%s:%d", o.File, o.Line)
	}
}

func sameJSON(a, b any) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}
