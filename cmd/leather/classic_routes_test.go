package main

import (
	"bufio"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
)

var onAnyPort = []string{"--api", "--api-addr", "127.0.0.1:0"}

// curl makes a request given as "METHOD PATH", and returns the reply as "CODE BODY".
func (p *process) curl(request string) string {
	p.t.Helper()
	resp := p.open(request)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		p.t.Fatal(err)
	}
	return strings.TrimSuffix(fmt.Sprintf("%d %s", resp.StatusCode, body), "\n")
}

func (p *process) open(request string) *http.Response {
	p.t.Helper()
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(p.t.Context(), method, p.url()+path, strings.NewReader("body"))
	if err != nil {
		p.t.Fatal(err)
	}
	resp, err := (&http.Client{Timeout: patience}).Do(req)
	if err != nil {
		p.t.Fatal(err)
	}
	return resp
}

// answers checks pairs of a request and its whole reply, in which … stands for any text.
func (p *process) answers(pairs ...string) {
	p.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		pattern := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pairs[i+1]), "…", ".*") + "$"
		if got := p.curl(pairs[i]); !regexp.MustCompile(pattern).MatchString(got) {
			p.t.Errorf("%s:\n got %s\nwant %s", pairs[i], got, pairs[i+1])
		}
	}
}

func TestClassicTanneryRoutes(t *testing.T) {
	t.Parallel()
	w := newTannery(t, oldState)
	w.write("curings/sort.curing.yaml", "name: sort\nagent: sorter\nqueue: other\n")
	p := w.serve(append(withTannery, onAnyPort...)...)
	p.answers(
		"GET /queues", `200 [{"name":"inbox","len":2},{"name":"inbox-dlq","len":1},{"name":"other","len":0},`+
			`{"name":"outbound-dlq","len":1},{"name":"scan/x-dlq","len":1},{"name":"spare","len":0}]`,
		"GET /queues/inbox", `200 {"name":"inbox","len":2,"head":`+oldItem+`}`,
		"GET /queues/outbound-dlq", `200 {…,"head":`+oldState["state/queues/outbound-dlq.jsonl"]+`}`,
		"GET /queues/no/such", `200 {"name":"no/such","len":0}`,
		"POST /queues/scan/x/requeue", `200 {"requeued":1,"failed":null}`,
		"GET /queues/scan/x", `200 {"name":"scan/x","len":1,"head":{"id":"item_4",…"attempt_count":2}}`,
		"DELETE /queues/inbox", `400 {"error":"…"}`,
		"DELETE /queues/@schedule:x?confirm=yes", `400 {"error":"…"}`,
		"OPTIONS /queues/inbox?confirm=yes", `204 `,
		"DELETE /queues/inbox?confirm=yes", `200 {"drained":2}`,
		"GET /hides", `200 [{"id":"hide_note_3",…},`+oldHide+`]`,
		"POST /hides", `405 {"error":"…"}`,
		"GET /hides/hide_note_1", `200 `+oldHide,
		"PUT /hides/hide_note_1", `404 …`,
		"GET /hides/hide_note_1/cuts/1", `200 {"HideID":"hide_note_1","Source":"cli","PageNumber":1,"TotalPages":1,`+
			`"SizeBytes":5,"Content":"first","IsFinal":true,"ReflectionHint":""}`,
		"GET /hides/hide_note_1/cuts/2", `500 {"error":"…"}`,
		"DELETE /hides/hide_note_1", `204 `,
		"DELETE /hides/hide_note_1", `204 `,
		"GET /hides/hide_note_1/cuts/1", `404 {"error":"…"}`,
		"GET /artifacts?curing=sort", `200 [`+oldArtifact+`]`,
		"GET /artifacts?curing=none", `200 []`,
		"GET /artifacts/artifact_1", `200 `+oldArtifact,
		"GET /artifacts/none", `404 {"error":"…"}`,
		"DELETE /artifacts/artifact_1", `405 {"error":"…"}`,
		"GET /curings",
		`200 [{"name":"sort","agent":"sorter","hide_types":null,"queue":"other","page_size_bytes":3800,"max_attempts":3,`+
			`"timeout_seconds":0,"output":{},"source_path":"…/sort.curing.yaml"}]`,
		"GET /workers", `200 []`,
		"GET /jobs", `200 []`,
		"GET /history", `200 []`,
		"GET /metrics", `200 {"agents":{},"leather_tool_retry_total":0,"leather_tool_backoff_total":0,`+
			`"leather_tool_rate_limit_wait_total":0,"leather_outbound_dlq_depth":1}`,
		"GET /cache/stats", `200 {"dir":"…/cache","entry_count":0,"expired_count":0,"size_bytes":0}`,
		"GET /replay/control?action=pause", `404 …`,
	)
}

