package main

import (
	"context"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
)

const (
	withSessions = "2025-06-18"
	newestMCP    = ""

	exposedGreeter = "---\nname: greeter\nexpose: true\ndescription: Greets.\n" +
		"parameters: {who: \"\", tone: warm}\n---\nGreet {{who}}, {{tone}}.\n"
	exposedCuring = `{apiVersion: leather/v1, kind: Agent, metadata: {name: sorter}, spec: {systemPrompt: Sort.}}
---
{apiVersion: leather/v1, kind: Curing, metadata: {name: triage},
  spec: {agent: sorter, queue: inbox, maxAttempts: 1, expose: true}}
---
{apiVersion: leather/v1, kind: Curing, metadata: {name: lost}, spec: {agent: nobody, queue: other, expose: true}}
`
)

func exposedAgent(name, spec string) string {
	return "{apiVersion: leather/v1, kind: Agent, metadata: {name: " + name + "}, spec: {expose: true, " + spec + "}}\n"
}

func TestMCPServeAgents(t *testing.T) {
	t.Parallel()
	for name, connect := range map[string]func(*workspace) *editor{
		"stdio":              func(w *workspace) *editor { return w.stdioEditor(newestMCP, "-f", "ws") },
		"stdio, older":       func(w *workspace) *editor { return w.stdioEditor(withSessions, "-f", "ws") },
		"http":               func(w *workspace) *editor { return w.httpEditor(w.serveMCP("-f", "ws").url(), newestMCP) },
		"http with sessions": func(w *workspace) *editor { return w.httpEditor(w.serveMCP("-f", "ws").url(), withSessions) },
		"a server's own": func(w *workspace) *editor {
			w.env = append(w.env, "LEATHER_API_TOKEN="+mcpToken)
			return w.httpEditor(w.serve("-f", "ws", "--api", "--api-addr", "127.0.0.1:0").url(), withSessions)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			w.write("ws/greeter.agent.md", exposedGreeter)
			w.write("ws/hidden.agent.md", "---\nname: hidden\n---\nHide.\n")
			e := connect(w)
			e.holds(e.tool("greeter"), "Greets.", `"required":["who"]`, `"tone"`)
			e.holds(e.tool("leather_queues"), `"readOnlyHint":true`)
			e.expect("greeter", `{"text": "{{tone}}", "parameters": {"who": "you"}}`, "Greet you, warm.|{{tone}}")
			e.expect("greeter", `{"text": "hi"}`, toolError, "parameters")
			if runs := items[api.Run](w, "runs"); len(runs) != 1 || runs[0].Phase != api.Succeeded {
				t.Fatalf("runs: %+v", runs)
			}
			w.eventually("progress", func() bool { return e.progress.Load() >= 3 })
			if got, err := e.call(t.Context(), "hidden", `{}`); err == nil {
				t.Errorf("what is not exposed answered %s", got)
			}
			cancelsARun(e)
			followsEdits(e)
		})
	}
}

func cancelsARun(e *editor) {
	e.w.model.Hold()
	defer e.w.model.Release()
	ctx, cancel := context.WithCancel(e.w.t.Context())
	go func() {
		e.w.model.Await(2)
		cancel()
	}()
	_, _ = e.call(ctx, "greeter", `{"parameters": {"who": "me"}}`)
	e.w.shows("Cancelled", "get", "runs")
}

func followsEdits(e *editor) {
	before := e.changes.Load()
	e.w.write("ws/greeter.agent.md", strings.Replace(exposedGreeter, "expose: true\n", "", 1))
	e.w.eventually("list_changed", func() bool { return e.changes.Load() > before })
	e.w.eventually("the tool to go", func() bool { return e.tool("greeter") == "" })
	if got, err := e.call(e.w.t.Context(), "greeter", `{"parameters": {"who": "me"}}`); err == nil {
		e.w.t.Errorf("what is no longer exposed answered %s", got)
	}
}

