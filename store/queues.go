package store

import (
	"maps"
	"slices"

	"leather/api"
)

// ExistingQueues lists, by name, the queues that the resources of a catalog name, and those that hold items.
func (r Reader) ExistingQueues(cat api.Catalog) ([]*Counts, error) {
	holding, err := r.Queues()
	if err != nil {
		return nil, err
	}
	byName := map[string]*Counts{}
	for _, name := range api.NamedQueues(cat) {
		byName[name] = &Counts{Queue: name}
	}
	for _, counts := range holding {
		byName[counts.Queue] = counts
	}
	var queues []*Counts
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		queues = append(queues, byName[name])
	}
	return queues, nil
}
