package reconciler

import (
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"leather/api"
	"leather/store"
)

// cache holds every resource and who depends on it. Its objects never change:
// a new spec or status replaces the object.
type cache struct {
	mu    sync.RWMutex
	kinds map[string]map[string]*entry
	// sorted holds the result of List until an object of the kind is replaced.
	sorted map[string][]api.Object
	// dependants is keyed by what is read. A Ref with no name stands for the whole kind.
	dependants map[api.Ref]map[api.Ref]bool
	reads      map[api.Ref]map[api.Ref]bool
	// about is keyed by the subject: see [Pass.About].
	about map[api.Ref]map[api.Ref]bool
	// commits rises whenever a spec or metadata changes.
	commits atomic.Int64
}

type entry struct {
	obj api.Object
	// current is set once this process has reconciled the object's spec and metadata.
	current bool
	// announced is the state that dependants were last told of.
	announced visibleState
	// edits counts the changes to its spec and metadata.
	edits int
}

// visibleState is all that a dependant can tell about a resource, counters aside.
type visibleState struct {
	edits                         int
	status, reason, message, note string
}

func newCache() cache {
	return cache{
		kinds:      map[string]map[string]*entry{},
		sorted:     map[string][]api.Object{},
		dependants: map[api.Ref]map[api.Ref]bool{},
		reads:      map[api.Ref]map[api.Ref]bool{},
		about:      map[api.Ref]map[api.Ref]bool{},
	}
}

func (c *cache) lookup(ref api.Ref) entry {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if e := c.kinds[ref.Kind][ref.Name]; e != nil {
		return *e
	}
	return entry{}
}

// Get implements [api.Catalog].
func (c *cache) Get(ref api.Ref) api.Object { return c.lookup(ref).obj }

// List implements [api.Catalog].
func (c *cache) List(kind string) []api.Object {
	c.mu.Lock()
	defer c.mu.Unlock()
	if objects, ok := c.sorted[kind]; ok {
		return objects
	}
	entries := c.kinds[kind]
	objects := make([]api.Object, 0, len(entries))
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		objects = append(objects, entries[name].obj)
	}
	c.sorted[kind] = objects
	return objects
}

func (c *cache) refs() []api.Ref {
	c.mu.RLock()
	defer c.mu.RUnlock()
	var refs []api.Ref
	for kind, entries := range c.kinds {
		for name := range entries {
			refs = append(refs, api.Ref{Kind: kind, Name: name})
		}
	}
	return refs
}

// apply takes in changes from the store, and returns the resources whose spec or metadata differ.
func (c *cache) apply(changes []store.Change) (changed []api.Ref) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, change := range changes {
		obj, ref := change.Object, change.Object.Ref()
		e := c.kinds[ref.Kind][ref.Name]
		obj.Head().ResourceVersion = 0 // it rises with our own status writes too
		var was api.Object
		if e != nil {
			was = e.obj
		}
		switch {
		case change.Deleted && e == nil:
			continue
		case change.Deleted:
			delete(c.kinds[ref.Kind], ref.Name)
			obj = nil
		case e == nil:
			if c.kinds[ref.Kind] == nil {
				c.kinds[ref.Kind] = map[string]*entry{}
			}
			c.kinds[ref.Kind][ref.Name] = &entry{obj: obj}
		case reflect.DeepEqual(e.obj.Head(), obj.Head()) && reflect.DeepEqual(e.obj.SpecValue(), obj.SpecValue()):
			continue
		default:
			if e.obj.Head().UID == obj.Head().UID {
				copyStatus(obj, e.obj) // ours may not be stored yet
			}
			e.obj, e.current = obj, false
			e.edits++
		}
		delete(c.sorted, ref.Kind)
		changed = append(changed, ref)
		changed = append(changed, c.reindex(was, obj)...)
		c.commits.Add(1)
	}
	return changed
}

func copyStatus(to, from api.Object) {
	reflect.ValueOf(to.StatusValue()).Elem().Set(reflect.ValueOf(from.StatusValue()).Elem())
}

// finish keeps the status of a pass that began with seen. It returns the
// dependants that must look again, and false if the resource is gone.
func (c *cache) finish(seen entry, reconciled api.Object, note string) (stale []api.Ref, exists bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ref := reconciled.Ref()
	e := c.kinds[ref.Kind][ref.Name]
	if e == nil || e.obj.Head().UID != reconciled.Head().UID {
		return nil, false
	}
	updated := e.obj.Copy()
	copyStatus(updated, reconciled)
	e.obj = updated
	delete(c.sorted, ref.Kind)
	e.current = e.edits == seen.edits
	if !e.current {
		return nil, true // another pass is queued
	}
	ready := reconciled.CommonStatus().Condition(api.Ready)
	now := visibleState{e.edits, string(ready.Status), ready.Reason, ready.Message, note}
	if now == e.announced {
		return nil, true
	}
	e.announced = now
	return c.dependantsOf(ref), true
}

func (c *cache) forceNotify(ref api.Ref) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.kinds[ref.Kind][ref.Name]; e != nil {
		e.announced = visibleState{}
	}
}

// forget drops what a deleted resource read, and returns its dependants.
func (c *cache) forget(ref api.Ref) []api.Ref {
	c.keepReads(ref, nil)
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.dependantsOf(ref)
}

func (c *cache) dependantsOf(ref api.Ref) []api.Ref {
	found := slices.Collect(maps.Keys(c.dependants[ref]))
	found = slices.AppendSeq(found, maps.Keys(c.dependants[api.Ref{Kind: ref.Kind}]))
	return slices.DeleteFunc(found, func(r api.Ref) bool { return r == ref })
}

// depend is called before the read, so that no change can fall between the two.
func (c *cache) depend(reader, on api.Ref) {
	c.mu.Lock()
	defer c.mu.Unlock()
	link(c.dependants, on, reader)
	link(c.reads, reader, on)
}

// keepReads drops the dependencies that a resource's latest pass no longer has.
func (c *cache) keepReads(reader api.Ref, kept map[api.Ref]bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for on := range c.reads[reader] {
		if !kept[on] {
			unlink(c.dependants, on, reader)
			unlink(c.reads, reader, on)
		}
	}
}

func link(m map[api.Ref]map[api.Ref]bool, from, to api.Ref) {
	if m[from] == nil {
		m[from] = map[api.Ref]bool{}
	}
	m[from][to] = true
}

func unlink(m map[api.Ref]map[api.Ref]bool, from, to api.Ref) {
	delete(m[from], to)
	if len(m[from]) == 0 {
		delete(m, from)
	}
}
