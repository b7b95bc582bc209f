package reconciler

import (
	"maps"
	"slices"
	"strings"

	"leather/api"
)

// About returns the resources whose subject is ref, by name: see [api.SubjectOf].
// A change to one of them counts as an edit of the subject, so that no pass has to list their kind.
func (p *Pass) About(ref api.Ref) (found []api.Object) {
	p.read(ref)
	c := &p.loop.cache
	c.mu.RLock()
	defer c.mu.RUnlock()
	byName := func(a, b api.Ref) int { return strings.Compare(a.Name, b.Name) }
	for _, by := range slices.SortedFunc(maps.Keys(c.about[ref]), byName) {
		found = append(found, c.kinds[by.Kind][by.Name].obj)
	}
	return found
}

// reindex follows a resource from was to now, either of which may be nil, and returns the subjects that this touches.
func (c *cache) reindex(was, now api.Object) (touched []api.Ref) {
	for i, obj := range []api.Object{was, now} {
		subject, ok := api.SubjectOf(obj)
		if !ok {
			continue
		}
		if i == 0 {
			unlink(c.about, subject, obj.Ref())
		} else {
			link(c.about, subject, obj.Ref())
		}
		if e := c.kinds[subject.Kind][subject.Name]; e != nil {
			e.current = false
			e.edits++
			touched = append(touched, subject)
		}
	}
	return touched
}
