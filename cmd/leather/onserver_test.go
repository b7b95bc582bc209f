package main

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"leather/api"
)

// laptop returns a workspace that has nothing but the address of the server, and the token.
func (a *asked) laptop() (w *workspace, server []string) {
	return newWorkspace(a.t), []string{"--server", a.url, "--token", a.token}
}

func TestRunAndChatOnAServer(t *testing.T) {
	t.Parallel()
	a := serveAsked(newWorkspace(t), "")
	w, server := a.laptop()
	w.write("list.txt", "plums")
	for _, tc := range []struct {
		stdin string
		args  []string
		code  int
		want  string
	}{
		{"", []string{"run", "What now?"}, 0, "Help.|What now?"},
		{"a diff", []string{"run", "agent/helper"}, 0, "a diff"},
		{"", []string{"run", "Count them.", "--attach", "list.txt", "-o", "json"}, 0, `plums`},
		{"", []string{"run", "agent/sorter"}, 1, `the token "webui" may not ask agent/sorter`},
		{"", []string{"run", "Do it.", "--yolo"}, 2, "does not take --yolo"},
		{"", []string{"run", "own.agent.md"}, 2, "does not take own.agent.md"},
		{"", []string{"chat", "--agent", "sorter"}, 1, "may not ask agent/sorter"},
		{"/attach list.txt\nOne\nTwo\n/stats\n", []string{"chat"}, 0, "helper: Help.|Two\nagent:   helper"},
		{"/show\n/compact\n/show\n", []string{"chat", "--resume"}, 0, "compacted from"},
	} {
		stdout, stderr, code := w.try(tc.stdin, append(tc.args, server...)...)
		if code != tc.code || !strings.Contains(stdout+stderr, tc.want) {
			t.Errorf("%v: exit %d, want %d and %q\n%s%s", tc.args, code, tc.code, tc.want, stdout, stderr)
		}
	}
	if second := a.model.Requests()[4].Messages; len(second) != 4 || !strings.Contains(second[1].Content, "plums") {
		t.Errorf("the second turn sent %+v", second)
	}
	if calls := len(w.model.Requests()); calls > 0 {
		t.Errorf("this machine's model was called %d times", calls)
	}
}

func TestAServerInTheSettingsLeavesARunOnThisMachine(t *testing.T) {
	t.Parallel()
	a := serveAsked(newWorkspace(t), "")
	w, _ := a.laptop()
	w.write("agents/helper.agent.md", "---\nname: helper\n---\nHelp here.\n")
	w.env = append(w.env, "LEATHER_SERVER="+a.url, "LEATHER_TOKEN="+a.token, "LEATHER_AGENT_DIR="+w.path("agents"))
	commands := [][]string{{"run", "agent/helper"}, {"run", "--agent", "helper", "What now?"}, {"chat", "--agent", "helper"}}
	for _, args := range commands {
		if _, stderr, code := w.try("Hello\n", args...); code != 0 || !strings.Contains(stderr, "give --server") {
			t.Errorf("%v: exit %d\n%s", args, code, stderr)
		}
	}
	if here, there := len(w.model.Requests()), len(a.model.Requests()); here != len(commands) || there != 0 {
		t.Errorf("this machine's model was called %d times, and the server's %d", here, there)
	}
}

func TestARunOnAServerOutlastsItsRestartAndEndsAtCtrlC(t *testing.T) {
	t.Parallel()
	a := serveAsked(newWorkspace(t), "")
	w, server := a.laptop()
	a.model.Hold()
	stopped := w.spawn(append([]string{"run", "Never mind."}, server...)...)
	a.eventually("the first call", func() bool { return len(a.model.Requests()) == 1 })
	must(t, stopped.cmd.Process.Signal(syscall.SIGINT))
	if code := stopped.wait(); code != 130 {
		t.Errorf("exit %d after Ctrl-C", code)
	}
	a.shows("Cancelled", "get", "runs")

	patient := w.spawn(append([]string{"run", "Take your time."}, server...)...)
	a.eventually("the second call", func() bool { return len(a.model.Requests()) == 2 })
	a.server.kill()
	a.model.Release()
	a.restart(strings.TrimPrefix(a.url, "http://"))
	if code := patient.wait(); code != 0 || !strings.Contains(patient.log(), "Help.|Take your time.") {
		t.Errorf("exit %d after a restart:\n%s", code, patient.log())
	}
}

func TestWhoeverWaitsIsToldOfADebounce(t *testing.T) {
	t.Parallel()
	a := serveAsked(newWorkspace(t), "", "Curing calm {agent: sorter, queue: calm, key: same, debounce: 1h}")
	a.write("note.txt", "plums")
	ingest := []string{"ingest", "note.txt", "--kind", "note", "--curing", "calm"}
	first := a.spawn(append(ingest, "--wait")...)
	a.eventually("the reason for the wait", func() bool { return strings.Contains(first.log(), "waits for a quiet key") })
	a.run(ingest...)
	if code := first.wait(); code != 1 || !strings.Contains(first.log(), "took its place") {
		t.Errorf("exit %d after a newer item:\n%s", code, first.log())
	}
}

type withBearer string

func (token withBearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func TestMCPToolsKeepToATokensScope(t *testing.T) {
	t.Parallel()
	a := serveAsked(newWorkspace(t), "")
	for _, version := range []string{withSessions, newestMCP} {
		editorWith := func(flags ...string) *editor {
			token := a.run(append([]string{"token", "create", flags[1] + version}, flags...)...)
			client := &http.Client{Transport: withBearer(strings.TrimSpace(token))}
			return a.editor(&mcp.StreamableClientTransport{Endpoint: a.url + "/mcp", HTTPClient: client}, version)
		}
		asker, reader := editorWith("--scope", "ask", "--curing", "triage"), editorWith("--scope", "read")
		for tool, user := range map[string]*editor{"curing_triage": asker, "leather_queues": reader, "helper": nil} {
			for _, e := range []*editor{asker, reader} {
				_, err := e.call(t.Context(), tool, map[bool]string{true: `{}`, false: `{"text": "x"}`}[tool == "leather_queues"])
				if listed := e.tool(tool) != ""; listed != (e == user) || (err == nil) != listed {
					t.Errorf("%s is listed: %t, and a call gives %v", tool, listed, err)
				}
			}
		}
		own := items[api.Run](a.workspace, "runs")[0]
		asker.expect("leather_run", `{"id": "`+own.Name+`"}`, "Succeeded")
		a.pipe("private", "ingest", "--kind", "note", "--curing", "triage", "--wait")
		other := items[api.Run](a.workspace, "runs")[0]
		asker.expect("leather_run", `{"id": "`+other.Hides[0]+`"}`, toolError, "is no work of the token")
		asker.expect("leather_artifact", `{"id": "`+other.Artifact+`"}`, toolError, "is no work of the token")
		reader.expect("leather_artifact", `{"id": "`+other.Artifact+`"}`, "private")
	}
}