func TestMCPServeAgentsKeepTheirLimits(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.atNoon()
	w.write("ws/label.yaml",
		exposedAgent("label", `systemPrompt: Label., budget: {runsPerDay: 1}, outputSchema: {type: object, required: [label]}`))
	w.write("ws/writer.yaml", exposedAgent("writer", `systemPrompt: Write., toolsets: [guarded]`)+
		"---\n{apiVersion: leather/v1, kind: Toolset, metadata: {name: guarded}, spec: "+
		"{tools: [write_file], requireApproval: [write_file]}}\n")
	w.write("ws/lost.yaml", exposedAgent("lost", `modelRef: none`))
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		if strings.HasPrefix(r.System(), "Write.") && r.Last().Role != "tool" {
			return modeltest.Response{ToolCalls: []modeltest.ToolCall{{Name: "write_file", Arguments: `{"path": "x", "content": "x"}`}}}
		}
		return modeltest.Response{Content: `{"label": "bug"}`}
	})
	e := w.stdioEditor(newestMCP, "-f", "ws")
	e.holds(e.tool("label"), `"outputSchema":{"required":["label"]`)
	e.expect("label", `{"text": "x"}`, `"structuredContent":{"label":"bug"}`)
	e.expect("label", `{"text": "x"}`, toolError, "runsPerDay")
	e.expect("writer", `{}`, "write_file was denied")
	w.shows("Denied +writer", "get", "approvals", "--field-selector", "state=Denied")
	e.expect("lost", `{}`, toolError, "not found")
	e.expect("leather_resources", `{"name": "lost"}`, `"ready":false`, "not found")
	e.expect("writer", `{"text": "`+strings.Repeat("x", 1<<20+1)+`"}`, toolError, "limit of 1 MiB")
	w.write("ws/writer.yaml", "{apiVersion: leather/v1, kind: Agent, metadata: {name: writer}, spec: {typo: 1}}")
	e.expect("writer", `{}`, "write_file was denied")
	w.model.SetDown(http.StatusServiceUnavailable)
	e.expect("writer", `{}`, toolError, "503")
	w.write("ws/model.yaml", "{apiVersion: leather/v1, kind: Model, metadata: {name: none}, spec: {provider: echo, suspend: true}}")
	e.expect("lost", `{}`, toolError, "model/none is suspended")
}

func TestMCPServeRunsTheServingRevision(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("ws/a.yaml", "{apiVersion: leather/v1, kind: Agent, metadata: {name: a}, spec: {systemPrompt: Good.}}")
	w.write("ws/eval.yaml", "{apiVersion: leather/v1, kind: Eval, metadata: {name: e}, spec: {agent: a, "+
		"gate: true, cases: [{name: c, input: x, expect: {contains: [Good]}}]}}")
	w.serve("-f", "ws")
	w.run("wait", "agent/a", "--for", "Ready")
	revision := items[api.Agent](w, "agents")[0].Status.Revision
	w.write("ws/a.yaml", exposedAgent("a", "systemPrompt: Good."))
	w.shows("expose: true", "get", "agent/a", "-o", "yaml")
	beside := w.stdioEditor(newestMCP)
	beside.expect("a", `{"text": "hi"}`, "Good.|hi")
	w.write("ws/a.yaml", exposedAgent("a", "systemPrompt: Bad."))
	w.shows("candidate: ", "get", "agent/a", "-o", "yaml")
	beside.expect("a", `{"text": "hi"}`, "Good.|hi")
	w.stdioEditor(newestMCP, "-f", "ws").expect("a", `{"text": "hi"}`, "Good.|hi")
	for _, run := range items[api.Run](w, "runs") {
		if run.Revision != revision {
			t.Errorf("a run is on %s, and before expose the agent was %s", run.Revision, revision)
		}
	}
}

