package main

import (
	"strings"
	"sync/atomic"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
)

func TestACommandSharesTheServersModelSlot(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("ws/all.yaml", `apiVersion: leather/v1
kind: Model
metadata: {name: default}
spec: {endpoint: "`+w.model.URL+`", model: test, concurrency: 1}
---
apiVersion: leather/v1
kind: Agent
metadata: {name: sorter}
spec: {systemPrompt: background}
---
apiVersion: leather/v1
kind: Agent
metadata: {name: helper}
spec: {systemPrompt: foreground}
---
apiVersion: leather/v1
kind: Curing
metadata: {name: triage}
spec: {agent: sorter, queue: inbox}
`)
	var inFlight, overlaps atomic.Int32
	release := make(chan struct{})
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		if inFlight.Add(1) > 1 {
			overlaps.Add(1)
		}
		defer inFlight.Add(-1)
		if strings.Contains(r.System(), "foreground") {
			select {
			case <-release:
			case <-t.Context().Done():
			}
		}
		return modeltest.Response{Content: "done"}
	})
	w.serve("-f", "ws")
	command := w.spawn("run", "agent/helper")
	w.model.Await(1)

	w.ingest("triage", "a note")
	w.eventually("the item's run to begin", func() bool { return len(items[api.Run](w, "runs")) == 2 })
	w.shows(`^triage +True +sorter +inbox +0 +1 +0 `, "get", "curings")
	close(release)
	if code := command.wait(); code != 0 {
		t.Fatalf("run exited with %d", code)
	}
	w.shows(`^triage +True +sorter +inbox +0 +0 +1 `, "get", "curings")
	if n := overlaps.Load(); n != 0 {
		t.Errorf("%d calls overlapped on a Model with concurrency 1", n)
	}
}

func TestALoneServerIsANodeWithItsLabels(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("res/all.yaml", agentYAML("a", "Go on.")+
		resourceYAML("Curing", "here", "{agent: a, queue: q, nodeSelector: {gpu: small}}")+
		resourceYAML("Curing", "there", "{agent: a, queue: r, nodeSelector: {gpu: large}}"))
	w.serve("-f", "res", "--node-name", "box", "--node-label", "gpu=small")
	w.shows(`^box +Live +leader +gpu=small`, "get", "node/box")
	w.shows(`^here +True.*\nthere +False .*NoMatchingNode: no live node has the labels gpu=large`, "get", "curings")
}
