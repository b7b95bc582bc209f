package server

import (
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"leather/internal/serve/ui"
)

const devtools = "/api/devtools"

// alwaysGuarded lists the routes that need a token on loopback too.
var alwaysGuarded = []string{"/apis", "/api", "/mcp", OpenAIRoot}

// TCP returns the handler for a listener at addr. token reads the server's own token.
//
// Webhooks, the [Open] routes and the files of the page are open. Those that are
// alwaysGuarded need a token, and off loopback so does the rest. No page from another origin is served.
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
		if under(r, "/ui") && r.URL.Path != markdownPath {
			ui.Serve(w, r)
			return nil
		}
		guarded := slices.ContainsFunc(alwaysGuarded, func(dir string) bool { return under(r, dir) })
		given := secretOf(r)
		// A token with a scope is checked on every route, or one that has been revoked would reach more than it did.
		needsToken := guarded || !local || !addressedLocally(r) || strings.HasPrefix(given, tokenPrefix)
		caller, err := s.identify(r.Context(), given, token)
		switch {
		case err != nil && needsToken:
			w.Header().Set("WWW-Authenticate", "Bearer")
			return err
		case err == nil && caller.Name != "":
			s.serveAs(caller, w, r)
		default:
			s.mux.ServeHTTP(w, r)
		}
		return nil
	}))
}

// WebhooksOnly returns a handler with nothing but webhooks and the [Open] routes.
func (s *Server) WebhooksOnly() http.Handler {
	return s.open(s.handler(func(_ http.ResponseWriter, r *http.Request) error {
		return Refuse(http.StatusNotFound, "no webhook listens at %s", r.URL.Path)
	}))
}

// open serves what anyone may call, and hands on the rest.
func (s *Server) open(rest http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if hook := s.webhook(r); hook != nil {
			hook.ServeHTTP(w, r)
			return
		}
		if _, pattern := s.mux.Handler(r); s.scopes[pattern] == Open {
			s.mux.ServeHTTP(w, r)
			return
		}
		rest.ServeHTTP(w, r)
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

// proxyHeaders are those by which proxies tell of the request that they pass on.
var proxyHeaders = []string{"Forwarded", "Via", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-Ip"}

// addressedLocally is false for a name that an outsider has pointed at 127.0.0.1, and for what a proxy passes on.
// A bare proxy_pass of nginx adds no header and puts our own address in Host, and is known only by speaking HTTP/1.0.
func addressedLocally(r *http.Request) bool {
	proxied := slices.ContainsFunc(proxyHeaders, func(name string) bool { return r.Header.Get(name) != "" })
	return isLoopback(r.Host) && r.ProtoAtLeast(1, 1) && !proxied
}

func isLoopback(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}
