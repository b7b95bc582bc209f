package server

import (
	"crypto/rand"
	"net/http"

	"leather/api"
	"leather/internal/serve/wire"
)

// tokenPrefix starts the secret of a token with a scope, so that people and scanners know it for what it is.
const tokenPrefix = "leather_"

// self tells a caller what its token may do.
func (s *Server) self(w http.ResponseWriter, r *http.Request) error {
	asker, err := s.asker(r)
	if err != nil {
		return err
	}
	self := wire.Self{Token: Caller(r.Context()), Offered: []api.Ref{}}
	for _, obj := range asker.Offered(self.Token) {
		self.Offered = append(self.Offered, obj.Ref())
	}
	return reply(w, http.StatusOK, self)
}

func (s *Server) listTokens(w http.ResponseWriter, r *http.Request) error {
	tokens, err := s.opts.Store.Read(r.Context()).Tokens()
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, append([]*api.Token{}, tokens...))
}

// createToken answers with the secret, which is never shown again.
func (s *Server) createToken(w http.ResponseWriter, r *http.Request) error {
	created := wire.NewToken{Secret: tokenPrefix + rand.Text()}
	if err := readJSON(w, r, &created.Token); err != nil {
		return err
	}
	if err := created.Check(); err != nil {
		return Refuse(http.StatusBadRequest, "%v", err)
	}
	catalog, err := s.catalog(r)
	if err != nil {
		return err
	}
	for _, ref := range created.Only {
		if obj := catalog.Get(ref); obj == nil || !api.IsExposed(obj) {
			created.Warnings = append(created.Warnings, "the token cannot ask "+ref.String()+" until that is served with expose: true")
		}
	}
	if err := s.opts.Store.AddToken(r.Context(), &created.Token, created.Secret); err != nil {
		return err
	}
	s.opts.Log.Info("token created", "name", created.Name, "scope", created.Scope)
	w.Header().Set("Cache-Control", "no-store")
	return reply(w, http.StatusCreated, created)
}

func (s *Server) revokeToken(w http.ResponseWriter, r *http.Request) error {
	name := r.PathValue("name")
	if err := s.opts.Store.RevokeToken(r.Context(), name); err != nil {
		return err
	}
	s.opts.Log.Info("token revoked", "name", name)
	return reply(w, http.StatusOK, struct{}{})
}
