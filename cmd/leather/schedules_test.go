package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
)

func TestOnceFiresAtEachStartAndNotOnAnEdit(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	declare := func(prompt string) {
		w.declare("Lifecycle l {agent: a, schedule: once, prompt: " + prompt + ", output: [{type: artifact}]}")
	}
	declare("first")
	server := w.serve("-f", "ws")
	w.answersOf("l", 1)
	declare("edited")
	w.eventually("the edit", func() bool { return items[api.Lifecycle](w, "lifecycles")[0].Status.ObservedGeneration == 2 })
	server.stop()
	declare("restarted")
	w.serve("-f", "ws")
	if diff := cmp.Diff([]string{"S|first", "S|restarted"}, w.answersOf("l", 2)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestFiringsNeverOverlapAndShareALimit(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	rare := " {agent: a, schedule: '0 0 29 2 *', output: [{type: artifact}]}"
	w.declare("Lifecycle x"+rare, "Lifecycle y"+rare, "Lifecycle z"+rare, "Curing c {agent: a, queue: q}")
	w.model.Hold()
	server := w.serve("-f", "ws", "--max-concurrent-jobs", "2")
	awaitCalls := func(n int) { w.eventually("the model", func() bool { return len(w.model.Requests()) >= n }) }
	w.run("trigger", "lifecycle/x")
	awaitCalls(1)
	for range 3 {
		w.run("trigger", "lifecycle/x")
	}
	w.run("trigger", "lifecycle/y")
	awaitCalls(2)
	w.run("trigger", "lifecycle/z")
	w.ingest("c", "curings are outside the limit")
	awaitCalls(3)
	running := map[string]int{}
	for _, r := range items[api.Run](w, "runs") {
		running[r.Owner.Name]++
	}
	if diff := cmp.Diff(map[string]int{"x": 1, "y": 1, "c": 1}, running); diff != "" {
		t.Errorf("runs (-want +got):\n%s", diff)
	}
	if queues := w.run("get", "queues"); strings.Contains(queues, "schedule") {
		t.Errorf("a schedule's own queue is listed:\n%s", queues)
	}
	w.model.Release()
	w.answersOf("x", 2)
	w.answersOf("z", 1)
	server.stop()
	w.wantModelCalls(5)
}

func TestFailedFiringIsRetriedOnlyIfAsked(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.failWhile()
	w.declare("Lifecycle plain {agent: a, schedule: once}", "Lifecycle twice {agent: a, schedule: once, maxAttempts: 2}")
	w.serve("-f", "ws")
	w.shows(`^plain .* Failed .*\ntwice .* Failed `, "get", "lifecycles")
	w.wantFailedAttempts(3)
	if dead := w.run("dlq", "inspect"); dead != "" {
		t.Errorf("a firing was dead-lettered:\n%s", dead)
	}
}

func TestScheduledQueueInputTakesABatch(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.declare("Lifecycle l {agent: a, schedule: '0 0 29 2 *', queueInput: q, queueBatchSize: 2, output: [{type: artifact}]}")
	server := w.serve("-f", "ws")
	w.run("trigger", "lifecycle/l") // on an empty queue, it leaves nothing over for later
	for _, text := range []string{"one", "two", "three"} {
		w.pipe(text, "ingest", "--kind", "note", "--queue", "q")
	}
	w.wantModelCalls(0)
	w.run("trigger", "lifecycle/l")
	wantParts(t, strings.Join(w.answersOf("l", 2), ""), "one", "two")
	server.stop()
	w.wantModelCalls(2)
	w.run("trigger", "lifecycle/l")
	w.serve("-f", "ws")
	wantParts(t, strings.Join(w.answersOf("l", 3), ""), "three")
}

func TestScheduleFiresByItself(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.declare("Lifecycle l {agent: a, schedule: '* * * * * *'}")
	w.serve("-f", "ws")
	w.eventually("two runs, and a slot after them", func() bool {
		s := items[api.Lifecycle](w, "lifecycles")[0].Status
		return s.Runs >= 2 && s.NextRun.After(s.LastRun)
	})
}
