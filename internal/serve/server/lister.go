package server

import (
	"errors"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/store"
)

// lister reads resources and records as they are served.
type lister struct {
	store *store.Store
	// live is nil if no server runs.
	live *Live
	// storages holds the kinds that are not simply stored resources.
	storages map[string]storage
}

func newLister(st *store.Store, live *Live) *lister {
	l := &lister{store: st, live: live}
	l.storages = l.newStorages()
	return l
}

// presented returns every resource.
func (l *lister) presented(r store.Reader) ([]api.Object, error) {
	all, err := r.Resources("")
	for _, obj := range all {
		if err == nil {
			err = l.present(r, obj)
		}
	}
	return all, err
}

// one returns an object as it is served.
func (l *lister) one(r store.Reader, ref api.Ref) (obj api.Named, err error) {
	obj, err = l.storageOf(api.FindKind(ref.Kind)).get(r, ref.Name)
	if err != nil {
		return nil, err
	}
	return obj, l.present(r, obj)
}

// matching returns the objects that q picks, as they are served: resources by
// name, and records newest first. It looks at no record outside p.
func (l *lister) matching(r store.Reader, q query, p store.Page) (found []api.Named, looked int, err error) {
	if name := q.exact("metadata.name"); name != "" {
		obj, err := l.one(r, api.Ref{Kind: q.kind.Name, Name: name})
		if err == nil && q.matches(obj) && strings.HasPrefix(name, p.Prefix) {
			return []api.Named{obj}, 0, nil
		} else if errors.Is(err, store.ErrNotFound) {
			err = nil
		}
		return nil, 0, err
	}
	all, err := l.stored(r, q, p)
	if err != nil {
		return nil, 0, err
	}
	for _, obj := range all {
		if !q.matches(obj) {
			continue
		}
		if err := l.present(r, obj); err != nil {
			return nil, 0, err
		}
		found = append(found, obj)
	}
	return found, len(all), nil
}

// stored leaves to the store as much of q as it has a filter for.
func (l *lister) stored(r store.Reader, q query, p store.Page) ([]api.Named, error) {
	return l.storageOf(q.kind).list(r, q, p)
}

// page returns one list. Resources always come whole.
func (l *lister) page(r store.Reader, q query) ([]api.Named, metav1.ListMeta, error) {
	if q.kind.Record {
		return l.recordPage(r, q)
	}
	// The version is read first, so that a watch from it misses nothing.
	at, err := r.ResourceVersion()
	if err != nil {
		return nil, metav1.ListMeta{}, err
	}
	items, _, err := l.matching(r, q, store.Page{})
	return items, metav1.ListMeta{ResourceVersion: strconv.FormatInt(at, 10)}, err
}

// recordPage looks further and further back, until it has a page and knows whether there is another.
func (l *lister) recordPage(r store.Reader, q query) (items []api.Named, listMeta metav1.ListMeta, err error) {
	// The version is read first, so that a watch from it misses nothing.
	version, err := r.RecordVersion()
	if err != nil {
		return nil, listMeta, err
	}
	p := store.Page{Before: q.after, Since: q.since, Prefix: q.prefix}
	if q.limit > 0 {
		p.Limit = q.limit + 1
	}
	for ; ; p.Limit *= 4 {
		var looked int
		items, looked, err = l.matching(r, q, p)
		if err != nil {
			return nil, listMeta, err
		}
		if q.kind.Name == api.KindNode {
			for _, node := range items {
				version = max(version, versionOf(node))
			}
		}
		listMeta.ResourceVersion = strconv.FormatInt(version, 10)
		if q.limit > 0 && len(items) > q.limit {
			listMeta.Continue = items[q.limit-1].Head().Name
			return items[:q.limit], listMeta, nil
		}
		if p.Limit <= 0 || looked < p.Limit {
			return items, listMeta, nil
		}
	}
}

// versionOf orders an object against a list's resourceVersion. A node has only the time at which it started.
func versionOf(obj api.Named) int64 {
	if obj.Head().Kind == api.KindNode {
		return obj.Head().CreationTimestamp.UnixMicro()
	}
	return obj.Head().ResourceVersion
}
