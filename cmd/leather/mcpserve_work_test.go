package main

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"leather/api"
	"leather/internal/dev/modeltest"
)

// idIn returns the arguments of leather_run for a curing's answer.
func idIn(answer string) string {
	return "{" + regexp.MustCompile(`"id":"[^"]+"`).FindString(answer) + "}"
}

func TestMCPCallsAreSeenLikeOtherRuns(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	sink := newOTLPSink(w, "LEATHER_API_TOKEN="+mcpToken)
	w.write("ws/a.yaml", exposedAgent("a", "systemPrompt: Answer."))
	p := w.serve(append(onAnyPort, "-f", "ws")...)
	inside, beside := w.httpEditor(p.url(), newestMCP), w.stdioEditor(newestMCP)
	inside.expect("a", `{"text": "inside"}`, "Answer.|inside")
	beside.expect("a", `{"text": "beside"}`, "Answer.|beside")
	_ = beside.Close()
	p.counts(`leather_runs_total{agent="a",outcome="succeeded"} 1`, `leather_model_calls_total{model="default",outcome="ok"} 1`)
	attached := w.spawn("attach")
	inside.expect("a", `{"text": "again"}`, "Answer.|again")
	w.eventually("the answer on the feed", func() bool { return strings.Contains(attached.log(), "Answer.|again") })

	w.model.Hold()
	defer w.model.Release()
	go func() { _, _ = inside.call(t.Context(), "a", `{"text": "cut short"}`) }()
	w.model.Await(4)
	p.stop()
	const a, chat = "invoke_agent a", "invoke_agent a > chat test"
	sink.holds(t, 4, a, chat, a, chat, a, chat, a+"!", chat+"!")
}

func TestMCPCuringKeepsWorkForAServerUpToMaxDepth(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("ws/all.yaml", manifests("Agent a {systemPrompt: Sort.}", "Queue inbox {maxDepth: 1}",
		"Curing c {agent: a, queuePrefix: inbox, expose: true}"))
	w.serve("-f", "ws").stop()
	e := w.stdioEditor(newestMCP, "-f", "ws")
	id := idIn(e.expect("curing_c", `{"text": "kept"}`, "The work is stored", "no server is running"))
	e.expect("curing_c", `{"text": "one too many"}`, toolError, "nothing was stored", "maxDepth of 1")
	w.ingest("c", "ingest goes past it")
	w.serve("-f", "ws")
	w.eventually("the artifacts", func() bool { return len(items[api.Artifact](w, "artifacts")) == 2 })
	e.expect("leather_run", id, `"state":"Succeeded"`, "kept")
}

func TestMCPCuringParksForAnApproval(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("ws/all.yaml", manifests("Toolset guarded {tools: [write_file], requireApproval: [write_file]}",
		"Agent a {systemPrompt: Write., toolsets: [guarded]}", "Curing c {agent: a, queue: inbox, expose: true}"))
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		if r.Last().Role != "tool" {
			return modeltest.Response{ToolCalls: []modeltest.ToolCall{{Name: "write_file", Arguments: `{"path": "x", "content": "x"}`}}}
		}
		return modeltest.Response{Content: "written"}
	})
	w.serve("-f", "ws")
	w.run("wait", "curing/c", "--for", "Ready")
	e := w.stdioEditor(newestMCP, "--wait", "1h")
	id := idIn(e.expect("curing_c", `{"text": "x"}`, `"state":"Parked"`, "leather approve"))
	w.run("approve", items[api.Approval](w, "approvals")[0].Name)
	w.shows("Succeeded", "get", "runs")
	e.expect("leather_run", id, `"answer":"written"`)
}

func TestMCPCallWaitsForAServersSlot(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("ws/all.yaml", manifests("Agent a {systemPrompt: Answer., expose: true}", "Curing c {agent: a, queue: inbox}",
		"Model default {model: m, concurrency: 1, endpoint: '"+w.model.URL+"'}"))
	w.serve("-f", "ws")
	w.model.Hold()
	w.ingest("c", "background")
	w.model.Await(1)
	e, answer := w.stdioEditor(newestMCP), make(chan string, 1)
	go func() {
		got, _ := e.call(t.Context(), "a", `{"text": "hi"}`)
		answer <- got
	}()
	w.eventually("two runs", func() bool { return len(items[api.Run](w, "runs")) == 2 })
	if n := len(w.model.Requests()); n != 1 {
		t.Errorf("the model has %d calls at once", n)
	}
	w.model.Release()
	e.holds(<-answer, "Answer.|hi")
}

func TestMCPOverTLSTakesTheLargestText(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("ws/a.yaml", exposedAgent("a", "systemPrompt: Answer."))
	w.model.Reply(func(modeltest.Request) modeltest.Response { return modeltest.Response{Content: "read"} })
	url := strings.Replace(w.serve("-f", "ws", "--tls-addr", "127.0.0.1:0", "--api-token", mcpToken).url(), "http:", "https:", 1)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(w.textOf("state/tls.crt")))
	secure := withMCPToken{&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	e := w.editor(&mcp.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: &http.Client{Transport: secure}}, withSessions)
	e.expect("a", `{"text": "`+strings.Repeat(`\u0001`, 1<<20)+`"}`, `"text":"read"`)
}

func TestMCPServeAnswersAPipeToItsEnd(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("ws/a.yaml", exposedAgent("a", "systemPrompt: Answer."))
	const call = `{"jsonrpc":"2.0","method":"tools/call","params":{"name":"a","arguments":{"text":"hi"}},"id":`
	out := w.pipe("\uFEFF"+strings.Join([]string{
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2024-11-05",` +
			`"capabilities":{},"clientInfo":{"name":"sh"}}}`,
		`{"jsonrpc":"2.0","method":"notifications/initialized"}`, "", "garbage", `{"id":2}`,
		call + `3}`, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":3}}`,
		`{"jsonrpc":"2.0","id":4,"method":"none"}`, call + `"last"}`,
	}, "\r\n"), "mcp", "serve", "-f", "ws")
	mustMatch(t, out, `"protocolVersion":"2024-11-05"`, `-32700,"message":"line 4 `,
		`-32600,"message":"line 5 `, `"id":4,"error"`, `"id":"last".*Answer.\|hi`)
}
