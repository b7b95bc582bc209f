package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/dev/modeltest"
)

// service stands for an API that steps call. Its answer sees how many requests the path has had, this one included.
type service struct {
	url string
	mu  sync.Mutex
	got []serviceCall
}

type serviceCall struct {
	method, target, body string
	header               http.Header
}

func newService(t *testing.T, answer func(w http.ResponseWriter, r *http.Request, n int)) *service {
	s := &service{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.got = append(s.got, serviceCall{r.Method, r.RequestURI, string(body), r.Header})
		s.mu.Unlock()
		answer(w, r, len(s.calls(r.URL.Path)))
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func (s *service) calls(prefix string) []serviceCall {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.got), func(c serviceCall) bool { return !strings.HasPrefix(c.target, prefix) })
}

func (s *service) await(w *workspace, prefix string, n int) []serviceCall {
	w.t.Helper()
	w.eventually(fmt.Sprintf("%d requests to %s", n, prefix), func() bool { return len(s.calls(prefix)) >= n })
	return s.calls(prefix)
}

func sayOK(w http.ResponseWriter, _ *http.Request, _ int) { _, _ = io.WriteString(w, "ok") }

func (w *workspace) awaitPending() api.Approval {
	w.t.Helper()
	var pending []api.Approval
	w.eventually("a pending approval", func() bool {
		pending = items[api.Approval](w, "approvals", "--field-selector", "state=Pending")
		return len(pending) > 0
	})
	return pending[0]
}

func (w *workspace) runOf(curing string) api.Run {
	w.t.Helper()
	return items[api.Run](w, "runs", "--field-selector", "owner.name="+curing)[0]
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestStepsFetchLoopAskAndPost(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.env = append(w.env, "API_TOKEN=s3cret-value")
	github := newService(t, func(w http.ResponseWriter, _ *http.Request, _ int) {
		_, _ = io.WriteString(w, `[{"name":"a.go","patch":"+a"},{"name":"logo.png"},{"name":"b.go","patch":"+b"}]`)
	})
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		return modeltest.Response{Content: r.Messages[0].Content}
	})
	w.declare("Agent reviewer {systemPrompt: 'saw {{each.name}} of {{input.number}}'}", `Curing c
  queue: q
  steps:
  - name: files
    http:
      url: "`+github.url+`/repos/{{input.repo}}/pulls"
      query: {n: "{{input.number}}"}
      headers: {Authorization: "Bearer {{env:API_TOKEN}}"}
  - {name: notes, forEach: "filter(steps.files, .patch != nil)", concurrency: 2, agent: reviewer, input: "{{each.patch}}"}
  - {name: never, when: input.number > 100, run: [false]}
  - {name: count, run: [wc, -c]}
  - {name: summary, set: {notes: steps.notes, bytes: output, skipped: 'steps.never ?? "yes"'}}
  - http: {url: "`+github.url+`/comments", body: {number: "{{input.number}}", text: "Notes: {{join(steps.notes, '; ')}}"}}
  output: [{type: artifact, text: "{{steps.summary}}"}]`)
	w.serve("-f", "ws")
	w.ingest("c", `{"repo":"o/r","number":7}`)
	wantEqual(t, w.answersOf("c", 1)[0], `{"bytes":33,"notes":["saw a.go of 7","saw b.go of 7"],"skipped":"yes"}`)

	fetch, post := github.calls("/repos")[0], github.calls("/comments")[0]
	wantEqual(t, []string{fetch.method, fetch.target, fetch.header.Get("Authorization")},
		[]string{"GET", "/repos/o/r/pulls?n=7", "Bearer s3cret-value"})
	wantEqual(t, []string{post.method, post.header.Get("Content-Type"), post.body},
		[]string{"POST", "application/json", `{"number":7,"text":"Notes: saw a.go of 7; saw b.go of 7"}`})
	run := w.runOf("c")
	logs := w.run("logs", run.Name)
	wantParts(t, logs, "step files (http) started", "{{env:API_TOKEN}}",
		"step notes[1] (agent) returned", "step never (run) skipped")
	if strings.Contains(logs, "s3cret") || run.Usage.Total() == 0 {
		t.Errorf("the run has %d tokens, and the logs\n%s", run.Usage.Total(), logs)
	}
	wantParts(t, w.run("replay", run.Name), "logo.png")
	wantParts(t, w.run("replay", run.Name+".notes.1"), "saw b.go of 7")
	w.shows(`c +True +reviewer +q +0 +0 +1 +0`, "get", "curings")
	w.wantModelCalls(2)
}

