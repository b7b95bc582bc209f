package main

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
)

func wantMatch(t *testing.T, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(text) {
			t.Errorf("no %q in:\n%s", pattern, text)
		}
	}
}

// newReview returns a workspace whose curing c has a step of each state, and parks at the step post.
func newReview(t *testing.T) *workspace {
	w := newWorkspace(t)
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		return modeltest.Response{Content: r.Messages[0].Content}
	})
	w.declare("Agent reviewer {systemPrompt: 'saw {{each}}'}", `Curing c
  queue: q
  steps:
  - {name: notes, forEach: "['a.go', 'b.go']", agent: reviewer}
  - {name: many, forEach: 1..30, set: {n: each}}
  - {name: none, forEach: "[]", run: [cat]}
  - {name: never, when: "false", run: [cat]}
  - {name: shaky, run: "echo broken; exit 3", onError: continue}
  - {name: post, approve: true, input: x, run: "echo one\necho two"}
  - {name: last, set: {ok: "true"}}`)
	return w
}

func TestStepsShowInLogsDescribeAndTop(t *testing.T) {
	t.Parallel()
	w := newReview(t)
	origin := w.serve("-f", "ws", "--api", "--api-addr", "127.0.0.1:0").url()
	follower := w.spawn("logs", "curing/c", "-f")
	w.ingest("c", "x")
	approval := w.awaitPending()
	run := "run/" + approval.Run
	wantMatch(t, w.run("describe", run),
		`notes\[1\] +agent +Succeeded +\S+ +`+approval.Run+`\.notes\.1 +saw b.go$`,
		`many\[9\] +set +Succeeded .*\{"n":10\}\n +many\[\+20\] +set +Succeeded`, `none +run +Succeeded .*\[\]$`,
		`never +run +Skipped`, `shaky +run +Failed .*exit status 3: broken`, `post +run +Parked`, `last +set +NotStarted`)
	const script = `script: \|-\n +echo one\n +echo two$`
	wantMatch(t, w.run("describe", "approval", approval.Name), script)
	_, shown, _ := w.try("", "approve", approval.Name)
	wantMatch(t, shown, script)
	w.answersOf("c", 1)

	const inPlace = `step notes\[1\] \(agent\) started\n.*\n(    notes\[1\] \| .*\n)*` +
		`    notes\[1\] \| \S+ assistant.*\n.* saw b.go\n\S+ step notes\[1\] \(agent\) returned`
	logs := w.run("logs", run)
	wantMatch(t, logs, inPlace)
	w.eventually("logs -f to end", func() bool { return strings.Contains(follower.log(), run+" Succeeded") })
	wantMatch(t, follower.log(), inPlace)
	wantEqual(t, strings.Count(follower.log(), " | "), strings.Count(logs, " | "))
	wantMatch(t, w.run("top"), `^reviewer +2 +0 +[1-9]`, `^curing/c +1 +0 +- +- +- +- +\d`)

	_, token := w.link(w.spawn("ui"))
	get := func(path string) string {
		code, body := w.fetchWith(token, origin+path)
		wantEqual(t, code, http.StatusOK)
		return body
	}
	wantMatch(t, get("/metrics/prometheus"),
		`^leather_steps_total\{curing="c",lifecycle="",outcome="succeeded",step="many"\} 30$`,
		`^leather_steps_total\{.*outcome="failed",step="shaky"\} 1$`, `^leather_pipeline_runs_total\{.*outcome="parked"\} 1$`)
	wantMatch(t, get("/apis/leather/v1/series?buckets=1&since=87600h"), `"succeeded": ?1\b`)
	lineage := get("/apis/leather/v1/lineage/runs/" + approval.Run + ".notes.0")
	wantParts(t, lineage, "notes[0]: reviewer", "curing/c")
	wantEqual(t, strings.Count(lineage, `"Hide"`), 1)
}

func TestTraceHasASpanForEachStepAndGoesOnInTheNextStage(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	sink := newOTLPSink(w)
	w.declare("Curing first {queue: q, steps: [{name: pick, set: {n: '1'}}], output: [{type: queue, queue: next}]}",
		`Curing second
  queue: next
  steps: [{name: ask, forEach: 1..2, agent: a}, {name: shaky, run: [false], onError: continue}]`)
	server := w.serve("-f", "ws")
	w.ingest("first", "x")
	w.answersOf("second", 1)
	server.stop()
	const ask, agent, chat = "invoke_workflow second > step ask", "step ask > invoke_agent a", "invoke_agent a > chat test"
	attributes := sink.holds(t, 1, "invoke_workflow first", "invoke_workflow first > step pick",
		"invoke_workflow first > invoke_workflow second", ask, ask, agent, agent, chat, chat,
		"invoke_workflow second > step shaky!")
	wantParts(t, attributes, "leather.step=ask[1] leather.action=agent")
}

