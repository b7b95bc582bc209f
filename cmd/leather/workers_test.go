package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"leather/api"
)

// polledSite serves one document, with its length as the ETag. An empty one is a 500.
type polledSite struct {
	url       string
	document  atomic.Value
	unchanged atomic.Int32
}

func newPolledSite(t *testing.T, document string) *polledSite {
	s := new(polledSite)
	s.document.Store(document)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		text := s.document.Load().(string)
		switch tag := fmt.Sprintf(`"%d"`, len(text)); {
		case text == "":
			w.WriteHeader(http.StatusInternalServerError)
		case r.Header.Get("If-None-Match") == tag:
			s.unchanged.Add(1)
			w.WriteHeader(http.StatusNotModified)
		default:
			w.Header().Set("ETag", tag)
			_, _ = io.WriteString(w, text)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func TestWorkerRemembersAcrossARestart(t *testing.T) {
	t.Parallel()
	w, site := newWorkspace(t), newPolledSite(t, `[{"id":"ant"},{"id":"bee"}]`)
	poll := "{url: '" + site.url + "', interval: 1h, "
	w.declare("Worker all "+poll+"output: {queue: hides, dedupKey: id}}", "Curing c {agent: a, queue: hides}",
		"Worker quiet "+poll+"baseline: true, output: {queue: payloads, dedupKey: id}}",
		"Lifecycle l {agent: a, queueInput: payloads, prompt: 'Got {{id}}', output: [{type: artifact}]}")
	server := w.serve("-f", "ws")
	w.answersOf("c", 2)
	w.shows(`^quiet +True .* 0 `, "get", "workers")
	server.kill()

	w.serve("-f", "ws")
	w.eventually("conditional requests", func() bool { return site.unchanged.Load() == 2 })
	site.document.Store("")
	w.run("trigger", "worker/all")
	w.shows(`^all +False .*status 500`, "get", "workers")
	site.document.Store(`[{"id":"cat"},{"id":"bee"},{"id":"ant"}]`)
	w.run("trigger", "worker/all")
	w.run("trigger", "worker/quiet")
	w.shows(`^all +True .* 3 .*\nquiet +True .* 1 `, "get", "workers")
	wantParts(t, strings.Join(w.answersOf("c", 3), ""), "ant", "bee", "cat")
	if diff := cmp.Diff([]string{"S|Got cat"}, w.answersOf("l", 1)); diff != "" {
		t.Errorf("after the baseline (-want +got):\n%s", diff)
	}
}

func TestWorkerLosesNothingToAFullQueue(t *testing.T) {
	t.Parallel()
	w, site := newWorkspace(t), newPolledSite(t, `[{"id":1},{"id":2},{"id":3}]`)
	w.declare("Worker p {url: '"+site.url+"', interval: 100ms, output: {queue: q, dedupKey: id}}",
		"Queue q {maxDepth: 1}", "Curing c {agent: a, queue: q}")
	w.model.Hold()
	w.serve("-f", "ws")
	w.shows(`ItemsLeftOut.*maxDepth`, "describe", "worker/p")
	w.model.Release()
	wantParts(t, strings.Join(w.answersOf("c", 3), ""), `"id":1`, `"id":2`, `"id":3`)
}

func TestDropFolder(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("drop/old.txt", "old")
	w.declare("Worker d {path: ../drop, baseline: true, output: {queue: q}}",
		"Lifecycle l {agent: a, queueInput: q, prompt: 'Read {{name}}', output: [{type: artifact}]}")
	server := w.serve("-f", "ws")
	// A file that never settles must not keep the baseline open.
	w.eventually("the first poll", func() bool {
		w.write("drop/growing.txt", time.Now().String())
		return !items[api.Worker](w, "workers")[0].Status.LastPoll.IsZero()
	})
	w.write("drop/new.txt", "fresh text")
	w.write("drop/half.part", "unfinished")
	calls := func(text string) (n int) {
		for _, r := range w.model.Requests() {
			if strings.Contains(string(r.Body), text) {
				n++
			}
		}
		return n
	}
	w.eventually("the new file", func() bool {
		w.write("drop/growing.txt", time.Now().String())
		return calls("Read new.txt") > 0
	})
	server.stop()

	w.write("drop/while-down.txt", "later")
	w.serve("-f", "ws")
	w.eventually("the last file", func() bool { return calls("while-down.txt") > 0 })
	got := map[string]int{"old": calls("old.txt"), "half": calls("half.part"), "new": calls("fresh text")}
	if diff := cmp.Diff(map[string]int{"old": 0, "half": 0, "new": 1}, got); diff != "" {
		t.Errorf("runs for each file (-want +got):\n%s", diff)
	}
}

func TestPageYieldsAnItemForEachChange(t *testing.T) {
	t.Parallel()
	w, site := newWorkspace(t), newPolledSite(t, "sold out")
	w.declare("Worker p {url: '"+site.url+"', format: page, interval: 50ms, output: {queue: q}}", "Curing c {agent: a, queue: q}")
	w.serve("-f", "ws")
	for i, text := range []string{"sold out", "in stock now", "sold out"} {
		site.document.Store(text)
		w.answersOf("c", i+1)
	}
}

func TestWorkerHonoursRetryAfter(t *testing.T) {
	t.Parallel()
	var polls atomic.Int32
	busy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		polls.Add(1)
		w.Header().Set("Retry-After", "300")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer busy.Close()
	w, calm := newWorkspace(t), newPolledSite(t, "[]")
	w.declare("Worker busy {url: '"+busy.URL+"', interval: 20ms, output: {queue: q}}",
		"Worker calm {url: '"+calm.url+"', interval: 20ms, output: {queue: q, dedupKey: id}}")
	w.serve("-f", "ws")
	w.shows(`^busy +False .*429`, "get", "workers")
	enough := calm.unchanged.Load() + 10
	w.eventually("ten polls of the other", func() bool { return calm.unchanged.Load() >= enough })
	if n := polls.Load(); n != 1 {
		t.Errorf("%d polls, want 1", n)
	}
}

func TestWhatAWorkerHasSeenFollowsItsAddress(t *testing.T) {
	t.Parallel()
	w, site := newWorkspace(t), newPolledSite(t, `[{"id":"ant"}]`)
	worker := func(name, queue string) string {
		return "Worker " + name + " {url: '" + site.url + "', interval: 1h, output: {queue: " + queue + ", dedupKey: id}}"
	}
	wantDepth := func(name, queue string, depth int) {
		t.Helper()
		w.run("apply", "-f", "ws", "--prune")
		w.shows(`^`+name+` +True`, "get", "workers")
		w.eventually("the items", func() bool {
			isAsDeep := func(q api.Queue) bool { return q.Name == queue && q.Status.Depth == depth }
			return slices.ContainsFunc(items[api.Queue](w, "queues"), isAsDeep)
		})
	}
	w.declare(worker("old", "q"))
	w.serve()
	wantDepth("old", "q", 1)

	site.document.Store(`[{"id":"bee"},{"id":"ant"}]`)
	w.declare(worker("new", "q"))
	w.differs("-f ws --prune", `worker/new carries on from worker/old`)
	wantDepth("new", "q", 2)
	w.shows(`Inherited.*worker/old`, "describe", "worker/new")

	w.declare(worker("old", "q")) // The old name knows what the new one has seen since.
	wantDepth("old", "q", 2)
	w.declare(worker("old", "q"), worker("twin", "q"), worker("second", "other"))
	w.differs("-f ws", `worker/twin carries on from worker/old`, `! worker/second starts, and queues all`)
	wantDepth("twin", "q", 2)
	wantDepth("second", "other", 2)

	w.run("reset", "worker/old")
	wantDepth("old", "q", 4)
	w.refuses("only a worker, a curing or a lifecycle can", "reset", "agent/a")
}

func TestDiffKnowsAWorkerThatIsRenamedWithItsQueue(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.declare("Worker old {path: ../drop, output: {queue: old}}")
	w.serve("-f", "ws").stop()
	w.declare("Worker new {path: ../drop, output: {queue: new}}")
	w.differs("-f ws", `worker/new carries on from worker/old if that is removed`)
	w.differs("-f ws --prune", `worker/new carries on from worker/old, and repeats nothing`)
}

func TestARenamedWorkerSkipsNothingToItsBaseline(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("drop/before.txt", "before")
	const spec = " {path: ../drop, baseline: true, output: {queue: q}}"
	w.declare("Worker old"+spec, "Curing c {agent: a, queue: q}")
	server := w.serve("-f", "ws")
	w.shows(`^old +True`, "get", "workers")
	server.stop()

	w.write("drop/between.txt", "between")
	w.declare("Worker new"+spec, "Curing c {agent: a, queue: q}")
	w.serve("-f", "ws")
	wantParts(t, w.answersOf("c", 1)[0], "between")
}

func TestACredentialInAWorkersFileIsPartOfItsAddress(t *testing.T) {
	t.Parallel()
	w, site := newWorkspace(t), newPolledSite(t, `[{"id":"ant"}]`)
	w.serve()
	for i, step := range []struct {
		token string
		depth int
	}{{"first-account", 1}, {"first-account", 1}, {"second-account", 2}} {
		name := fmt.Sprint("w", i)
		w.write("ws/"+name+".worker.yaml", "name: "+name+"\nurl: "+site.url+"\nheaders: {Authorization: "+step.token+"}\n"+
			"output: {queue: q, dedup_key: id}")
		w.run("apply", "-f", "ws")
		w.shows(`^`+name+` +True`, "get", "workers")
		if depth := items[api.Queue](w, "queues")[0].Status.Depth; depth != step.depth {
			t.Errorf("after worker/%s, %d items wait, want %d", name, depth, step.depth)
		}
	}
}
