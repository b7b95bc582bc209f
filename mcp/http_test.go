package mcp_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"leather/mcp"
)

// site serves whichever handler is set, to requests with the right key.
type site struct {
	*httptest.Server
	handler atomic.Pointer[http.Handler]
}

func newSite(t *testing.T, h http.Handler) (*site, mcp.Config) {
	s := &site{}
	s.set(h)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") != "k" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		(*s.handler.Load()).ServeHTTP(w, r)
	}))
	t.Cleanup(s.Close)
	return s, mcp.Config{URL: s.URL + "/hush", Headers: map[string]string{"X-Key": "k"}}
}

func (s *site) set(h http.Handler) { s.handler.Store(&h) }

func streamable(t *testing.T, server *sdk.Server, opts *sdk.StreamableHTTPOptions) http.Handler {
	t.Cleanup(func() {
		for session := range server.Sessions() {
			_ = session.Close()
		}
	})
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, opts)
}

func TestHTTPTransportsCallAndFollowChanges(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"http", "sse"} {
		t.Run(transport, func(t *testing.T) {
			server := sdkServer()
			handler := streamable(t, server, nil)
			if transport == "sse" {
				handler = sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return server }, nil)
			}
			web, config := newSite(t, handler)
			config.Transport = transport
			s := connect(t, config)
			wantEcho(t, s)
			addEcho(server, "more")
			eventually(t, "the new tool shows", func() bool { return slices.Contains(names(s), "more") })
			if transport == "sse" {
				web.CloseClientConnections()
				eventually(t, "it reconnects", func() bool { return s.State().Restarts == 1 })
				wantEcho(t, s)
			}
		})
	}
}

func TestHTTPServerWithoutHandshake(t *testing.T) {
	t.Parallel()
	server := sdkServer()
	server.AddReceivingMiddleware(refuseHandshake)
	_, config := newSite(t, streamable(t, server, &sdk.StreamableHTTPOptions{Stateless: true}))
	wantEcho(t, connect(t, config))
}

func TestForgottenSessionIsMadeAgainWithinTheCall(t *testing.T) {
	t.Parallel()
	web, config := newSite(t, streamable(t, sdkServer(), nil))
	s := connect(t, config)
	web.set(streamable(t, sdkServer(), nil))
	wantEcho(t, s)
}

func TestHTTPOutage(t *testing.T) {
	t.Parallel()
	well := streamable(t, sdkServer(), &sdk.StreamableHTTPOptions{Stateless: true})
	web, config := newSite(t, well)
	s := connect(t, config)
	web.set(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	_, err := s.Call(t.Context(), "echo", nil)
	wantDown(t, err, false, "Service Unavailable")
	web.set(well)
	eventually(t, "a call finds the server well", func() bool {
		began := time.Now()
		_, err := s.Call(t.Context(), "echo", json.RawMessage(`{"text":"hi"}`))
		if err != nil && time.Since(began) < time.Second {
			t.Errorf("a call did not wait its second for a connection: %v", err)
		}
		return err == nil
	})
	wantEcho(t, s)

	web.Close()
	eventually(t, "a call is refused", func() bool {
		_, err = s.Call(t.Context(), "echo", nil)
		return strings.Contains(fmt.Sprint(err), "refused")
	})
	if strings.Contains(err.Error(), "hush") || s.State().Connected {
		t.Errorf("error %q shows the URL, or the state is still connected", err)
	}
}

func TestRejectedKeyIsNamed(t *testing.T) {
	t.Parallel()
	_, config := newSite(t, http.NotFoundHandler())
	config.Headers = nil
	if err := keep(t, config).Wait(t.Context()); !strings.Contains(fmt.Sprint(err), "Unauthorized") {
		t.Errorf("error = %v", err)
	}
}

func TestHeadersStayWithTheirHost(t *testing.T) {
	t.Parallel()
	keys := make(chan string, 100)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		keys <- r.Header.Get("X-Key")
		w.WriteHeader(http.StatusForbidden)
	}))
	defer other.Close()
	_, config := newSite(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", other.URL)
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	config.Transport = "sse"
	keep(t, config)
	if key := <-keys; key != "" {
		t.Errorf("another host got the key %q", key)
	}
}
