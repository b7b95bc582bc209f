package server

import (
	"errors"
	"net/http"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/serve/wire"
	"leather/store"
)

func (s *Server) get(w http.ResponseWriter, r *http.Request) error {
	kind, err := findKind(r.PathValue("kind"))
	if err != nil {
		return err
	}
	obj, err := s.one(s.opts.Store.Read(r.Context()), api.Ref{Kind: kind.Name, Name: r.PathValue("name")})
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, shaped(r, kind, obj))
}

func (s *Server) list(w http.ResponseWriter, r *http.Request) error {
	q, err := parseQuery(r)
	if err != nil {
		return err
	}
	if flag(r, "watch") {
		return s.watch(w, r, q)
	}
	items, listMeta, err := s.page(s.opts.Store.Read(r.Context()), q)
	if err != nil {
		return err
	}
	if wantsTable(r) {
		table := tableReply(r, q.kind, items)
		table.ListMeta = listMeta
		return reply(w, http.StatusOK, table)
	}
	return reply(w, http.StatusOK, wire.List[api.Named]{
		APIVersion: api.Version, Kind: q.kind.Name + "List", Metadata: listMeta, Items: append([]api.Named{}, items...),
	})
}

// resources lists every resource, of whatever kind.
func (s *Server) resources(w http.ResponseWriter, r *http.Request) error {
	all, err := s.presented(s.opts.Store.Read(r.Context()))
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, wire.List[api.Object]{APIVersion: "v1", Kind: "List", Items: all})
}

func (s *Server) presented(r store.Reader) ([]api.Object, error) {
	all, err := r.Resources("")
	for _, obj := range all {
		if err == nil {
			err = s.present(r, obj)
		}
	}
	return all, err
}

// one returns an object as it is served.
func (s *Server) one(r store.Reader, ref api.Ref) (obj api.Named, err error) {
	obj, err = s.storageOf(api.FindKind(ref.Kind)).get(r, ref.Name)
	if err != nil {
		return nil, err
	}
	return obj, s.present(r, obj)
}

// matching returns the objects that q picks, as they are served: resources by
// name, and records newest first. It looks at no record outside p.
func (s *Server) matching(r store.Reader, q query, p store.Page) (found []api.Named, looked int, err error) {
	if name := q.exact("metadata.name"); name != "" {
		obj, err := s.one(r, api.Ref{Kind: q.kind.Name, Name: name})
		if err == nil && q.matches(obj) {
			return []api.Named{obj}, 0, nil
		} else if errors.Is(err, store.ErrNotFound) {
			err = nil
		}
		return nil, 0, err
	}
	all, err := s.stored(r, q, p)
	if err != nil {
		return nil, 0, err
	}
	for _, obj := range all {
		if !q.matches(obj) {
			continue
		}
		if err := s.present(r, obj); err != nil {
			return nil, 0, err
		}
		found = append(found, obj)
	}
	return found, len(all), nil
}

// stored leaves to the store as much of q as it has a filter for.
func (s *Server) stored(r store.Reader, q query, p store.Page) ([]api.Named, error) {
	return s.storageOf(q.kind).list(r, q, p)
}

// page returns one list. Resources always come whole.
func (s *Server) page(r store.Reader, q query) ([]api.Named, metav1.ListMeta, error) {
	if q.kind.Record {
		return s.recordPage(r, q)
	}
	// The version is read first, so that a watch from it misses nothing.
	at, err := r.ResourceVersion()
	if err != nil {
		return nil, metav1.ListMeta{}, err
	}
	items, _, err := s.matching(r, q, store.Page{})
	return items, metav1.ListMeta{ResourceVersion: strconv.FormatInt(at, 10)}, err
}

// recordPage looks further and further back, until it has a page and knows whether there is another.
func (s *Server) recordPage(r store.Reader, q query) (items []api.Named, listMeta metav1.ListMeta, err error) {
	// The version is read first, so that a watch from it misses nothing.
	version, err := r.RecordVersion()
	if err != nil {
		return nil, listMeta, err
	}
	p := store.Page{Before: q.after}
	if q.limit > 0 {
		p.Limit = q.limit + 1
	}
	for ; ; p.Limit *= 4 {
		var looked int
		if items, looked, err = s.matching(r, q, p); err != nil {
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
