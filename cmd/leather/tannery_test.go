package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/dev/modeltest"
)

// declare writes ws/all.yaml: an agent named a, and a resource for each "Kind name spec".
func (w *workspace) declare(resources ...string) {
	w.t.Helper()
	var all strings.Builder
	for _, r := range append(resources, "Agent a {systemPrompt: S}") {
		f := strings.SplitN(strings.Replace(r, "\n", " \n", 1), " ", 3) // A spec may start on the next line.
		fmt.Fprintf(&all, "---\napiVersion: leather/v1\nkind: %s\nmetadata: {name: %s}\nspec: %s\n", f[0], f[1], f[2])
	}
	w.write("ws/all.yaml", all.String())
}

// answersOf waits for a curing to have n artifacts, and returns their text, sorted.
func (w *workspace) answersOf(curing string, n int) (texts []string) {
	w.t.Helper()
	w.eventually(fmt.Sprintf("%d artifacts of %s", n, curing), func() bool {
		texts = nil
		for _, a := range items[api.Artifact](w, "artifacts") {
			if a.Curing == curing {
				texts = append(texts, a.Content)
			}
		}
		return len(texts) >= n
	})
	if len(texts) != n {
		w.t.Fatalf("%s has %d artifacts, want %d: %q", curing, len(texts), n, texts)
	}
	slices.Sort(texts)
	return texts
}

// failWhile makes the model refuse every request but probes for as long as the result is set.
func (w *workspace) failWhile() *atomic.Bool {
	failing := new(atomic.Bool)
	failing.Store(true)
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		if failing.Load() && !r.IsProbe() {
			return modeltest.Response{Status: http.StatusBadRequest, Content: "not today"}
		}
		return modeltest.Response{Content: r.LastUser()}
	})
	return failing
}

