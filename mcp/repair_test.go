package mcp_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/mcp"
)

var sloppyResults = map[string]string{
	"initialize": `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"sloppy","version":"1"}}`,
	"tools/list": `{"tools":[{"name":"look","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":"true"}},` +
		`{"name":"send","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":"false"}},{"name":7}]}`,
	"tools/call": `{"content":[{"type":"text","text":"before"},{"type":"hologram","depth":3},` +
		`{"type":"image","data":"not base64!"},{"type":"text","text":"after","annotations":{"priority":"high"}}]}`,
}

// sloppy is an HTTP server with results that the SDK cannot decode, and one session at a time.
type sloppy struct {
	// frame puts a message into a body of contentType.
	contentType, frame string
	// lost is its status for a session that it does not know, and why is the error's message.
	lost int
	why  string

	mu      sync.Mutex
	session int
}

func (s *sloppy) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.session++
}

func (s *sloppy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var req struct {
		ID     json.RawMessage
		Method string
	}
	session := fmt.Sprint(s.session)
	switch err := json.NewDecoder(r.Body).Decode(&req); {
	case err != nil:
		w.WriteHeader(http.StatusMethodNotAllowed)
	case req.Method != "initialize" && r.Header.Get("Mcp-Session-Id") != session:
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(s.lost)
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":"server-error","error":{"code":-32600,"message":%q}}`, s.why)
	case req.ID == nil:
		w.WriteHeader(http.StatusAccepted)
	default:
		w.Header().Set("Mcp-Session-Id", session)
		w.Header().Set("Content-Type", s.contentType)
		fmt.Fprintf(w, s.frame, fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, req.ID, sloppyResults[req.Method]))
	}
}

func TestASloppyServerIsStillUsed(t *testing.T) {
	t.Parallel()
	for name, server := range map[string]*sloppy{
		"with documents": {contentType: "application/json", frame: "%s", lost: 404, why: "Session not found"},
		"with events": {
			contentType: "text/event-stream", frame: "event: message\r\ndata: %s\r\n\r\n", lost: 400,
			why: "No valid session ID provided",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, config := newSite(t, server)
			s := connect(t, config)
			schema := json.RawMessage(`{"type":"object"}`)
			if diff := cmp.Diff([]mcp.Tool{
				{Name: "look", Schema: schema, ReadOnly: true}, {Name: "send", Schema: schema},
			}, s.State().Tools); diff != "" {
				t.Error(diff)
			}
			const want = "before\n[content of the kind \"hologram\", which leather cannot read]\n" +
				"[content of the kind \"image\", which leather cannot read]\nafter"
			for range 2 {
				if got := call(t, s, "look", "{}"); got != want {
					t.Errorf("the result is %q", got)
				}
				server.forget()
			}
		})
	}
}