func TestStepsWithNoAgentNeedNoModel(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.model.SetDown(http.StatusServiceUnavailable)
	w.write("ws/note.txt", "from the file")
	w.write("ws/c.curing.yaml", `name: c
queue: q
steps:
  - name: note
    tool: read_file
    args: {path: "{{input}}"}
  - for_each: 1..3
    when: each != 2
    run: printf '%s of %s' {{each}} {{item.source}}
    on_error: continue
output:
  - path: out.txt
    text: "{{steps.note contains 'from the file'}} {{output}}"
`)
	w.serve("-f", "ws")
	w.pipe("note.txt", "ingest", "--kind", "k", "--source", "me", "--curing", "c")
	wantEqual(t, w.textOf("ws/out.txt"), `true ["1 of me","3 of me"]`)
}

func TestAKilledRunGoesOnFromItsFirstUnfinishedElement(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	site := newService(t, func(w http.ResponseWriter, r *http.Request, n int) {
		if r.URL.Path == "/each/2" && n == 1 {
			<-r.Context().Done()
		}
		_, _ = io.WriteString(w, r.URL.Path)
	})
	w.declare(`Curing c {queue: q, steps: [{run: "echo $LEATHER_IDEMPOTENCY_KEY >> ran"}, {agent: a, input: hello}, ` +
		`{forEach: "1..3", http: {url: "` + site.url + `/each/{{each}}"}}]}`)
	server := w.serve("-f", "ws")
	w.ingest("c", "x")
	site.await(w, "/each/2", 1)
	server.kill()
	w.serve("-f", "ws")
	wantEqual(t, w.answersOf("c", 1)[0], `["/each/1","/each/2","/each/3"]`)
	var keys []string
	for _, call := range site.calls("/") {
		keys = append(keys, call.header.Get("Idempotency-Key"))
	}
	id := w.runOf("c").Name
	wantEqual(t, keys, []string{id + ".3.0", id + ".3.1", id + ".3.1", id + ".3.2"})
	wantEqual(t, w.textOf("ws/ran"), id+".1\n")
	w.wantModelCalls(1)
}

func TestAnApprovedStepThatWasCutOffAsksAgain(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	site := newService(t, func(_ http.ResponseWriter, r *http.Request, n int) {
		if n == 1 {
			<-r.Context().Done()
		}
	})
	w.declare(`Curing c {queue: q, steps: [{name: pay, approve: true, ` +
		`http: {url: "` + site.url + `/pay", body: {to: "{{input}}"}}}]}`)
	server := w.serve("-f", "ws")
	w.ingest("c", "the landlord")
	first := w.awaitPending()
	wantParts(t, string(first.Arguments), "POST", "/pay", "the landlord")
	wantEqual(t, len(site.calls("/")), 0)
	w.run("approve", first.Name)
	site.await(w, "/pay", 1)
	server.kill()
	w.serve("-f", "ws")
	w.run("deny", w.awaitPending().Name, "--reason", "paid already")
	w.shows(`step pay: it was not approved: paid already`, "dlq", "inspect", "--queue", "q-dlq")
	wantEqual(t, len(site.calls("/")), 1)
}

func TestAnAgentStepParksItsPipeline(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		if repliesIn(r) == 0 {
			write := modeltest.ToolCall{Name: "write_file", Arguments: `{"path":"made.txt","content":"x"}`}
			return modeltest.Response{ToolCalls: []modeltest.ToolCall{write}}
		}
		return modeltest.Response{Content: "written"}
	})
	w.declare("Toolset careful {tools: [write_file], requireApproval: [write_file]}", "Agent writer {toolsets: [careful]}",
		`Curing c {queue: q, steps: [{run: "echo once >> ran"}, {agent: writer}]}`)
	server := w.serve("-f", "ws")
	w.ingest("c", "x")
	approval := w.awaitPending()
	wantEqual(t, approval.Run, w.runOf("c").Name)
	server.kill()
	w.serve("-f", "ws")
	w.run("approve", approval.Name)
	wantEqual(t, []string{w.answersOf("c", 1)[0], w.textOf("ws/made.txt"), w.textOf("ws/ran")}, []string{"written", "x", "once\n"})
	w.wantModelCalls(2)
}

func TestARequeuedRunKeepsItsFinishedStepsAndTakesTheCorrection(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	declare := func(field string) {
		w.declare(`Curing c {queue: q, steps: [{name: said, agent: a}, {run: [echo, "{{input.` + field + `}}"]}]}`)
	}
	declare("title")
	w.serve("-f", "ws")
	w.ingest("c", `{"name":"x"}`)
	w.shows(`step 2: run: \{\{input.title\}\} has no value`, "dlq", "inspect", "--queue", "q-dlq")
	w.run("dlq", "requeue", "--queue", "q-dlq", "--all", "--from-start")
	w.model.Await(2)
	w.shows(`has no value`, "dlq", "inspect", "--queue", "q-dlq")
	revision := w.runOf("c").Revision
	declare("name")
	w.eventually("the edit", func() bool { return items[api.Curing](w, "curings")[0].Status.Revision != revision })
	w.run("dlq", "requeue", "--queue", "q-dlq", "--all")
	wantEqual(t, w.answersOf("c", 1)[0], "x\n")
	w.wantModelCalls(2)
}

