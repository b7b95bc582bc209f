//go:build peers

package main

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The suite's other scenarios do not apply. leather offers no resources, prompts, completion, logging,
// sampling or elicitation, answers only in text, resumes no stream, and makes its own input schemas.
func TestMCPServeConforms(t *testing.T) {
	t.Parallel()
	suite := filepath.Join(os.Getenv("LEATHER_TEST_PEERS"), "node_modules", ".bin", "conformance")
	if _, err := os.Stat(suite); err != nil {
		t.Fatalf("%v; make test-all installs it", err)
	}
	w := newWorkspace(t)
	// The suite calls tools by these names.
	w.write("ws/agents.yaml", exposedAgent("test_simple_text", "systemPrompt: Answer.")+"---\n"+
		exposedAgent("test_tool_with_progress", "systemPrompt: Answer.")+"---\n"+
		exposedAgent("test_error_handling", "modelRef: none")+"---\n"+exposedCuring)
	address := strings.TrimPrefix(w.serveMCP("-f", "ws").url(), "http://")
	// The suite cannot send a token. The proxy adds it, and leaves Host and Origin as they came.
	proxy := httptest.NewServer(&httputil.ReverseProxy{Transport: withMCPToken{http.DefaultTransport},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL.Scheme, r.Out.URL.Host = "http", address
		}})
	t.Cleanup(proxy.Close)
	passed := regexp.MustCompile(`Passed: [1-9]\d*/\d+, 0 failed`)
	for _, scenario := range []string{
		"server-initialize", "ping", "tools-list", "tools-call-simple-text", "tools-call-error", "tools-call-with-progress",
		"server-sse-multiple-streams", "dns-rebinding-protection",
	} {
		t.Run(scenario, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), suite, "server", "--url", proxy.URL+"/mcp", "--scenario", scenario)
			cmd.Dir = t.TempDir()
			if out, err := cmd.CombinedOutput(); err != nil || !passed.Match(out) {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}
