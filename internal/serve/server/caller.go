package server

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"leather/api"
	"leather/internal/work/search"
	"leather/store"
)

type callerKey struct{}

// Caller returns the token of a request. One that came by the socket, with the server's own token,
// or where it needs none, is an admin's without a name.
func Caller(ctx context.Context) api.Token {
	if token, ok := ctx.Value(callerKey{}).(api.Token); ok {
		return token
	}
	return api.Token{Scope: api.ScopeAdmin}
}

func secretOf(r *http.Request) string {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") && given != "" {
		return given
	}
	if under(r, devtools) {
		return r.URL.Query().Get("token") // A browser's EventSource cannot set a header.
	}
	return ""
}

// identify returns the token that has a secret. own reads the server's own.
func (s *Server) identify(ctx context.Context, given string, own func() (string, error)) (api.Token, error) {
	if given == "" {
		return api.Token{}, Refuse(http.StatusUnauthorized,
			"a token is needed: one from leather token create, the api_token setting, or else %s in the server's state directory",
			TokenFile)
	}
	if s.tokens != nil && strings.HasPrefix(given, tokenPrefix) {
		token, err := s.tokens.Read(ctx).TokenWith(given)
		if !errors.Is(err, store.ErrNotFound) {
			return token, err
		}
	}
	want, err := own()
	if err != nil {
		return api.Token{}, fmt.Errorf("read the API token: %w", err)
	}
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(want))
	if subtle.ConstantTimeCompare(a[:], b[:]) != 1 {
		return api.Token{}, Refuse(http.StatusUnauthorized, "the token is wrong, or has been revoked")
	}
	return api.Token{Scope: api.ScopeAdmin}, nil
}

// serveAs answers a request that has a named token. It ends when that is revoked, as a stream may never end by itself.
func (s *Server) serveAs(token api.Token, w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithCancel(context.WithValue(r.Context(), callerKey{}, token))
	changed, stop := s.tokens.Watch(store.Tokens)
	given, ended := secretOf(r), make(chan struct{})
	go func() {
		defer close(ended)
		defer stop()
		for ctx.Err() == nil {
			if _, err := s.tokens.Read(ctx).TokenWith(given); errors.Is(err, store.ErrNotFound) {
				cancel()
			}
			select {
			case <-changed:
			case <-ctx.Done():
			}
		}
	}()
	defer func() { <-ended }()
	defer cancel()
	if token.Scope != api.ScopeAdmin {
		w = scrubbingWriter{w, s.opts.Secrets.Scrub}
	}
	s.mux.ServeHTTP(w, r.WithContext(ctx))
}

// scrubFor returns what takes out of a text the secrets that a caller may not read.
// [scrubbingWriter] does that for a whole reply, but finds none that has been cut in two or put in base64.
func (s *Server) scrubFor(r *http.Request) func(string) string {
	if Caller(r.Context()).Scope == api.ScopeAdmin {
		return search.Unscrubbed
	}
	return s.opts.Secrets.Scrub
}

// scrubbingWriter takes the secrets that the server knows out of a reply, as an input or a spec may happen to hold one.
// Every route writes a whole body or a whole line at a time.
type scrubbingWriter struct {
	http.ResponseWriter
	scrub func(string) string
}

func (w scrubbingWriter) Write(data []byte) (int, error) {
	w.Header().Del("Content-Length")
	if _, err := w.ResponseWriter.Write([]byte(w.scrub(string(data)))); err != nil {
		return 0, err
	}
	return len(data), nil
}

// Unwrap lets [http.ResponseController] flush.
func (w scrubbingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
