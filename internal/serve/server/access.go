package server

import (
	"net/http"

	"leather/internal/serve/certificate"
)

const (
	accessPattern = "GET " + Prefix + "/access"
	linkPattern   = "GET " + Prefix + "/link"
)

// Access is the reply to GET access: what a client needs to use the TLS listener.
type Access struct {
	// Address is HOST:PORT.
	Address string `json:"address"`
	Token   string `json:"token"`
	certificate.Trust
}

// OfferAccess adds GET access, whose callers have the token already or need none.
// find is given the host by which the caller knows this machine, or "".
func (s *Server) OfferAccess(find func(host string) (Access, error)) {
	s.mux.Handle(accessPattern, s.handler(func(w http.ResponseWriter, r *http.Request) error {
		access, err := find(r.URL.Query().Get("host"))
		if err != nil {
			return err
		}
		w.Header().Set("Cache-Control", "no-store")
		return reply(w, http.StatusOK, access)
	}))
}

// Link is the reply to GET link. URL leads to DevTools and holds the token; it is empty if the server has no API listener.
type Link struct {
	URL string `json:"url"`
}

// OfferLink adds GET link, whose callers have the token already or need none.
func (s *Server) OfferLink(find func() (string, error)) {
	s.mux.Handle(linkPattern, s.handler(func(w http.ResponseWriter, _ *http.Request) error {
		url, err := find()
		if err != nil {
			return err
		}
		w.Header().Set("Cache-Control", "no-store")
		return reply(w, http.StatusOK, Link{url})
	}))
}
