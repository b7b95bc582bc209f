package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"leather/internal/dev/modeltest"
)

func TestMCPCallsShareTheRateLimits(t *testing.T) {
	t.Parallel()
	for name, connect := range map[string]func(*workspace) *editor{
		"a server": func(w *workspace) *editor {
			server := w.serve(append(onAnyPort, "-f", "ws", "--config", "limits.yaml", "--api-token", mcpToken)...)
			return w.httpEditor(server.url(), newestMCP)
		},
		"mcp serve": func(w *workspace) *editor { return w.stdioEditor(newestMCP, "-f", "ws", "--config", "limits.yaml") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var requests atomic.Int64
			site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				requests.Add(1)
				_, _ = io.WriteString(w, "sunny")
			}))
			defer site.Close()
			w := newWorkspace(t)
			w.write("limits.yaml", "tools: {rate_limits: {127.0.0.1: 1/h}}\n")
			w.write("ws/a.yaml", exposedAgent("a", "systemPrompt: Ask., skills: [weather], toolTimeout: 1m"))
			w.write("ws/weather.yaml", fmt.Sprintf("{apiVersion: leather/v1, kind: Skill, metadata: {name: weather}, "+
				"spec: {tools: [{name: forecast, description: The weather., http: {url: %q}}]}}\n", site.URL))
			w.model.Reply(func(r modeltest.Request) modeltest.Response {
				if r.Last().Role == "tool" {
					return modeltest.Response{Content: r.Last().Content}
				}
				return modeltest.Response{ToolCalls: []modeltest.ToolCall{{Name: "forecast", Arguments: "{}"}}}
			})
			e := connect(w)
			e.expect("a", `{"text": "today"}`, "sunny")
			e.expect("a", `{"text": "tomorrow"}`, "the rate limit of 127.0.0.1 allows no call")
			if n := requests.Load(); n != 1 {
				t.Errorf("the site got %d requests, and its limit is 1", n)
			}
		})
	}
}
