package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"leather/internal/serve/ui"
)

const devtools = "/api/devtools"

// TCP returns the handler for a listener at addr. token is called for each
// request that needs one.
//
// Webhooks, /healthz, /readyz and the files of the page are open. The resource routes and
// devtools need the token, and off loopback so does the rest. No page from another origin is served.
func (s *Server) TCP(token func() (string, error), addr net.Addr) http.Handler {
	return s.guard(token, isLoopback(addr.String()))
}

// Private is [Server.TCP] as it is off loopback, whatever the listener.
func (s *Server) Private(token func() (string, error)) http.Handler { return s.guard(token, false) }

func (s *Server) guard(token func() (string, error), local bool) http.Handler {
	return s.open(s.handler(func(w http.ResponseWriter, r *http.Request) error {
		if crossOrigin(r) {
			return Refuse(http.StatusForbidden, "requests from a page of another origin are refused")
		}
		if under(r, "/ui") {
			ui.Serve(w, r)
			return nil
		}
		if !local || !addressedLocally(r) || under(r, "/apis") || under(r, "/api") || under(r, "/mcp") {
			if err := authorize(r, token); err != nil {
				w.Header().Set("WWW-Authenticate", "Bearer")
				return err
			}
		}
		s.mux.ServeHTTP(w, r)
		return nil
	}))
}

// WebhooksOnly returns a handler with nothing but webhooks, /healthz and /readyz.
func (s *Server) WebhooksOnly() http.Handler {
	return s.open(s.handler(func(_ http.ResponseWriter, r *http.Request) error {
		return Refuse(http.StatusNotFound, "no webhook listens at %s", r.URL.Path)
	}))
}

// open serves what anyone may call, and hands on the rest.
func (s *Server) open(rest http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch hook := s.webhook(r); {
		case hook != nil:
			hook.ServeHTTP(w, r)
		case r.URL.Path == "/healthz":
			s.handler(s.healthz).ServeHTTP(w, r)
		case r.URL.Path == "/readyz":
			s.handler(s.readyz).ServeHTTP(w, r)
		default:
			rest.ServeHTTP(w, r)
		}
	})
}

// crossOrigin checks reads too: some routes outside /apis change things on a GET. Only a link to the console may be followed.
func crossOrigin(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin", "none":
		return false
	case "":
		origin, err := url.Parse(r.Header.Get("Origin"))
		return r.Header.Get("Origin") != "" && (err != nil || origin.Host != r.Host)
	}
	return r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Dest") != "document" || !under(r, "/ui")
}

// addressedLocally is false for a name that an outsider has pointed at 127.0.0.1, and for what a proxy passes on.
func addressedLocally(r *http.Request) bool {
	return isLoopback(r.Host) && r.Header.Get("X-Forwarded-For") == "" && r.Header.Get("Forwarded") == ""
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

func authorize(r *http.Request, token func() (string, error)) error {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		given = ""
	}
	if given == "" && under(r, devtools) {
		given = r.URL.Query().Get("token") // a browser's EventSource cannot set a header
	}
	if given == "" {
		return Refuse(http.StatusUnauthorized, "a token is needed: the api_token setting, or else %s in the server's state directory",
			TokenFile)
	}
	want, err := token()
	if err != nil {
		return fmt.Errorf("read the API token: %w", err)
	}
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(want))
	if subtle.ConstantTimeCompare(a[:], b[:]) != 1 {
		return Refuse(http.StatusUnauthorized, "the token is wrong")
	}
	return nil
}