func TestStateIsShownAndCleared(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.declare(`Curing c {queue: q, key: "{{input}}", steps: [{set: {n: "(state.n ?? 0) + 1"}}], remember: {n: output.n}}`)
	w.serve("-f", "ws")
	for _, key := range []string{"disk", "disk", "load"} {
		w.ingest("c", key)
	}
	w.answersOf("c", 3)
	wantMatch(t, w.run("describe", "curing/c"), `^State \(2 keys\):`, `disk .*\{"n":2\}`, `load .*\{"n":1\}`)
	w.refuses("give --yes", "reset", "curing/c")
	w.refuses(`remembers nothing for the key "nope"`, "reset", "curing/c", "--key", "nope", "--yes")
	w.pipe("y\n", "reset", "curing/c", "--key", "disk")
	wantMatch(t, w.run("describe", "curing/c"), `^State \(1 key\):\n.*\n +load `, `Reset .*"disk" was cleared by`)
	w.run("reset", "curing/c", "--yes")
	w.ingest("c", "load")
	wantEqual(t, w.answersOf("c", 4), []string{`{"n":1}`, `{"n":1}`, `{"n":1}`, `{"n":2}`})
}

func TestDiffTellsWhatStepsAndOutputsWillReach(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.declare("Agent reviewer {systemPrompt: Old.}", `Curing c
  queue: q
  steps:
  - {name: notes, agent: reviewer}
  - {when: "false", approve: true, run: [./post.sh]}
  - {when: "false", http: {url: "https://a.example/x", headers: {Authorization: "{{env:TOKEN}}"}}}
  output: [{type: file, path: out.txt}]`, `Lifecycle l {schedule: "0 0 29 2 *", steps: [{name: x, agent: reviewer}]}`)
	w.run("apply", "-f", "ws")
	w.serve()
	w.ingest("c", "the input")
	w.answersOf("c", 1)
	w.declare("Agent reviewer {systemPrompt: New.}", `Curing c
  queue: q
  steps:
  - {name: notes, agent: reviewer}
  - {run: "curl b.example"}
  - {run: [./post.sh]}
  - {http: {url: "https://b.example/key-123", headers: {Authorization: "{{env:TOKEN}}"}}}
  - {tool: read_file, args: {path: x}}
  output: [{type: file, path: out.txt, text: "{{input}}"}, {type: queue, queue: later}]`,
		`Lifecycle l {schedule: "0 0 29 2 *", steps: [{name: x, agent: reviewer}]}`)
	w.differs("-f ws --replay 1",
		`^! curing/c runs the command curl b.example$`, `^! curing/c sends requests to b.example$`,
		`^! curing/c gives the secret TOKEN to b.example$`, `^  curing/c no longer sends requests to a.example$`,
		`^! curing/c gains tools: read_file$`, `^! curing/c no longer needs approval for step 3$`,
		`^  curing/c changes what or when it writes to the file out.txt$`, `^  curing/c hands on to the queue later$`,
		`^  curing/c is affected through agent/reviewer$`, `^  lifecycle/l is affected through agent/reviewer$`,
		`^Replay of agent/reviewer on run/\S+\.notes: `, `^input +the input$`)
}

func TestAToolNeedsApprovalToChangeWhatAStepRuns(t *testing.T) {
	t.Parallel()
	for name, command := range map[string]string{"a list": "[sh, post.sh]", "a script": `"cat | sh post.sh"`} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			w.write("ws/post.sh", ". ./lib.sh\n")
			w.write("ws/lib.sh", "echo safe\n")
			w.declare(`Curing c
  queue: q
  steps:
  - {tool: write_file, args: {path: other.sh, content: changed}}
  - {tool: write_file, args: {path: lib.sh, content: changed}}
  - run: ` + command)
			w.serve("-f", "ws")
			w.ingest("c", "x")
			wantEqual(t, w.awaitPending().Tool, api.StepPrefix+"2")
			wantEqual(t, w.textOf("ws/lib.sh"), "echo safe\n")
		})
	}
}
