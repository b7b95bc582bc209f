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
			w.model.Reply(answerWithTool("forecast"))
			e := connect(w)
			e.expect("a", `{"text": "today"}`, "sunny")
			e.expect("a", `{"text": "tomorrow"}`, "the rate limit of 127.0.0.1 allows no call")
			if n := requests.Load(); n != 1 {
				t.Errorf("the site got %d requests, and its limit is 1", n)
			}
		})
	}
}

func TestMCPCallsUseTheServersMCPServers(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("ws/tools.json", `{"tools": [{"name": "greet", "description": "Greets.", "command": "echo", "args": ["hello"]}]}`)
	w.write("ws/start.sh", "echo started >> ../starts\nexec shell-mcp tools.json\n")
	w.write("ws/mcp-servers.yaml", "servers:\n- name: sh\n  command: sh start.sh\n")
	w.write("ws/a.yaml", exposedAgent("a", "systemPrompt: Ask., tools: [sh__greet]"))
	w.model.Reply(answerWithTool("sh__greet"))
	server := w.serve(append(onAnyPort, "-f", "ws", "--api-token", mcpToken)...)
	e := w.httpEditor(server.url(), newestMCP)
	e.expect("a", `{"text": "once"}`, "hello")
	e.expect("a", `{"text": "twice"}`, "hello")
	if starts := w.textOf("starts"); starts != "started\n" {
		t.Errorf("the MCP server's starts: %q", starts)
	}
}

// answerWithTool is a model that calls a tool, and answers with its result.
func answerWithTool(name string) func(modeltest.Request) modeltest.Response {
	return func(r modeltest.Request) modeltest.Response {
		if r.Last().Role == "tool" {
			return modeltest.Response{Content: r.Last().Content}
		}
		return modeltest.Response{ToolCalls: []modeltest.ToolCall{{Name: name, Arguments: "{}"}}}
	}
}
