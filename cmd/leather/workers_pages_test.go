package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
)

// pagedAPI lists the ids from 1 to its count, ten to a page.
type pagedAPI struct {
	url string

	mu          sync.Mutex
	count       int
	oldestFirst bool
	failing     int // the page that answers 500
	asked       map[int]int
}

func newPagedAPI(t *testing.T, count int) *pagedAPI {
	a := &pagedAPI{count: count, asked: map[int]int{}}
	server := httptest.NewServer(a)
	t.Cleanup(server.Close)
	a.url = server.URL
	return a
}

func (a *pagedAPI) locked(do func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	do()
}

func (a *pagedAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	page, _ := strconv.Atoi(r.URL.Query().Get("page"))
	page = max(page, 1)
	a.asked[page]++
	var all []map[string]int
	for id := range a.count {
		all = append(all, map[string]int{"id": id + 1})
	}
	if !a.oldestFirst {
		slices.Reverse(all)
	}
	body, _ := json.Marshal(all[(page-1)*10 : min(page*10, a.count)])
	tag := fmt.Sprintf(`"%x"`, sha256.Sum256(body))
	switch {
	case page == a.failing:
		w.WriteHeader(http.StatusInternalServerError)
	case r.Header.Get("If-None-Match") == tag:
		w.WriteHeader(http.StatusNotModified)
	default:
		if page*10 < a.count {
			w.Header().Set("Link", fmt.Sprintf(`<?page=%d>; rel="next"`, page+1))
		}
		w.Header().Set("ETag", tag)
		_, _ = w.Write(body)
	}
}

func (w *workspace) pollPages(a *pagedAPI, fields string, others ...string) {
	w.t.Helper()
	w.declare(append(others, "Worker p {url: '"+a.url+"', interval: 20ms, "+fields+" output: {queue: q, dedupKey: id}}")...)
	w.serve("-f", "ws")
}

func (w *workspace) hasQueued(n int) {
	w.t.Helper()
	w.shows(fmt.Sprintf(`^p +True .* %d `, n), "get", "workers")
}

func TestWorkerFindsWhatIsNewOnAnyPage(t *testing.T) {
	t.Parallel()
	for _, oldestFirst := range []bool{false, true} {
		w, a := newWorkspace(t), newPagedAPI(t, 45)
		a.locked(func() { a.oldestFirst = oldestFirst })
		w.pollPages(a, "")
		w.hasQueued(45)
		var first, last int
		w.eventually("twenty polls", func() bool {
			a.locked(func() { first, last = a.asked[1], a.asked[5] })
			return first >= 20
		})
		if last > first/5+1 {
			t.Errorf("%d polls read the last of five pages %d times", first, last)
		}
		a.locked(func() { a.count = 71 })
		w.hasQueued(71)
	}
}

func TestAFullPageGainsASecond(t *testing.T) {
	t.Parallel()
	w, a := newWorkspace(t), newPagedAPI(t, 10)
	a.locked(func() { a.oldestFirst = true })
	w.pollPages(a, "")
	w.hasQueued(10)
	a.locked(func() { a.count = 11 })
	w.hasQueued(11)
}

func TestABaselineCoversEveryPageThoughOneFails(t *testing.T) {
	t.Parallel()
	w, a := newWorkspace(t), newPagedAPI(t, 40)
	a.locked(func() { a.failing = 3 })
	w.pollPages(a, "baseline: true,")
	w.shows(`^p +False .* 0 .*page 3: status 500`, "get", "workers")
	a.locked(func() { a.count = 43 })
	w.shows(`^p +False .* 3 .*page 3: status 500`, "get", "workers")
	a.locked(func() { a.failing = 0 })
	w.hasQueued(3)
	a.locked(func() { a.count = 68 })
	w.hasQueued(28)
}

func TestWorkerGoesOnWhereAPollStopped(t *testing.T) {
	t.Parallel()
	long := newWorkspace(t)
	long.pollPages(newPagedAPI(t, 1025), "")
	long.hasQueued(1025)

	tight := newWorkspace(t)
	tight.pollPages(newPagedAPI(t, 25), "", "Queue q {maxDepth: 4}", "Curing c {agent: a, queue: q}")
	tight.answersOf("c", 25)
}
