package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
)

const labelled = `outputSchema: {type: object, required: [label]}`

// newStaged returns a workspace whose model goes by the agent's prompt. "contrary" gives real items another label,
// "brittle" fails on those that say late, and "meddling" calls a tool first.
func newStaged(t *testing.T) *gated {
	g := newGated(t)
	g.model.Reply(labeller)
	return g
}

func labeller(r modeltest.Request) modeltest.Response {
	prompt, input := r.System(), r.LastUser()
	switch {
	case r.IsProbe():
		return modeltest.Response{Content: "pong"}
	case strings.Contains(prompt, "two answers"):
		return modeltest.Response{Content: `{"pass": true}`}
	case strings.Contains(prompt, "meddling") && r.Last().Role == "user":
		return modeltest.Response{ToolCalls: []modeltest.ToolCall{{Name: "write_file", Arguments: `{"path":"touched","content":"x"}`}}}
	case strings.Contains(prompt, "brittle") && strings.Contains(string(r.Body), "late-"):
		return modeltest.Response{Content: "no JSON"}
	case strings.Contains(prompt, "contrary") && !strings.Contains(input, "probe"):
		return modeltest.Response{Content: `{"label":"other"}`}
	}
	return modeltest.Response{Content: fmt.Sprintf(`{"label":"good","by":%q}`, strings.Fields(prompt)[0])}
}

// feed queues n items.
func (g *gated) feed(kind string, n int) {
	g.t.Helper()
	for range n {
		g.items++
		g.ingest("triage", fmt.Sprintf("%s-%d.", kind, g.items))
	}
}

// hasArtifacts waits until every item has one, and returns their content.
func (g *gated) hasArtifacts() (content string) {
	g.t.Helper()
	var all []api.Artifact
	g.eventually("an artifact for each item", func() bool {
		all = items[api.Artifact](g.workspace, "artifacts", "--limit", "0")
		return len(all) >= g.items
	})
	if len(all) != g.items {
		g.t.Fatalf("%d items have %d artifacts", g.items, len(all))
	}
	for _, artifact := range all {
		content += g.run("get", "artifact/"+artifact.Name, "-o", "content")
	}
	return content
}

func (g *gated) stages() *api.Stages {
	g.t.Helper()
	var rollout api.Rollout
	must(g.t, json.Unmarshal([]byte(g.run("rollout", "history", "sorter", "-o", "json")), &rollout))
	return rollout.Stages
}

func (g *gated) waits(pattern string) {
	g.t.Helper()
	g.shows(pattern, "describe", "agent/sorter")
	g.settle()
}

// killDuring kills a server while the model holds a request with that system prompt, which start brings about.
func (g *gated) killDuring(server *process, prompt string, start func()) {
	g.t.Helper()
	arrived, killed := make(chan struct{}, 1), make(chan struct{})
	g.model.Reply(func(r modeltest.Request) modeltest.Response {
		if strings.HasPrefix(r.System(), prompt) && !strings.Contains(r.LastUser(), "probe") {
			select {
			case arrived <- struct{}{}:
			default:
			}
			<-killed
		}
		return labeller(r)
	})
	defer close(killed)
	start()
	g.eventually("a request with "+prompt, func() bool { return len(arrived) > 0 })
	server.kill()
}

func TestAnEditThatDisagreesInShadowTouchesNoItem(t *testing.T) {
	g := newStaged(t)
	rest := ", hooks: {preRun: 'echo >> " + g.path("hooked") + "'}, " +
		"rollout: {shadow: {runs: 4, minAgreement: 0.5, compare: output.label}, canary: {percent: 100}}"
	gate := gateYAML("check", "gate: true")
	g.apply("systemPrompt: first"+rest, gate)
	server := g.serve()
	g.rollsOut(0, "successfully rolled out")
	g.feed("real", 2)
	g.hasArtifacts()

	g.apply("systemPrompt: contrary"+rest, gate)
	g.waits(`(?s)has tried every stored input, and waits for more.*Shadow: 0/2 \(0–66%\) agree`)
	g.killDuring(server, "contrary", func() { g.feed("real", 1) })
	g.serve()
	g.rollsOut(1, `(?s)Input: real-2\..*"first".* \| \{"label":"other"\}.*ShadowFailed: .* 3 of 3 answers differ`)
	g.feed("real", 1)
	hooks, err := os.ReadFile(g.path("hooked"))
	if content := g.hasArtifacts(); err != nil || strings.Contains(content, "other") || len(hooks) > g.items {
		t.Errorf("the artifacts are %s, and the hook ran %d times: %v", content, len(hooks), err)
	}
	g.says(0, `Warning +ShadowFailed`, "events")
	g.run("rollout", "promote", "sorter")
	g.rollsOut(0, "promoted by")
	g.serves("contrary")
}

