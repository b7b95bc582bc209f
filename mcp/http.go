package mcp

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"leather/internal/base/httpx"
)

// httpTransport returns a transport for config, and a function that frees its connections.
func httpTransport(config Config) (sdk.Transport, func(), error) {
	origin, ok := httpx.ParseURL(config.URL)
	if !ok {
		return nil, nil, errors.New("the url must start with http:// or https://")
	}
	pool := http.DefaultTransport.(*http.Transport).Clone()
	pool.MaxIdleConnsPerHost = 16
	client := &http.Client{Transport: &roundTripper{next: pool, origin: origin, headers: config.Headers}}
	switch config.Transport {
	case "", "http":
		return &sdk.StreamableClientTransport{
			Endpoint: config.URL, HTTPClient: client, MaxRetries: 1, MaxEventSize: maxMessageBytes,
		}, pool.CloseIdleConnections, nil
	case "sse":
		return &sdk.SSEClientTransport{
			Endpoint: config.URL, HTTPClient: client, MaxEventSize: maxMessageBytes,
		}, pool.CloseIdleConnections, nil
	}
	return nil, nil, fmt.Errorf("transport %q does not go with a url; use http or sse", config.Transport)
}

// The statuses with which a server turns a request away unread. 404 is a session that it forgot.
var rejectedUnread = []int{
	http.StatusUnauthorized, http.StatusNotFound, http.StatusTooManyRequests, http.StatusServiceUnavailable,
}

// roundTripper adds the configured headers, bounds and repairs replies, and notes which requests got through.
type roundTripper struct {
	next    http.RoundTripper
	origin  *url.URL
	headers map[string]string
}

func (t *roundTripper) RoundTrip(req *http.Request) (*http.Response, error) {
	// An SSE server names the address for messages itself, and may name another host.
	if req.URL.Host == t.origin.Host && (req.URL.Scheme == t.origin.Scheme || req.URL.Scheme == "https") {
		req = req.Clone(req.Context())
		for name, value := range t.headers {
			req.Header.Set(name, value)
		}
	}
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		if op, ok := errors.AsType[*net.OpError](err); !ok || op.Op != "dial" {
			markSent(req.Context(), 0)
		}
		return nil, err
	}
	if lostSession(req, resp) {
		// With a JSON-RPC error in the body, the SDK would take it for the tool's refusal and keep the session.
		_ = resp.Body.Close()
		resp.StatusCode, resp.Body = http.StatusNotFound, http.NoBody
	}
	if !slices.Contains(rejectedUnread, resp.StatusCode) {
		markSent(req.Context(), 0)
	}
	if req.Method == http.MethodPost {
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxMessageBytes)
	}
	switch mediaType, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type")); mediaType {
	case "application/json":
		resp.Body = repairDocument(resp.Body)
	case "text/event-stream":
		resp.Body = repairEvents(resp.Body)
	}
	return resp, nil
}

var sessionRefusal = regexp.MustCompile(`(?i)(no valid|invalid|unknown) session|` +
	`session (not found|has (expired|been terminated))|not initialized`)

// lostSession reports whether the server has forgotten the request's session. The protocol says 404, and some say 400.
func lostSession(req *http.Request, resp *http.Response) bool {
	if req.Header.Get("Mcp-Session-Id") == "" {
		return false
	}
	if resp.StatusCode != http.StatusBadRequest {
		return resp.StatusCode == http.StatusNotFound
	}
	// The start of the body is only looked at, so the SDK can still read all of it.
	body := bufio.NewReader(resp.Body)
	start, _ := body.Peek(512)
	resp.Body = struct {
		io.Reader
		io.Closer
	}{body, resp.Body}
	return sessionRefusal.Match(start)
}
