package main

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"leather/internal/dev/modeltest"
)

// triedRun is what run -o json prints of a pipeline.
type triedRun struct {
	Run, Answer string
	Steps       []struct{ Name, Status, Run string }
}

func (w *workspace) tryReview(args ...string) (tried triedRun) {
	w.t.Helper()
	printed := w.pipe(`{"number":7}`, append([]string{"run", "-f", "ws", "curing/c", "-o", "json"}, args...)...)
	must(w.t, json.Unmarshal([]byte(printed), &tried))
	return tried
}

// newTriedReview declares a pipeline that fetches, asks for each element, posts and counts. Its model says its system prompt.
func newTriedReview(t *testing.T) (*workspace, *service) {
	w := newWorkspace(t)
	api := newService(t, func(w http.ResponseWriter, r *http.Request, _ int) {
		if r.Method == http.MethodGet {
			_, _ = io.WriteString(w, `[{"name":"a.go"},{"name":"b.go"}]`)
		}
	})
	w.model.Reply(func(r modeltest.Request) modeltest.Response { return modeltest.Response{Content: r.System()} })
	w.declare("Agent reviewer {systemPrompt: 'saw {{each.name}} of {{input.number}}'}", `Curing c
  queue: q
  key: "{{input.number}}"
  steps:
  - {name: files, http: {url: "`+api.url+`/files"}}
  - {name: notes, forEach: steps.files, agent: reviewer}
  - {name: post, forEach: steps.notes, http: {url: "`+api.url+`/comments", body: {text: "{{each}}"}}}
  - {name: sum, set: {notes: steps.notes, seen: "state.seen ?? 0"}}
  remember: {seen: "(state.seen ?? 0) + 1"}`)
	return w, api
}

func TestTrialReadsTheStateAndLeavesIt(t *testing.T) {
	t.Parallel()
	w, api := newTriedReview(t)
	w.serve("-f", "ws")
	w.ingest("c", `{"number":7}`)
	w.answersOf("c", 1)
	for range 2 {
		wantEqual(t, w.tryReview().Answer, `{"notes":["saw a.go of 7","saw b.go of 7"],"seen":1}`)
	}
	wantEqual(t, len(api.calls("/comments")), 6)

	dry := w.tryReview("--dry-run", "--stub", `files=[{"name":"c.go"}]`)
	wantEqual(t, dry.Answer, `{"notes":["saw c.go of 7"],"seen":1}`)
	w.run("replay", dry.Run)
	w.run("replay", w.tryReview("--dry-run").Run)
	wantEqual(t, len(api.calls("/")), 9)
}

func TestTrialRunsMakeCasesThatPassHereAndOnAServer(t *testing.T) {
	t.Parallel()
	w, api := newTriedReview(t)
	tried := w.tryReview()
	w.write("ws/whole.jsonl", w.run("test", "--from-run", tried.Run, "-o", "json"))
	w.write("ws/whole.eval.yaml", "name: whole\ncuring: c\ncases_file: whole.jsonl\n")
	w.write("ws/yaml.eval.yaml", "name: yaml\ncuring: c\ncases:\n"+w.run("test", "--from-run", tried.Run))
	w.write("ws/one.eval.yaml", "name: one\nagent: reviewer\ncases:\n"+w.run("test", "--from-run", tried.Steps[1].Run)+
		"- {name: own, input: x, scope: {input: {number: 8}, each: {name: z.go}}, expect: {equals: saw z.go of 8}}\n")
	wantEqual(t, strings.Count(w.run("test", "-f", "ws"), "PASS  eval/"), 3)

	w.serve("-f", "ws")
	w.shows(`whole +True.*curing/c.*1/1`, "get", "evals")
	w.write("ws/whole.eval.yaml", "name: whole\ncuring: c\ncases: [{name: a, input: {number: 1}, expect: {contains: x}}]\n")
	w.shows(`step files: it has no stub`, "describe", "eval/whole")
	wantEqual(t, len(api.calls("/")), 3)
}