// failAsCanary has an edit pass its shadow and fail as a canary. again follows the kill of the server.
func (g *gated) failAsCanary(server *process, again func()) {
	rest := ", " + labelled +
		", rollout: {shadow: {runs: 2, compare: output.label}, canary: {percent: 100, runs: 4, maxFailureRate: 0.5}}"
	g.apply("systemPrompt: first" + rest)
	g.rollsOut(0, "successfully rolled out")
	g.feed("real", 2)
	g.hasArtifacts()
	g.apply("systemPrompt: brittle" + rest)
	g.waits("is a canary on 100%")
	g.feed("late", 1)
	g.hasArtifacts()
	g.killDuring(server, "brittle", func() { g.feed("late", 1) })
	again()
	g.hasArtifacts()
	g.feed("late", 3)
	g.rollsOut(1, `(?s)2/2 \(34–100%\) agree.*candidate .* 3/3 \(44–100%\).*CanaryFailed: .*3 of 3 items failed`)
	if content := g.hasArtifacts(); strings.Count(content, "first") != g.items {
		g.t.Errorf("the artifacts are %s", content)
	}
	for _, run := range items[api.Run](g.workspace, "runs", "--limit", "0") {
		if run.Phase == api.Succeeded && run.Attempts != 1 || !run.Phase.Final() {
			g.t.Errorf("%s is %s after %d attempts", run.Name, run.Phase, run.Attempts)
		}
	}
}

func TestAFailedCanaryLeavesEveryItemItsArtifact(t *testing.T) {
	g := newStaged(t)
	g.failAsCanary(g.serve(), func() { g.serve() })
}

func TestAShadowCallsNoToolAndACanaryRepeatsNone(t *testing.T) {
	g := newStaged(t)
	rest := ", tools: [write_file], " + labelled
	shadow := rest + ", rollout: {shadow: {runs: 1}}"
	g.apply("systemPrompt: first" + shadow)
	g.serve()
	g.rollsOut(0, "successfully rolled out")
	g.apply("systemPrompt: meddling brittle" + shadow)
	g.waits("no run of the serving revision is stored")
	g.feed("real", 1)
	g.waits("no pair so far is comparable .*no result for write_file")
	g.feed("real", 1)
	g.rollsOut(1, "NotComparable: .*2 pairs are not comparable")
	if _, err := os.Stat(g.path("c/touched")); err == nil {
		t.Error("the shadow has written a file")
	}

	g.apply("systemPrompt: meddling brittle" + rest + ", rollout: {canary: {percent: 100, runs: 1}}")
	g.waits("is a canary")
	g.feed("late", 1)
	g.rollsOut(1, "CanaryFailed")
	if runs := items[api.Run](g.workspace, "runs"); len(runs) != 3 || runs[0].Revision != g.stages().Candidate {
		t.Errorf("an item that has had an effect left the candidate: %+v", runs)
	}
}

