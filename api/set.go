package api

import (
	"cmp"
	"slices"
)

// Set is a [Catalog] held in memory.
type Set map[Ref]Object

// NewSet indexes objects. Of two with one name, the later wins.
func NewSet(objects ...Object) Set {
	s := make(Set, len(objects))
	for _, obj := range objects {
		s[obj.Ref()] = obj
	}
	return s
}

// Get implements [Catalog].
func (s Set) Get(ref Ref) Object { return s[ref] }

// List implements [Catalog].
func (s Set) List(kind string) []Object {
	var found []Object
	for ref, obj := range s {
		if ref.Kind == kind {
			found = append(found, obj)
		}
	}
	slices.SortFunc(found, func(a, b Object) int { return cmp.Compare(a.Head().Name, b.Head().Name) })
	return found
}
