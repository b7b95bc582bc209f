package main

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
)

// namingQueues names an empty queue in each field that can name one.
const namingQueues = `apiVersion: leather/v1
kind: Agent
metadata: {name: sorter}
spec: {systemPrompt: Sort it.}
---
apiVersion: leather/v1
kind: Curing
metadata: {name: triage}
spec:
  agent: sorter
  queue: inbox
  output:
    queue: sorted
    branches:
      - {when: 'output == "urgent"', queue: branched}
      - {when: 'output == "split"', queue: "each/{{hide_id}}"}
---
apiVersion: leather/v1
kind: Lifecycle
metadata: {name: digest}
spec: {agent: sorter, prompt: Go., queueInput: news, output: [{type: queue, queue: digested}]}
---
apiVersion: leather/v1
kind: Worker
metadata: {name: folder}
spec: {path: drop, suspend: true, output: {queue: dropped}}
---
apiVersion: leather/v1
kind: Route
metadata: {name: mail}
spec: {match: {source: mail}, curing: triage, queue: routed}
---
apiVersion: leather/v1
kind: Queue
metadata: {name: declared}
`

func TestEveryListingHasTheSameQueues(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("resources/all.yaml", namingQueues)
	p := w.serve(append([]string{"-f", "resources"}, onAnyPort...)...)
	w.pipe("a note", "ingest", "--kind", "note", "--queue", "stray")

	listings := map[string][]string{}
	for _, q := range items[api.Queue](w, "queues") {
		listings["get queues"] = append(listings["get queues"], q.Name)
	}
	var answered []struct{ Name string }
	if err := json.Unmarshal([]byte(strings.TrimPrefix(p.curl("GET /queues"), "200 ")), &answered); err != nil {
		t.Fatal(err)
	}
	for _, q := range answered {
		listings["/queues"] = append(listings["/queues"], q.Name)
	}
	_, scraped := p.scrape("text/plain")
	for _, match := range regexp.MustCompile(`(?m)^leather_queue_depth\{queue="(.*)"\}`).FindAllStringSubmatch(scraped, -1) {
		listings["metrics"] = append(listings["metrics"], match[1])
	}

	want := []string{"branched", "declared", "digested", "dropped", "inbox", "news", "routed", "sorted", "stray"}
	for _, name := range []string{"get queues", "/queues", "metrics"} {
		if diff := cmp.Diff(want, slices.Sorted(slices.Values(listings[name]))); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
