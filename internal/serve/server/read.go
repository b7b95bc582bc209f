package server

import (
	"net/http"

	"leather/api"
	"leather/internal/serve/wire"
)

func (s *Server) get(w http.ResponseWriter, r *http.Request) error {
	kind, err := findKind(r.PathValue("kind"))
	if err != nil {
		return err
	}
	obj, err := s.objects.one(s.opts.Store.Read(r.Context()), api.Ref{Kind: kind.Name, Name: r.PathValue("name")})
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, shaped(r, kind, obj))
}

func (s *Server) list(w http.ResponseWriter, r *http.Request) error {
	kind, err := findKind(r.PathValue("kind"))
	if err != nil {
		return err
	}
	q, err := s.parseQuery(r, kind)
	if err != nil {
		return err
	}
	if flag(r, "watch") && q.bytes > 0 {
		return Refuse(http.StatusBadRequest, "bytes is for a list, and not for a watch")
	}
	if flag(r, "watch") {
		return s.watch(w, r, q)
	}
	items, listMeta, err := s.objects.page(s.opts.Store.Read(r.Context()), q)
	if err != nil {
		return err
	}
	for _, item := range items {
		q.shorten(item, s.scrubFor(r))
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
	all, err := s.objects.presented(s.opts.Store.Read(r.Context()))
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, wire.List[api.Object]{APIVersion: "v1", Kind: "List", Items: all})
}

// facets lists the values by which the records of a kind can be filtered.
func (s *Server) facets(w http.ResponseWriter, r *http.Request) error {
	kind, err := searchedKind(r.PathValue("kind"))
	if err != nil {
		return err
	}
	facets, err := s.opts.Store.Read(r.Context()).Facets(kind.Name)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, facets)
}