func TestMCPServeCurings(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.env = append(w.env, "LEATHER_API_TOKEN="+mcpToken)
	w.write("ws/all.yaml", exposedCuring)
	e := w.stdioEditor(newestMCP, "-f", "ws", "--wait", "1m")
	e.expect("curing_triage", `{"text": "x"}`, toolError, "nothing was stored", "leather serve -f")
	server := w.serve("-f", "ws", "--api", "--api-addr", "127.0.0.1:0")
	w.run("wait", "curing/triage", "--for", "Ready")
	e.holds(e.tool("curing_triage"), `"required":["text"]`, `"outputSchema"`)
	e.expect("curing_triage", `{"text": "first"}`, "first", `"state":"Succeeded"`)
	e.expect("curing_lost", `{"text": "x"}`, "The work is stored", "not ready", "nobody")
	e.expect("leather_resources", `{"kind": "curings"}`, "curing/lost", "nobody", `"tool":"curing_triage"`)

	w.model.Reply(func(modeltest.Request) modeltest.Response {
		return modeltest.Response{Content: strings.Repeat("€", 11000) + "end"}
	})
	w.model.Hold()
	remote := w.stdioEditor(withSessions, "--server", server.url(), "--token", mcpToken, "--wait", "0s")
	id := idIn(remote.expect("curing_triage", `{"text": "second"}`, "Ask leather_run"))
	w.model.Await(2)
	remote.expect("leather_queues", `{}`, `"name":"inbox","running":1`)
	remote.expect("leather_run", id, `"state":"Running"`)
	w.model.Release()
	w.eventually("the artifact", func() bool { return len(items[api.Artifact](w, "artifacts")) == 2 })
	got := remote.expect("leather_run", id, `"state":"Succeeded"`, `"next":32766`)
	artifact := regexp.MustCompile(`"artifact":("[^"]+")`).FindStringSubmatch(got)[1]
	remote.expect("leather_artifact", `{"offset": 32766, "id": `+artifact+`}`, `"content":"€`, `€end"`)
	remote.expect("leather_run", `{"id": "run_none"}`, toolError, "not found")

	w.model.Reply(modeltest.Refusing(http.StatusBadRequest, "no good"))
	e.expect("curing_triage", `{"text": "third"}`, toolError, "no good")
}

func TestMCPServeNeedsTheToken(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	for _, p := range []*process{w.serveMCP(), w.serve("--api", "--api-addr", "127.0.0.1:0")} {
		for _, c := range []struct {
			token, origin string
			want          int
		}{
			{"", "", http.StatusUnauthorized},
			{"wrong", "", http.StatusUnauthorized},
			{mcpToken, "https://other.example", http.StatusForbidden},
		} {
			req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, p.url()+"/mcp", strings.NewReader("{}"))
			req.Header.Set("Authorization", "Bearer "+c.token)
			req.Header.Set("Origin", c.origin)
			resp, err := http.DefaultClient.Do(req)
			if err != nil {
				t.Fatal(err)
			}
			_ = resp.Body.Close()
			if resp.StatusCode != c.want {
				t.Errorf("%+v: %s", c, resp.Status)
			}
		}
		w.httpEditor(p.url(), withSessions).expect("leather_queues", `{}`, `"items":[]`)
		p.stop()
	}
}

func TestMCPServeCallsShareAModel(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("ws/a.yaml", exposedAgent("a", "systemPrompt: Answer.")+
		"---\n{apiVersion: leather/v1, kind: Model, metadata: {name: default}, spec: {model: m, concurrency: 1, endpoint: '"+
		w.model.URL+"'}}\n")
	e := w.stdioEditor(newestMCP, "-f", "ws")
	w.model.Hold()
	var calls sync.WaitGroup
	for range 3 {
		calls.Go(func() {
			if got, err := e.call(t.Context(), "a", `{"text": "hi"}`); err != nil || !strings.Contains(got, "Answer.|hi") {
				t.Errorf("%s, %v", got, err)
			}
		})
	}
	w.model.Await(1)
	w.eventually("three runs", func() bool { return len(items[api.Run](w, "runs")) == 3 })
	if n := len(w.model.Requests()); n != 1 {
		t.Errorf("the model has %d calls at once", n)
	}
	w.model.Release()
	calls.Wait()
}
