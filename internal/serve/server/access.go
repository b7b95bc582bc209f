package server

import (
	"net/http"

	"leather/api"
	"leather/internal/serve/wire"
)

const (
	accessPattern = "GET " + wire.Prefix + "/access"
	linkPattern   = "GET " + wire.Prefix + "/link"
)

// OfferAccess adds GET access. A caller with a named token gets that back, in place of the server's own.
// find is given the host by which the caller knows this machine, or "".
func (s *Server) OfferAccess(find func(host string) (wire.Access, error)) {
	s.Handle(accessPattern, api.ScopeRead, s.handler(func(w http.ResponseWriter, r *http.Request) error {
		access, err := find(r.URL.Query().Get("host"))
		if err != nil {
			return err
		}
		if Caller(r.Context()).Name != "" {
			access.Token = secretOf(r)
		}
		w.Header().Set("Cache-Control", "no-store")
		return reply(w, http.StatusOK, access)
	}))
}

// OfferLink adds GET link. Its reply holds the server's own token, so only an admin gets it.
func (s *Server) OfferLink(find func() (string, error)) {
	s.Handle(linkPattern, api.ScopeAdmin, s.handler(func(w http.ResponseWriter, _ *http.Request) error {
		url, err := find()
		if err != nil {
			return err
		}
		w.Header().Set("Cache-Control", "no-store")
		return reply(w, http.StatusOK, wire.Link{URL: url})
	}))
}