func TestClassicWorkerDoesNotRequeueItsImportedItems(t *testing.T) {
	t.Parallel()
	feed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `[{"id":1},{"id":2}]`)
	}))
	t.Cleanup(feed.Close)
	w := newWorkspace(t)
	w.write("state/queues/news.jsonl", `{"id":"poll-1","payload":{"id":1},"enqueued_at":1700000000,"attempt_count":0}`)
	w.write("workers/poll.worker.yaml",
		"name: poll\ntype: http_poll\ninterval: 1h\nurl: "+feed.URL+"\noutput:\n  queue: news\n  dedup_key: id\n")
	p := w.serve(append(onAnyPort, "--worker-dir", "workers")...)
	w.eventually("the poll", func() bool { return !strings.Contains(p.curl("GET /workers"), `"last_poll_at":0`) })
	p.answers("GET /workers",
		`200 [{"name":"poll","type":"http_poll","interval":"1h0m0s","queue":"news","last_poll_at":…,"queue_len":2}]`)
}

func TestClassicRequeueGivesOneMoreTry(t *testing.T) {
	t.Parallel()
	w := newTannery(t, oldState)
	w.write("state/queues/inbox.jsonl", "")
	w.model.Reply(modeltest.Refusing(400, "no"))
	p := w.serve(append(withTannery, onAnyPort...)...)
	p.answers("POST /queues/inbox/requeue", `200 {"requeued":1,"failed":null}`)
	w.eventually("a second death", func() bool { return strings.Contains(p.curl("GET /queues/inbox-dlq"), `"attempt_count":4`) })
	w.wantFailedAttempts(1)
	_, stderr, code := w.try("", "replay", items[api.Run](w, "runs")[0].Name)
	mustMatch(t, stderr, `as its journal does, and fails: .*400`)
	if code != 0 {
		t.Errorf("replaying the failed run: exit %d", code)
	}
}