func (w *workspace) wantModelCalls(n int) {
	w.t.Helper()
	if got := len(w.model.Requests()); got != n {
		w.t.Errorf("the model had %d calls, want %d", got, n)
	}
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// sendHook makes a request with pairs of headers, and wants a status.
func sendHook(t *testing.T, want int, method, url, body string, headers ...string) string {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	reply, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != want {
		t.Fatalf("%s %s: status %d, want %d: %s %v", method, url, reply.StatusCode, want, text, err)
	}
	return string(text)
}

// asGitHub delivers a pull request event to the webhook named github, signed with the key "key".
func asGitHub(t *testing.T, want int, server *process, id, body string) string {
	t.Helper()
	mac := hmac.New(sha256.New, []byte("key"))
	mac.Write([]byte(body))
	return sendHook(t, want, http.MethodPost, server.url()+"/webhooks/github", body,
		"X-GitHub-Event", "pull_request", "X-GitHub-Delivery", id, "X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
}

func (w *workspace) serveHooks(dir string) *process {
	w.t.Helper()
	return w.serve("-f", dir, "--webhook-addr", "127.0.0.1:0")
}

func TestWebhookListener(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.env = append(w.env, "HOOK=key")
	w.declare("Webhook github {secret: {env: HOOK}}", "Webhook keyless {secret: {env: UNSET}}",
		"Route r {match: {source: github}, curing: c}", "Curing c {agent: a, queue: q}")
	server := w.serveHooks("ws")
	sendHook(t, http.StatusOK, http.MethodGet, server.url()+"/healthz", "")
	for _, path := range []string{"/intake?kind=note", "/apis/leather/v1/curings", "/status"} {
		sendHook(t, http.StatusNotFound, http.MethodPost, server.url()+path, "x")
	}
	w.shows(`^keyless +False .*UNSET`, "get", "webhooks")
	asGitHub(t, http.StatusAccepted, server, "one", "first")
	w.answersOf("c", 1)

	server.kill()
	server = w.serveHooks("ws")
	wantParts(t, asGitHub(t, http.StatusAccepted, server, "one", "first"), `"duplicate":true`)
	asGitHub(t, http.StatusAccepted, server, "two", "second")
	wantParts(t, strings.Join(w.answersOf("c", 2), ""), "first", "second")
	w.shows(`^github +True .* 2 +0 `, "get", "webhooks")
}

func TestBusyIntakePortIsFatal(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	w := newWorkspace(t)
	for _, flag := range []string{"--api-addr", "--webhook-addr"} {
		server := w.spawn("serve", fmt.Sprint("--api=", flag == "--api-addr"), flag, taken.Addr().String())
		if code := server.wait(); code != 1 {
			t.Errorf("%s: exit %d, want 1", flag, code)
		}
		wantParts(t, server.log(), "address already in use", "choose another "+flag)
	}
}

func TestIngestIsRoutedByItsKind(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.declare("Route r {match: {source: cli, eventType: note}, curing: c}", "Curing c {agent: a, queue: q}")
	wantParts(t, w.pipe("x", "ingest", "-f", "ws", "--kind", "note"), "queue     q")
	if out := w.pipe("x", "ingest", "-f", "ws", "--kind", "other"); strings.Contains(out, "queue") {
		t.Errorf("another kind was routed:\n%s", out)
	}
}

func TestFlowFaultsAreToldAtApply(t *testing.T) {
	t.Parallel()
	for want, resource := range map[string]string{
		"must not end in /":           "Curing c {agent: a, queuePrefix: join/}",
		`nothing consumes queue "b"`:  "Curing c {agent: a, queue: q, output: {queue: b}}",
		"goes round in a cycle":       "Curing c {agent: a, queue: q, output: {queue: q}}",
		"unknown name body":           "Curing c {agent: a, queue: q, output: {branches: [{when: body.x, queue: q}]}}",
		"there are input, item, body": "Route r {match: {source: s, when: output.x}, curing: c}",
		"never":                       `Lifecycle l {agent: a, schedule: "0 0 30 2 *"}`,
	} {
		w := newWorkspace(t)
		w.declare(resource)
		stdout, stderr, _ := w.try("", "apply", "-f", "ws")
		wantParts(t, stdout+stderr, want, "all.yaml:5")
	}
}

func TestFanInJoinsEachDeliveryOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ output, join string }{
		"prefix": {"join/{{correlation_id}}", "queuePrefix: join"},
		"fixed":  {"join", "queue: join, collectBy: correlation_id"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			w.env = append(w.env, "HOOK=key")
			w.declare("Webhook github {secret: {env: HOOK}}",
				"Route left {match: {source: github}, curing: left}", "Route right {match: {source: github}, curing: right}",
				"Curing left {agent: a, queuePrefix: left, output: {queue: '"+c.output+"'}}",
				"Curing right {agent: a, queue: right, output: {queue: '"+c.output+"'}}",
				"Curing join {agent: a, collectSize: 2, "+c.join+"}")
			server := w.serveHooks("ws")
			w.run("suspend", "curing/right")
			w.shows(`^right +False`, "get", "curings")
			asGitHub(t, http.StatusAccepted, server, "1", "apple")
			asGitHub(t, http.StatusAccepted, server, "2", "pear")
			w.shows(`Waiting groups(?s:.*1 of 2){2}`, "describe", "curing/join")
			w.shows(`^right +False +a +right +2 `, "get", "curings")

			server.kill()
			w.serveHooks("ws")
			w.run("resume", "curing/right")
			var got [][2]int
			for _, text := range w.answersOf("join", 2) {
				wantParts(t, text, "--- ANALYSIS 1 (from: left) ---", "--- ANALYSIS 2 (from: right) ---")
				got = append(got, [2]int{strings.Count(text, "apple"), strings.Count(text, "pear")})
			}
			if !slices.Contains(got, [2]int{2, 0}) || !slices.Contains(got, [2]int{0, 2}) {
				t.Errorf("the groups were mixed; apples and pears in each: %v", got)
			}
			w.wantModelCalls(6)
		})
	}
}

func TestFanInDeadline(t *testing.T) {
	t.Parallel()
	for queue, join := range map[string]string{"join/x": "queuePrefix: join", "join": "queue: join, collectBy: curing_name"} {
		t.Run(join, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			curing := "Curing join {agent: a, collectSize: 2, " + join + ", collectTimeoutSeconds: "
			add := func(text string) { w.pipe(text, "ingest", "--kind", "note", "--curing", "join", "--queue", queue) }
			w.declare(curing + "1}")
			w.serve("-f", "ws")
			add("early")
			w.shows(queue+`-dlq .*only 1 of 2 items`, "dlq", "inspect")
			w.shows(`^join +True +a +\S+ +0 +0 +0 +1 `, "get", "curings")

			w.declare(curing + "0}")
			w.eventually("the edit", func() bool { return items[api.Curing](w, "curings")[0].Status.ObservedGeneration == 2 })
			add("late")
			w.run("dlq", "requeue", "--all")
			wantParts(t, w.answersOf("join", 1)[0], "early", "late")
		})
	}
}

