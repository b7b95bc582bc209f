package main

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"leather/internal/dev/modeltest"
)

// receiver stands for the services that deliveries go to.
type receiver struct {
	url string
	mu  sync.Mutex
	// statuses answer the first requests. The rest get 200.
	statuses []int
	got      []receivedPost
}

type receivedPost struct{ path, key, body string }

func newReceiver(t *testing.T, statuses ...int) *receiver {
	rc := &receiver{statuses: statuses}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		rc.mu.Lock()
		defer rc.mu.Unlock()
		if n := len(rc.got); n < len(rc.statuses) {
			w.WriteHeader(cmp.Or(rc.statuses[n], http.StatusOK))
		}
		rc.got = append(rc.got, receivedPost{r.URL.Path, r.Header.Get("Idempotency-Key"), string(body)})
	}))
	t.Cleanup(server.Close)
	rc.url = server.URL
	return rc
}

// await returns the requests to a path, of which there must come exactly n.
func (rc *receiver) await(w *workspace, path string, n int) (got []receivedPost) {
	w.t.Helper()
	w.eventually("requests to "+path, func() bool {
		rc.mu.Lock()
		defer rc.mu.Unlock()
		got = slices.DeleteFunc(slices.Clone(rc.got), func(p receivedPost) bool { return p.path != path })
		return len(got) >= n
	})
	if len(got) != n {
		w.t.Fatalf("%s had %d requests, want %d: %q", path, len(got), n, got)
	}
	return got
}

func TestAnswerGoesToEveryOutput(t *testing.T) {
	t.Parallel()
	w, rc := newWorkspace(t), newReceiver(t)
	w.declare("Notifier n {type: webhook, url: '"+rc.url+"/notify'}", "Curing c {agent: a, queue: next}",
		"Lifecycle l {agent: a, schedule: once, prompt: hello, output: [{type: file, path: 'out/{{agent}}.txt'}, {type: artifact}, "+
			"{type: queue, queue: next}, {type: http, url: '"+rc.url+"/http'}, {type: notify, backend: n}]}")
	w.serve("-f", "ws")
	for _, text := range []string{w.textOf("ws/out/l.txt"), w.answersOf("l", 1)[0], w.answersOf("c", 1)[0],
		rc.await(w, "/http", 1)[0].body, rc.await(w, "/notify", 1)[0].body} {
		wantParts(t, text, "S|hello")
	}
}

func TestAPathThatRunsAwayOnlyTodayIsAnEvent(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.declare(`Lifecycle l {agent: a, schedule: once, prompt: hello, output: [{type: artifact}, ` +
		`{type: file, path: '{{if gt .date "2000"}}{{range 2000000000}}{{end}}{{end}}out.txt'}]}`)
	w.serve("-f", "ws")
	w.shows(`OutputFailed.*more steps than the limit`, "describe", "lifecycle/l")
	wantParts(t, w.answersOf("l", 1)[0], "S|hello")
}

func TestFailedDeliveryNeverRerunsTheModel(t *testing.T) {
	t.Parallel()
	w, rc := newWorkspace(t), newReceiver(t, http.StatusServiceUnavailable, http.StatusForbidden)
	w.declare("Lifecycle l {agent: a, schedule: '0 0 29 2 *', prompt: hello, output: [{type: http, url: '" + rc.url + "/in'}]}")
	server := w.serve("-f", "ws")
	w.run("trigger", "lifecycle/l")
	w.shows(` 2 +\S+ +outbox-dlq +run\S+ +status 403`, "dlq", "inspect")
	w.shows(`DeliveryFailed`, "describe", "lifecycle/l")
	server.kill()
	w.serve("-f", "ws")
	w.run("dlq", "requeue", "--all")
	if got := rc.await(w, "/in", 3); got[0].key == "" || got[0] != got[1] || got[0] != got[2] {
		t.Errorf("the attempts differ, or have no idempotency key: %q", got)
	}
	w.wantModelCalls(1)
}

