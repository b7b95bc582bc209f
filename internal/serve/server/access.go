package server

import (
	"net/http"

	"leather/internal/serve/wire"
)

const (
	accessPattern = "GET " + wire.Prefix + "/access"
	linkPattern   = "GET " + wire.Prefix + "/link"
)

// OfferAccess adds GET access, whose callers have the token already or need none.
// find is given the host by which the caller knows this machine, or "".
func (s *Server) OfferAccess(find func(host string) (wire.Access, error)) {
	s.mux.Handle(accessPattern, s.handler(func(w http.ResponseWriter, r *http.Request) error {
		access, err := find(r.URL.Query().Get("host"))
		if err != nil {
			return err
		}
		w.Header().Set("Cache-Control", "no-store")
		return reply(w, http.StatusOK, access)
	}))
}

// OfferLink adds GET link, whose callers have the token already or need none.
func (s *Server) OfferLink(find func() (string, error)) {
	s.mux.Handle(linkPattern, s.handler(func(w http.ResponseWriter, _ *http.Request) error {
		url, err := find()
		if err != nil {
			return err
		}
		w.Header().Set("Cache-Control", "no-store")
		return reply(w, http.StatusOK, wire.Link{URL: url})
	}))
}