func TestWhatAnHTTPStatusMeans(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	site := newService(t, func(w http.ResponseWriter, r *http.Request, n int) {
		switch {
		case r.URL.Path == "/gone":
			http.Error(w, "no such pull request", http.StatusNotFound)
		case r.URL.Path == "/busy" && n == 1:
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusTooManyRequests)
		case r.URL.Path == "/flaky" && n == 1:
			w.WriteHeader(http.StatusBadGateway)
		default:
			_, _ = io.WriteString(w, r.URL.Path)
		}
	})
	w.declare(`Curing c {queue: q, maxAttempts: 1, steps: [{http: {url: "` + site.url + `/{{input}}"}}]}`)
	w.serve("-f", "ws")
	for _, path := range []string{"busy", "gone", "flaky", "fine"} {
		w.ingest("c", path)
	}
	wantEqual(t, w.answersOf("c", 2), []string{"/fine", "/flaky"})
	w.shows(`HTTP 404: no such pull request`, "dlq", "inspect", "--queue", "q-dlq")
	w.shows(`Waiting.*HTTP 429`, "get", "runs")
	w.shows(`StepWaiting.*HTTP 429`, "describe", "curing/c")
	wantEqual(t, []int{len(site.calls("/busy")), len(site.calls("/gone"))}, []int{1, 1})
}

func TestDataCannotSteerARequest(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.env = append(w.env, "API_TOKEN=s3cret-value")
	other := newService(t, sayOK)
	site := newService(t, func(w http.ResponseWriter, r *http.Request, _ int) {
		http.Redirect(w, r, other.url+"/moved", http.StatusFound)
	})
	w.declare(`Curing link {queue: link, steps: [{http: {url: "{{input}}"}}]}`,
		`Curing moved {queue: moved, steps: [{http: {url: "`+site.url+`/", headers: {X-Key: "{{env:API_TOKEN}}"}}}]}`)
	w.serve("-f", "ws")
	w.ingest("link", other.url+"/private")
	w.ingest("moved", "x")
	w.shows(`is a loopback, private or link-local address`, "dlq", "inspect", "--queue", "link-dlq")
	w.answersOf("moved", 1)
	calls := other.calls("/")
	wantEqual(t, []string{calls[0].target, calls[0].header.Get("X-Key"), fmt.Sprint(len(calls))}, []string{"/moved", "", "1"})
}

func TestVarsReachEveryLaterStage(t *testing.T) {
	t.Parallel()
	w, rc := newWorkspace(t), newReceiver(t)
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		return modeltest.Response{Content: r.Messages[0].Content}
	})
	w.declare(`Route r {match: {source: gh, when: 'input.number > 0'}, queue: split, `+
		`vars: {pr: "{{input.number}}", no: "{{input.no}}"}}`,
		`Curing split {queue: split, steps: [{set: {n: len(input.files)}}], output: `+
			`[{type: queue, queue: files, forEach: input.files, when: 'each != "skip"', vars: {file: "{{each}}", of: "{{output.n}}"}}]}`,
		`Agent b {systemPrompt: '{{vars.file}} in {{vars.pr}}'}`, `Curing files {agent: b, queue: files, output: {queue: join}}`,
		`Curing join {queue: join, collectSize: 2, collectBy: correlation_id, `+
			`steps: [{set: {all: sort(input), one: "vars.file ?? nil"}}], `+
			`output: [{type: http, url: "`+rc.url+`/pulls/{{vars.pr}}", body: {notes: "{{output}}", of: "{{vars.of}}"}}]}`)
	w.serve("-f", "ws")
	w.pipe(`{"number":7,"files":["a","skip","b"]}`, "ingest", "--kind", "k", "--source", "gh", "-f", "ws")
	wantEqual(t, rc.await(w, "/pulls/7", 1)[0].body, `{"notes":{"all":["a in 7","b in 7"],"one":null},"of":3}`)
}

