package client

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
)

// Proxy returns a handler that passes each request on with this client's
// rights, so it must be guarded. It outlasts a restart of the server.
func (c *Client) Proxy() (http.Handler, error) {
	target, err := url.Parse(c.base)
	if err != nil {
		return nil, err
	}
	transport := c.http.Transport
	if s, ok := transport.(socket); ok {
		transport = s.Transport // which never goes on with the store instead
	}
	proxy := &httputil.ReverseProxy{
		Transport: transport, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Origin") // the guard before this has checked it
			r.Out.Header.Set("Authorization", "Bearer "+c.token)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusBadGateway)
			_ = json.NewEncoder(w).Encode(map[string]string{"error": "cannot reach " + c.where}) // the caller may have gone
		},
	}
	return proxy, nil
}