func TestNotifyOn(t *testing.T) {
	t.Parallel()
	w, rc := newWorkspace(t), newReceiver(t)
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		if strings.Contains(r.LastUser(), "broken") {
			return modeltest.Response{Status: http.StatusBadRequest, Content: "not today"}
		}
		if r.IsProbe() {
			return modeltest.Response{Content: "pong"}
		}
		return modeltest.Response{Content: strings.Split(r.LastUser(), "\n")[2]} // the page's content
	})
	var resources, outputs []string
	for _, on := range []string{"always", "change", "failure"} {
		resources = append(resources, "Notifier "+on+" {type: webhook, url: '"+rc.url+"/"+on+"'}")
		outputs = append(outputs, "{type: notify, backend: "+on+", 'on': "+on+"}")
	}
	w.declare(append(resources,
		"Lifecycle l {agent: a, queueInput: q, queueMaxAttempts: 1, output: ["+strings.Join(outputs, ",")+"]}")...)
	for _, text := range []string{"up", "up", "down", "broken", "down", "up"} {
		w.pipe(text, "ingest", "--kind", "note", "--queue", "q")
	}
	w.serve("-f", "ws")
	rc.await(w, "/always", 5)
	wantParts(t, rc.await(w, "/change", 3)[2].body, "up")
	wantParts(t, rc.await(w, "/failure", 1)[0].body, "not today")
}

func TestCachedAnswerStillNotifiesForACuring(t *testing.T) {
	t.Parallel()
	w, rc := newWorkspace(t), newReceiver(t)
	w.declare("Notifier n {type: webhook, url: '"+rc.url+"/n'}", "Agent cached {systemPrompt: S, cache: {enabled: true, key: same}}",
		"Curing c {agent: cached, queue: q, output: {notify: n}}")
	w.serve("-f", "ws")
	w.ingest("c", "one")
	w.ingest("c", "one")
	rc.await(w, "/n", 2)
	w.wantModelCalls(1)
}

func TestARunSaysThatItsCachedAnswerSkipsTheOutputs(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.declare("Agent cached {systemPrompt: S, cache: {enabled: true}}",
		"Lifecycle l {agent: cached, schedule: once, prompt: hello, output: [{type: artifact}]}")
	w.serve("-f", "ws")
	w.answersOf("l", 1)
	w.run("trigger", "lifecycle/l")
	w.shows(`OutputsSkipped.*from the cache`, "describe", "lifecycle/l")
	w.wantModelCalls(1)
}

func TestLongMessageWaitsForItsNotifierAndArrivesWhole(t *testing.T) {
	t.Parallel()
	w, rc := newWorkspace(t), newReceiver(t, 0, http.StatusBadGateway)
	long := strings.Repeat("wörd ", 2000) + "end"
	w.model.Reply(func(modeltest.Request) modeltest.Response { return modeltest.Response{Content: long} })
	w.env = append(w.env, "BOT=token")
	w.declare("Notifier n {type: telegram, apiUrl: '"+rc.url+"', chatId: '1', token: {env: BOT}}",
		"Curing c {agent: a, queue: q, output: {notify: n}}")
	w.serve("-f", "ws")
	w.run("suspend", "notifier/n")
	w.shows(`Degraded +True`, "describe", "curing/c")
	w.ingest("c", "x")
	w.shows(`^n +False +telegram +1 `, "get", "notifiers")
	w.run("resume", "notifier/n")

	var whole string
	// The second part is refused once, and only that part is sent again.
	for _, p := range slices.Delete(rc.await(w, "/bottoken/sendMessage", 4), 1, 2) {
		var message struct{ Text string }
		if err := json.Unmarshal([]byte(p.body), &message); err != nil {
			t.Fatal(err)
		}
		whole += message.Text
	}
	if whole != "[a]\n\n"+long {
		t.Errorf("the parts make %d bytes, from %q", len(whole), whole[:20])
	}
	w.shows(`^n +True +telegram +0 `, "get", "notifiers")
	w.eventually("the fault to clear", func() bool {
		return !strings.Contains(w.run("get", "notifier/n", "-o", "json"), "DeliveryFailing")
	})
}

func TestCommandTriesItsOwnDeliveries(t *testing.T) {
	t.Parallel()
	w, rc := newWorkspace(t), newReceiver(t, http.StatusServiceUnavailable)
	w.write("job/a.agent.md", "---\nname: a\n---\nS\n")
	w.write("job/a.lifecycle.yaml", "agent: a\nschedule: '@daily'\nprompt: hello\noutput:\n  - {type: http, url: '"+rc.url+"/in'}\n"+
		"  - {type: file, path: '"+w.path("answer.txt")+"'}\n")
	w.run("run", "job/a.agent.md")
	wantParts(t, w.textOf("answer.txt"), "S|hello")
	rc.await(w, "/in", 1)
	w.serve()
	rc.await(w, "/in", 2)
	w.wantModelCalls(1)
}