func TestRememberIsKeptForEachKey(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.declare(`Curing c {queue: q, key: "{{input.host}}", steps: [{set: {n: "(state.seen ?? 0) + 1"}}], ` +
		`remember: {seen: output.n}, ` +
		`output: [{type: file, path: seen.csv, append: true, heading: "host,n", text: "{{input.host}},{{output.n}}"}]}`)
	server := w.serve("-f", "ws")
	w.ingest("c", `{"host":"=a"}`)
	w.ingest("c", `{"host":"b, c"}`)
	w.answersOf("c", 2)
	server.kill()
	w.serve("-f", "ws")
	w.ingest("c", `{"host":"=a"}`)
	w.eventually("three rows", func() bool { return strings.Count(w.textOf("ws/seen.csv"), "\n") >= 4 })
	wantEqual(t, w.textOf("ws/seen.csv"), "host,n\n'=a,1\n\"b, c\",1\n'=a,2\n")
}

func TestAnOutputWithAMissingValueSendsNothingAndKeepsTheAnswer(t *testing.T) {
	t.Parallel()
	w, rc := newWorkspace(t), newReceiver(t)
	declare := func(text string) {
		w.declare("Notifier n {type: webhook, url: '"+rc.url+"/n'}", `Curing c {agent: a, queue: q, output: [`+
			`{type: http, url: "`+rc.url+`/h"}, {type: notify, backend: n, text: "`+text+`"}, `+
			`{type: notify, backend: n, on: failure, text: "{{input.id}}: {{error}}"}]}`)
	}
	declare("{{input.title}}")
	w.serve("-f", "ws")
	w.ingest("c", `{"id":4}`)
	wantParts(t, rc.await(w, "/n", 1)[0].body, "4: the notify output: text: {{input.title}} has no value")
	rc.await(w, "/h", 0)
	declare("{{input.title ?? 'untitled'}}")
	w.run("apply", "-f", "ws")
	w.run("dlq", "requeue", "--queue", "q-dlq", "--all")
	wantParts(t, rc.await(w, "/n", 2)[1].body, "untitled")
	rc.await(w, "/h", 1)
	w.wantModelCalls(1)
}

func TestALifecycleWithStepsRemembers(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.declare(`Lifecycle l {schedule: '0 0 29 2 *', steps: [{name: page, run: [cat, page.txt]}, ` +
		`{name: change, when: steps.page != state.page, set: {was: 'state.page ?? ""', now: steps.page}}], ` +
		`remember: {page: steps.page}, output: [{type: artifact, when: steps.change != nil}]}`)
	w.serve("-f", "ws")
	for i, page := range []string{"one", "one", "two"} {
		w.write("ws/page.txt", page)
		w.run("trigger", "lifecycle/l")
		w.eventually("the run", func() bool { return items[api.Lifecycle](w, "lifecycles")[0].Status.Runs == int64(i+1) })
	}
	wantEqual(t, w.answersOf("l", 2), []string{`{"now":"one","was":""}`, `{"now":"two","was":"one"}`})
}

func TestATokenThatAStepFetchesServesEveryRun(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	s := newService(t, func(w http.ResponseWriter, _ *http.Request, _ int) {
		_, _ = io.WriteString(w, `{"token":"fetched-0123456789","next":"page-0123456789"}`)
	})
	w.declare(`Curing c
  queue: q
  steps:
  - {name: login, http: {url: "` + s.url + `/login"}}
  - http:
      url: "` + s.url + `/use?pageToken={{steps.login.next}}"
      headers: {Authorization: "Bearer {{steps.login.token}}"}`)
	w.serve("-f", "ws")
	for n := 1; n <= 2; n++ {
		w.ingest("c", fmt.Sprint("item ", n))
		use := s.await(w, "/use", n)[n-1]
		wantEqual(t, use.target+" "+use.header.Get("Authorization"), "/use?pageToken=page-0123456789 Bearer fetched-0123456789")
	}
	w.answersOf("c", 2)
	run := w.runOf("c").Name
	if shown := w.run("logs", run) + w.run("describe", "run/"+run); strings.Contains(shown, "fetched-") {
		t.Errorf("the token is shown:\n%s", shown)
	}
}

func TestAChangedPromptIsReplayedOnTheWholeScopeOfItsStep(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		return modeltest.Response{Content: r.Messages[0].Content}
	})
	const curing = `Curing c
  queue: q
  steps:
  - {name: first, set: {n: "41 + 1"}}
  - {forEach: input.files, agent: reviewer}`
	w.declare("Agent reviewer {systemPrompt: review}", curing)
	w.run("apply", "-f", "ws")
	w.serve()
	w.ingest("c", `{"id":7,"files":["a.go"]}`)
	w.answersOf("c", 1)
	w.declare("Agent reviewer {systemPrompt: 'saw {{each}} {{input.id}} {{steps.first.n}}'}", curing)
	w.differs("-f ws --replay 1", `saw a.go 7 42`)
}