func TestARolloutCoversStepsAndMessages(t *testing.T) {
	g := newStaged(t)
	declare := func(prompt string) {
		g.write("c/all.yaml", declaration("Agent", "sorter", "systemPrompt: "+prompt+", "+labelled+", rollout: {promote: manual, "+
			"shadow: {runs: 2, judge: {modelRef: default, rubric: Same label.}}, canary: {percent: 100, runs: 3, maxFailureRate: 1}}")+
			declaration("Curing", "triage", "queue: inbox, steps: [{name: a, agent: sorter}, {set: {by: steps.a.by}}]"))
		g.run("apply", "-f", "c")
	}
	declare("first")
	server := g.serve("--api", "--api-addr", "127.0.0.1:0")
	g.rollsOut(0, "successfully rolled out")
	token, err := os.ReadFile(g.path("state/devtools.token"))
	must(t, err)
	ask := func(text, by string) {
		t.Helper()
		answer := g.pipe(text, "run", "agent/sorter", "--server", server.url(), "--token", strings.TrimSpace(string(token)))
		if !strings.Contains(answer, by) {
			t.Errorf("%s was answered with %s, want the revision %s", text, answer, by)
		}
		g.items++ // The answer is an artifact too.
	}
	g.feed("real", 1)
	g.hasArtifacts()
	declare("brittle")
	g.waits("Shadow: 1/1")
	ask("real-message", "first")
	g.waits("is a canary")
	g.feed("late", 1)
	g.feed("real", 1)
	if content := g.hasArtifacts(); strings.Count(content, "first") != 3 || strings.Count(content, "brittle") != 1 {
		t.Errorf("the artifacts are %s", content)
	}
	ask("real-message", "brittle")
	ask("late-message", "first")
	g.waits(`(?s)waits for leather rollout promote.*candidate .* 2/4 `)
	g.run("rollout", "undo", "sorter")
	g.rollsOut(0, "rolled back")
	ask("real-message", "first")
}

func TestRevisionNumbersStayAndStaleVerdictsSaySo(t *testing.T) {
	g := newGated(t)
	g.serve()
	for _, prompt := range []string{"good one", "good two", "good one"} {
		g.apply("systemPrompt: "+prompt, gateYAML("check", "gate: true"))
		g.rollsOut(0, "successfully rolled out")
	}
	g.apply("systemPrompt: good one", gateYAML("check", "gate: true, minPassRate: 0.5"))
	g.shows(`1 +\w+ +Serving .*passed 1/1\n2 +\w+ +Superseded .*passed 1/1 \(stale\)`, "rollout", "history", "sorter")
}

func TestARolloutKeepsALifecyclesOverridesAndAvoidsAModelThatIsDown(t *testing.T) {
	g := newStaged(t)
	other := modeltest.New(t)
	other.Reply(labeller)
	declare := func(agent string) {
		g.write("c/all.yaml", declaration("Agent", "sorter", agent+", rollout: {shadow: {runs: 1}, canary: {percent: 100, runs: 1}}")+
			declaration("Model", "other", "model: large, endpoint: '"+other.URL+"'")+
			declaration("Lifecycle", "daily", "agent: sorter, schedule: '0 0 1 1 *', prompt: own words"))
		g.run("apply", "-f", "c")
	}
	fire := func(runs int) {
		g.run("trigger", "lifecycle/daily")
		g.eventually("the run", func() bool { return strings.Count(g.run("get", "runs"), "Succeeded") == runs })
	}
	declare("systemPrompt: first")
	g.serve()
	g.rollsOut(0, "successfully rolled out")
	fire(1)
	declare("systemPrompt: first, modelRef: other")
	g.waits("is a canary on")
	if asked := other.Requests(); len(asked) != 1 || asked[0].LastUser() != "own words" {
		t.Errorf("the shadow asked %+v", asked)
	}
	other.SetDown(503)
	fire(2)
	g.waits(`(?s)gets no items for now.*Canary: 0 of 1`)
	other.SetDown(0)
	g.waits(`Progressing +Unknown +Canary`)
	fire(3)
	g.rollsOut(0, "successfully rolled out")
}

func TestABadRatingEndsACanary(t *testing.T) {
	g := newStaged(t)
	const rest = ", rollout: {canary: {percent: 100, maxBadRatings: 0}}"
	g.apply("systemPrompt: first" + rest)
	g.serve()
	g.rollsOut(0, "successfully rolled out")
	g.apply("systemPrompt: second" + rest)
	g.waits("is a canary")
	g.serves("second")
	g.hasArtifacts()
	g.run("feedback", items[api.Run](g.workspace, "runs")[0].Name, "--bad")
	g.rollsOut(1, "CanaryFailed: .*1 of its runs were rated bad")
	g.serves("first")

	g.apply("systemPrompt: third" + rest)
	g.waits("is a canary")
	g.apply("systemPrompt: second" + rest)
	g.waits("is a canary")
	g.serves("second")
}