func TestClassicDevtoolsShowTheFeed(t *testing.T) {
	t.Parallel()
	w := newTannery(t, nil)
	p := w.serve(append(withTannery, onAnyPort...)...)
	token := "token=" + strings.TrimSpace(w.onDisk()["state/devtools.token"])
	p.answers(
		"GET /api/devtools/snapshot", `401 …`,
		"GET /api/devtools/snapshot?"+token, `200 {"version":…"recent_events":[],"bus_stats":{"capacity":4096,"size":0,…}}`,
		"POST /intake?kind=note&queue=spare", `202 {"hide_id":"hide_note_…","queue":"spare"}`,
		"GET /api/devtools/snapshot?recent=1&"+token, `200 {…"recent_events":[{"seq":2,…"size":2,"oldest_seq":1,"newest_seq":2,…}}`,
		"GET /api/devtools/inspect/event/1?"+
			token, `200 {"kind":"event","id":"1","payload":{"seq":1,…"kind":"intake.received","source":"http",…}}`,
		"GET /api/devtools/inspect/queue/spare?"+token, `200 {"kind":"queue","id":"spare","payload":{"name":"spare","len":1,…}}`,
		"GET /api/devtools/inspect/worker/none?"+token, `404 {"error":{"code":"not_found","message":"…"}}`,
		"GET /api/devtools/inspect/thing/1?"+token, `400 …`,
		"GET /api/devtools/trace/1?"+
			token, `200 {"root_seq":1,"depth":6,"nodes":[{"event":{"seq":1,…"cold":false},{"event":{"seq":2,…}]}`,
		"GET /api/devtools/trace/2?depth=99&"+token, `200 {"root_seq":2,"depth":64,"nodes":[{"event":{"seq":2,…{"event":{"seq":1,…}]}`,
		"GET /api/devtools/trace/9?"+token, `404 …`,
		"GET /api/devtools/trace/x?"+token, `400 …`,
	)
	resp := p.open("GET /api/devtools/events?from=1&" + token)
	defer resp.Body.Close()
	if got := resp.Header.Get("X-Leather-Devtools-Version"); got != "1" {
		t.Errorf("version header %q", got)
	}
	w.ingest("sort", "text")
	var stream string
	for lines := bufio.NewScanner(resp.Body); !strings.Contains(stream, "agent.response") && lines.Scan(); {
		stream += lines.Text() + "\n"
	}
	mustMatch(t, stream, `^id: 2\nevent: queue.enqueue\ndata: {"seq":2,.*}\n\nid: 3\n`, `event: agent.response`)
	p.stop()
	if _, err := io.ReadAll(resp.Body); err != nil {
		t.Errorf("the stream did not end cleanly: %v", err)
	}
}