func TestFanInReachesLaterPages(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.declare("Curing join {agent: a, queuePrefix: join, collectSize: 2, pageSizeBytes: 10}")
	var hide string
	for _, text := range []string{"short", "0123456789the end"} {
		hide = strings.Fields(w.pipe(text, "ingest", "--kind", "note", "--queue", "join/x"))[1]
	}
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		if r.Last().Role == "tool" || len(r.Tools) == 0 {
			return modeltest.Response{Content: r.Last().Content}
		}
		return modeltest.Response{ToolCalls: []modeltest.ToolCall{{
			Name: "hide_jump", Arguments: `{"page":2,"hide_id":"` + hide + `"}`,
		}}}
	})
	w.serve("-f", "ws")
	wantParts(t, w.answersOf("join", 1)[0], "the end")
}

func TestFailedGroupIsRequeuedWhole(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	failing := w.failWhile()
	w.declare("Curing join {agent: a, queue: join, collectSize: 2, collectBy: curing_name, maxAttempts: 2}")
	w.serve("-f", "ws")
	w.ingest("join", "one")
	w.ingest("join", "two")
	w.shows(`(?s)join-dlq.*join-dlq`, "dlq", "inspect")
	failing.Store(false)
	w.run("dlq", "requeue", firstDeadLetter(w, "join-dlq"))
	wantParts(t, w.answersOf("join", 1)[0], "one", "two")
}

func firstDeadLetter(w *workspace, queue string) string {
	_, rows, _ := strings.Cut(w.run("dlq", "inspect", "--queue", queue), "\n")
	return strings.Fields(rows)[0]
}

func TestFirstMatchingBranchWins(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		return modeltest.Response{Content: strings.Split(r.LastUser(), "\n")[2]} // the page's content
	})
	w.declare("Curing high {agent: a, queue: high}", "Curing low {agent: a, queue: low}", "Curing rest {agent: a, queue: rest}",
		"Curing sort {agent: a, queue: in, output: {queue: rest, branches: [{when: output.n > 5, "+
			"queue: high}, {when: output.n > 1, queue: low}]}}")
	w.serve("-f", "ws")
	want := map[string][]string{"high": {`{"n":9}`}, "low": {`{"n":2}`}, "rest": {"prose", `{"n":"many"}`, `{"n":0}`, `{}`}}
	for curing, texts := range want {
		for _, text := range texts {
			w.ingest("sort", text)
		}
		if diff := cmp.Diff(texts, w.answersOf(curing, len(texts))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", curing, diff)
		}
	}
	w.shows(`BranchFailed`, "describe", "curing/sort")
}

func TestDeadLettersOnALiveServer(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	failing := w.failWhile()
	w.declare("Curing c {agent: a, queue: q, maxAttempts: 2}", "Curing d {agent: a, queue: other}")
	w.serve("-f", "ws")
	w.pipe("no dead letter", "ingest", "--kind", "note", "--queue", "SHOUTED-DLQ")
	w.pipe("stands for a failed tool call", "ingest", "--kind", "note", "--queue", "outbound-dlq")
	for _, text := range []string{"one", "two", "three"} {
		w.ingest("c", text)
	}
	w.shows(`^c +True +a +q +0 +0 +0 +3 `, "get", "curings")
	w.shows(` 2 +\S+ +q-dlq +run\S+ .*not today`, "dlq", "inspect")
	w.wantFailedAttempts(6)

	failing.Store(false)
	_, stderr, code := w.try("", "dlq", "requeue", firstDeadLetter(w, "q-dlq"), "nonesuch")
	if code != 1 || !strings.Contains(stderr, "nonesuch") {
		t.Errorf("an unknown id: exit %d, %s", code, stderr)
	}
	w.run("dlq", "requeue", firstDeadLetter(w, "q-dlq"))
	w.shows(`^c +True +a +q +0 +0 +1 +2 `, "get", "curings")
	w.run("dlq", "requeue", "--all", "--work-queue", "other")
	w.answersOf("d", 2)
	wantParts(t, w.run("dlq", "inspect"), "outbound-dlq")
	w.shows(`^c +True +a +q +0 +0 +1 +0 `, "get", "curings")
}
