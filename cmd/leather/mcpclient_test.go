package main

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const mcpToken = "the-token-of-the-test"

// editor is an MCP client of the real binary.
type editor struct {
	*mcp.ClientSession
	w                 *workspace
	changes, progress atomic.Int64
}

func (w *workspace) editor(transport mcp.Transport, version string) *editor {
	w.t.Helper()
	e := &editor{w: w}
	client := mcp.NewClient(&mcp.Implementation{Name: "editor"}, &mcp.ClientOptions{
		ToolListChangedHandler:      counting[*mcp.ToolListChangedRequest](&e.changes),
		ProgressNotificationHandler: counting[*mcp.ProgressNotificationClientRequest](&e.progress),
	})
	var err error
	if e.ClientSession, err = client.Connect(w.t.Context(), transport,
		&mcp.ClientSessionOptions{ProtocolVersion: version}); err != nil {
		w.t.Fatal(err)
	}
	w.t.Cleanup(func() { _ = e.Close() })
	return e
}

func counting[R any](n *atomic.Int64) func(context.Context, R) {
	return func(context.Context, R) { n.Add(1) }
}

func (w *workspace) stdioEditor(version string, args ...string) *editor {
	w.t.Helper()
	return w.editor(&mcp.CommandTransport{Command: w.command(append([]string{"mcp", "serve"}, args...)...)}, version)
}

func (w *workspace) httpEditor(url, version string) *editor {
	w.t.Helper()
	return w.editor(&mcp.StreamableClientTransport{
		Endpoint: url + "/mcp", HTTPClient: &http.Client{Transport: withMCPToken{http.DefaultTransport}},
	}, version)
}

// serveMCP starts leather mcp serve on a port.
func (w *workspace) serveMCP(args ...string) *process {
	w.t.Helper()
	w.env = append(w.env, "LEATHER_API_TOKEN="+mcpToken)
	p := w.spawn(append([]string{"mcp", "serve", "--http", "127.0.0.1:0"}, args...)...)
	w.eventually("it to listen", func() bool { return p.hasExited() || strings.Contains(p.log(), "mcp listening") })
	return p
}

type withMCPToken struct{ next http.RoundTripper }

func (t withMCPToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+mcpToken)
	return t.next.RoundTrip(r)
}

// tool returns the JSON of a listed tool, or "".
func (e *editor) tool(name string) string {
	e.w.t.Helper()
	list, err := e.ListTools(e.w.t.Context(), nil)
	if err != nil {
		e.w.t.Fatal(err)
	}
	i := slices.IndexFunc(list.Tools, func(t *mcp.Tool) bool { return t.Name == name })
	if i < 0 {
		return ""
	}
	data, _ := json.Marshal(list.Tools[i])
	return string(data)
}

// call returns the JSON of a tool's result.
func (e *editor) call(ctx context.Context, name, arguments string) (string, error) {
	params := &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)}
	params.SetProgressToken(name)
	result, err := e.CallTool(ctx, params)
	data, _ := json.Marshal(result)
	return string(data), err
}

const toolError = `"isError":true`

// expect calls a tool, whose result must hold each of want, and be an error only if toolError is among them.
func (e *editor) expect(name, arguments string, want ...string) string {
	e.w.t.Helper()
	got, err := e.call(e.w.t.Context(), name, arguments)
	if err != nil || strings.Contains(got, toolError) != slices.Contains(want, toolError) {
		e.w.t.Fatalf("%s %s: %v %s", name, arguments, err, got)
	}
	e.holds(got, want...)
	return got
}

func (e *editor) holds(got string, want ...string) {
	e.w.t.Helper()
	for _, part := range want {
		if !strings.Contains(got, part) {
			e.w.t.Errorf("no %s in %s", part, got)
		}
	}
}
