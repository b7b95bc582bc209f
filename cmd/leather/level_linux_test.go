package main

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// A leak of one goroutine or handle for each item or edit is far past the room that pools are given.
func TestGoroutinesAndHandlesReturnToTheirLevel(t *testing.T) {
	t.Parallel()
	const edits, itemsEach, poolRoom = 40, 5, 16
	w := newWorkspace(t)
	w.write("w/sort.curing.yaml", "name: sort\nagent: sorter\nqueue: inbox\n")
	w.write("w/sorter.agent.md", "---\nname: sorter\n---\nFirst.\n")
	p := w.serve("-f", "w", "--api", "--api-addr", "127.0.0.1:0")
	call := func(method, path, body string) string {
		t.Helper()
		req, _ := http.NewRequestWithContext(t.Context(), method, p.url()+path, strings.NewReader(body))
		req.Close = true
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		text, err := io.ReadAll(resp.Body)
		if err != nil || resp.StatusCode >= 300 {
			t.Fatalf("%s: %s %s %v", path, resp.Status, text, err)
		}
		return string(text)
	}
	sent := 0
	round := func(n int) {
		prompt := fmt.Sprint("Edit ", n, ".")
		w.write("w/sorter.agent.md", "---\nname: sorter\n---\n"+prompt+"\n")
		w.eventually("the edit to reach the model", func() bool {
			for range itemsEach {
				sent++
				call(http.MethodPost, "/intake?kind=note&curing=sort&queue=inbox", fmt.Sprint("item ", sent))
			}
			w.eventually("the items to be worked", func() bool { return len(w.model.Requests()) >= sent })
			return strings.Contains(w.model.Requests()[sent-1].System(), prompt)
		})
	}
	level := func() (goroutines, handles int) {
		text := call(http.MethodGet, "/metrics/prometheus", "")
		series := func(name string) int {
			n, _ := strconv.Atoi(regexp.MustCompile(`(?m)^` + name + ` (\d+)$`).FindStringSubmatch(text)[1])
			return n
		}
		return series("go_goroutines"), series("process_open_fds")
	}

	round(0)
	goroutines, handles := level()
	for n := range edits {
		round(n + 1)
	}
	var g, h int
	if !poll(func() bool { g, h = level(); return g <= goroutines+poolRoom && h <= handles+poolRoom }) {
		t.Errorf("after %d items and %d edits, goroutines went from %d to %d, and handles from %d to %d",
			sent, edits, goroutines, g, handles, h)
	}
}
