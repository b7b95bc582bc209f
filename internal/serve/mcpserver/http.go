package mcpserver

import (
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"leather/internal/serve/server"
)

const (
	// Path is where streamable HTTP is served.
	Path = "/mcp"

	sessionIdle = 24 * time.Hour
	// sessionless is the first version of the protocol that has no sessions.
	sessionless = "2026-07-28"
)

// Handler serves streamable HTTP, to clients with and without sessions. Each gets what its [server.Caller] may have.
func (s *Service) Handler() http.Handler {
	get := func(*http.Request) *mcp.Server { return s.server }
	stateful := mcp.NewStreamableHTTPHandler(get, &mcp.StreamableHTTPOptions{
		SessionTimeout: sessionIdle, MaxRequestBodyBytes: maxMessage,
	})
	stateless := mcp.NewStreamableHTTPHandler(get, &mcp.StreamableHTTPOptions{
		Stateless: true, PropagateRequestCancellation: true, MaxRequestBodyBytes: maxMessage,
	})
	return withCaller(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := server.UntilShutdown(r.Context())
		defer cancel()
		if r.Header.Get("Mcp-Protocol-Version") >= sessionless {
			stateless.ServeHTTP(w, r.WithContext(ctx))
		} else {
			stateful.ServeHTTP(w, r.WithContext(ctx))
		}
	}))
}
