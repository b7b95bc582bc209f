package client

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"

	"leather/internal/server"
)

// Trust makes a client from [Remote] verify its server by these authorities.
func (c *Client) Trust(roots *x509.CertPool) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	c.http.Transport = transport
}

// Access returns what it takes to use the server's TLS listener. host is how the caller knows its machine, or "".
func (c *Client) Access(ctx context.Context, host string) (server.Access, error) {
	return call[server.Access](ctx, c, http.MethodGet, "access", url.Values{"host": {host}}, nil)
}