func TestClassicHistoryIsServedKeptAndReplayed(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("agents/good.agent.md", "---\nname: good\nschedule: once\ntags: [a]\n---\nBe good.\n---\nHello.\n")
	w.write("agents/bad.agent.md", "---\nname: bad\nschedule: once\n---\nBe bad.\n")
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		if r.System() == "Be bad." {
			return modeltest.Response{Status: 400, Content: "no"}
		}
		return modeltest.Response{Content: "Hi.", Usage: api.Usage{PromptTokens: 7, CompletionTokens: 2}}
	})
	p := w.serve(append(onAnyPort, "--agent-dir", "agents", "--persist-runs")...)
	w.eventually("both runs", func() bool { return strings.Count(p.curl("GET /history"), "agent_name") == 2 })
	const (
		record = `{"agent_name":"good","time":{"start_ts":…,"duration_ms":…},"status":"success",` +
			`"tokens":{"prompt":7,"response":2,"total":9},"system_prompt":"Be good.",` +
			`"turns":[{"prompt":"Hello.","response":"Hi.","prompt_tokens":7,` +
			`"completion_tokens":2,"total_tokens":9}],"last_response":"Hi."}`
		jobs = `200 [{"agent_name":"bad","status":"error","last_run":…,"next_run":0,"last_error":"…400…",` +
			`"run_count":1},{"agent_name":"good","status":"success",…"run_count":1}]`
	)
	shared := []string{"GET /history", `200 […` + record + `…]`, "GET /jobs", jobs, "GET /jobs/none", `404 {"error":"…"}`,
		"GET /metrics", `200 {"agents":{"bad":{"run_count":1,"error_count":1,…"good":{"run_count":1,` +
			`"error_count":0,"total_prompt_tokens":7,…"recent_runs":[` + record + `]…`}
	p.answers(append(shared,
		"GET /jobs/good", `200 {"agent_name":"good",…}`,
		"GET /status", `200 {"started_at":…,"agent_count":2,"scheduler_tick":"1m0s","max_concurrent_jobs":4}`,
		"GET /config", `200 {"agent_dir":"…/agents","log_level":"info","log_format":"text","model":"test",…"llm_timeout":"0s",…}`,
		"GET /snapshot", `200 {"version":…"recent_runs":null,…"schedule":"once","model":"test",`+
			`"system_prompt":"Be good.","user_prompt":"Hello.","tags":["a"],…`)...)
	w.write("saved.json", strings.TrimPrefix(p.curl("GET /snapshot"), "200 "))
	p.stop()
	if file := w.onDisk()["state/jobs.json"]; strings.Count(file, `"run_count":1`) != 2 {
		t.Errorf("jobs.json holds %s", file)
	}

	replay := func(args ...string) *process {
		p := w.spawn(append(args, "--api-addr", "127.0.0.1:0")...)
		w.eventually("the replay", func() bool { return strings.Contains(p.log(), "msg=serving") })
		return p
	}
	p = replay("replay", "saved.json")
	p.answers(append(shared, "GET /status", `200 {…"replay_mode":true,"replay_captured_at":…}`, "GET /healthz", `200 …`,
		"GET /cache/stats", `503 …`, "GET /queues", `200 []`, "POST /intake?kind=x", `404 …`,
		"GET /replay/control?action=pause", `404 …`)...)
	p.stop()

	w.write("state/runs/late.jsonl",
		"torn\n"+`{"agent_name":"late","time":{"start_ts":4000000000,"duration_ms":5},"status":"success"}`)
	p = replay("serve", "--api", "--replay-live", "state/runs")
	w.eventually("the first runs", func() bool { return strings.Count(p.curl("GET /history"), "agent_name") == 2 })
	p.answers(append(shared, "GET /replay/control?action=pause", `200 {"speed":1,"paused":true,"clock_at":…}`,
		"GET /replay/control?action=speed&speed=NaN", `400 …`,
		"GET /replay/control?action=speed&speed=1e9", `200 {"speed":1000000000,"paused":true,…}`,
		"GET /status", `200 {…"agent_count":2,…"replay_live_mode":true,…"replay_paused":true}`,
		"POST /replay/control?action=resume", `200 {…"paused":false,…}`)...)
	w.eventually("the late run", func() bool { return strings.HasPrefix(p.curl("GET /history"), `200 [{"agent_name":"late"`) })
	mustMatch(t, p.log(), `late.jsonl:1`)

	w.write("empty.json", "{}")
	for _, args := range [][]string{
		{"replay", "empty.json"}, {"replay", "none.json"}, {"replay", "-l", "agents"}, {"serve", "--replay", "saved.json"},
	} {
		if _, stderr, code := w.try("", append(args, "--api-addr", "127.0.0.1:0")...); code != 1 {
			t.Errorf("%v: exit %d, %s", args, code, stderr)
		}
	}
}

func TestReplayOfARunCallsNoModelAndFindsADivergence(t *testing.T) {
	t.Parallel()
	w := newTannery(t, nil)
	w.useStore("") // it edits the SQLite file
	w.model.Reply(func(modeltest.Request) modeltest.Response { return modeltest.Response{Content: "sorted"} })
	w.pipe("text", "ingest", "--kind", "note", "--curing", "sort", "--tannery", "tannery.yaml")
	w.tanned("serve", "--max-jobs", "1")
	run := "run/" + items[api.Run](w, "runs")[0].Name
	if got := w.run("replay", run); got != "sorted\n" || len(w.model.Requests()) != 1 {
		t.Errorf("printed %q after %d requests", got, len(w.model.Requests()))
	}
	db, err := sql.Open("sqlite", w.path("state/leather.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec(`UPDATE steps SET data = replace(data, 'Sort it.', 'Burn it.')`); err != nil {
		t.Fatal(err)
	}
	for arg, want := range map[string]string{run: `diverges from its journal at step 1: .*Burn it`, "run/none": `not found`} {
		_, stderr, code := w.try("", "replay", arg)
		mustMatch(t, stderr, want)
		if code != 1 {
			t.Errorf("replay %s: exit %d", arg, code)
		}
	}
}
