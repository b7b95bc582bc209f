package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
)

func declaration(kind, name, spec string) string {
	return resourceYAML(kind, name, "{"+spec+"}")
}

// gateYAML passes an agent whose prompt holds "good", as the model answers with its prompt.
func gateYAML(name, more string) string {
	return declaration("Eval", name,
		"agent: sorter, "+more+", cases: [{name: crash-report, input: probe, expect: {contains: [good]}}]")
}

// gated is a workspace with the agent sorter, and the curing triage to give it real items.
type gated struct {
	*workspace
	items int
}

func newGated(t *testing.T) *gated {
	t.Parallel()
	return &gated{workspace: newWorkspace(t)}
}

func (g *gated) declare(agent string, others ...string) {
	g.write("c/all.yaml",
		declaration("Agent", "sorter", agent)+declaration("Curing", "triage", "agent: sorter, queue: inbox")+strings.Join(others, ""))
}

func (g *gated) apply(agent string, others ...string) {
	g.t.Helper()
	g.declare(agent, others...)
	g.run("apply", "-f", "c", "--prune")
}

// says checks the exit code of a command, and what it prints on either stream.
func (g *gated) says(code int, pattern string, args ...string) {
	g.t.Helper()
	stdout, stderr, got := g.try("", args...)
	if got != code || !regexp.MustCompile(pattern).MatchString(stdout+stderr) {
		g.t.Fatalf("leather %v: exit %d, want %d and %q:\n%s%s", args, got, code, pattern, stdout, stderr)
	}
}

func (g *gated) rollsOut(code int, pattern string) {
	g.t.Helper()
	g.says(code, pattern, "rollout", "status", "agent/sorter", "--timeout", patience.String())
	g.settle() // the curing follows its agent
}

// request waits for the first request with text in its last user message.
func (g *gated) request(text string) (found modeltest.Request) {
	g.t.Helper()
	g.eventually("a request with "+text, func() bool {
		for _, found = range g.model.Requests() {
			if strings.Contains(found.LastUser(), text) {
				return true
			}
		}
		return false
	})
	return found
}

// serves checks the system prompt that a real item meets.
func (g *gated) serves(prompt string) modeltest.Request {
	g.t.Helper()
	g.items++
	text := fmt.Sprintf("real-%d.", g.items)
	g.ingest("triage", text)
	r := g.request(text)
	if !strings.Contains(r.System(), prompt) {
		g.t.Fatalf("a real item met %q, want %q", r.System(), prompt)
	}
	return r
}

func (g *gated) probes(want int) {
	g.t.Helper()
	got := 0
	for _, r := range g.model.Requests() {
		if strings.Contains(r.LastUser(), "probe") {
			got++
		}
	}
	if got != want {
		g.t.Fatalf("the model was asked %d cases, want %d", got, want)
	}
}

func TestGateKeepsTheServingRevision(t *testing.T) {
	g := newGated(t)
	gate := gateYAML("check", "gate: true")
	g.declare("systemPrompt: good one", gate)
	server := g.serve("-f", "c")
	g.rollsOut(0, "successfully rolled out")
	server.stop()

	g.declare("systemPrompt: bad two", gate)
	server = g.serve("-f", "c")
	g.serves("good one")
	g.rollsOut(1, `EvalFailed: .*eval/check \(1 of 1 cases failed: crash-report\).*keeps serving`)
	g.says(0, `sorter +True .*EvalFailed.*crash-report`, "get", "agents")
	g.says(0, `Progressing +False +EvalFailed`, "describe", "agent/sorter")
	g.says(0, `Warning +EvalFailed +agent/sorter.*crash-report`, "events")
	g.says(0, "condition met", "wait", "agent/sorter", "--for", "condition=Progressing=False")
	g.says(0, "good one", "run", "agent/sorter")
	g.says(0, "bad two", "run", "-f", "c", "agent/sorter")
	server.stop()

	g.rollsOut(1, "EvalFailed")
	g.says(0, `1 +\w+ +Serving .*check passed 1/1\n2 +\w+ +Candidate .*check failed 0/1`, "rollout", "history", "sorter")
	g.says(1, "never served", "rollout", "undo", "sorter", "--to-revision", "2")
	g.serve("-f", "c")
	g.serves("good one")
	g.declare("systemPrompt: good one", gate)
	g.shows("RolledOut", "get", "agent/sorter", "-o", "json")
	g.probes(2)
	g.run("trigger", "eval/check")
	g.rollsOut(0, "successfully")
	g.probes(3)
}

func TestGateHoldsAFirstRevision(t *testing.T) {
	g := newGated(t)
	g.serve()
	g.run("ingest", "--queue", "inbox", "--kind", "note", g.file("early", "early item"))
	g.declare("systemPrompt: bad one", gateYAML("check", "gate: true"))
	g.says(1, "applied, but agent/sorter has not rolled out: EvalFailed.*nothing serves",
		"apply", "-f", "c", "--wait", "--timeout", "10m")
	g.shows("triage +False .*waits for agent/sorter.*crash-report", "get", "curings")
	g.says(1, "nothing serves", "run", "agent/sorter")
	if n := len(g.model.Requests()); n != 1 {
		t.Fatalf("%d requests, want only the case", n)
	}
	g.says(0, "agent/sorter promoted to revision", "rollout", "promote", "agent/sorter")
	g.request("early item")
	g.rollsOut(0, "promoted by")
	g.apply("systemPrompt: bad two", gateYAML("check", "gate: true"))
	g.rollsOut(1, "EvalFailed")
	g.serves("bad one")
}

func (g *gated) file(name, content string) string {
	g.write(name, content)
	return g.path(name)
}

func TestGateFollowsItsEvals(t *testing.T) {
	g := newGated(t)
	g.serve()
	strict := func(more, word string) string {
		return strings.Replace(gateYAML("strict", more), "[good]", "["+word+"]", 1)
	}
	g.apply("systemPrompt: first")
	g.apply("systemPrompt: good two", gateYAML("check", "gate: true"), strict("gate: true", "three"))
	g.rollsOut(1, "fails eval/strict")
	g.serves("first")
	g.apply("systemPrompt: good two", gateYAML("check", "gate: true"), strict("gate: true", "two"))
	g.rollsOut(0, "successfully")
	g.serves("good two")
	g.probes(3)

	g.apply("systemPrompt: bad three", gateYAML("check", "gate: true"))
	g.rollsOut(1, "EvalFailed")
	g.declare("systemPrompt: bad three", gateYAML("check", "gate: false"))
	g.run("apply", "-f", "c", "--wait")
	g.serves("bad three")
	g.says(0, "check +False .*0/1 .*EvalFailed", "get", "evals")
	g.probes(4)

	g.apply("systemPrompt: bad four", gateYAML("check", "gate: true"))
	g.rollsOut(1, "EvalFailed")
	g.run("delete", "eval/check")
	g.serves("bad four")
}

func TestGateCoversSkillsModelsAndSubagents(t *testing.T) {
	g := newGated(t)
	g.serve()
	const agent = "modelRef: m, skills: [style], tools: ['look*']"
	skill := func(name, text, tool string) string {
		return declaration("Skill", name,
			fmt.Sprintf("systemPromptAppend: %s, tools: [{name: %s, http: {url: '%s'}}]", text, tool, g.model.URL))
	}
	model := func(id string) string { return declaration("Model", "m", "endpoint: '"+g.model.URL+"', model: "+id) }
	rest := gateYAML("check", "gate: true") + declaration("Agent", "boss", "subagents: [sorter]") +
		declaration("Lifecycle", "job", "agent: sorter, schedule: '0 0 1 1 *', prompt: own prompt, model: own-id")
	g.apply(agent, skill("style", "good style", "look"), model("old"), rest)
	g.rollsOut(0, "successfully")
	revisions := func() string {
		return items[api.Agent](g.workspace, "agents")[0].Status.Revision + items[api.Agent](g.workspace, "agents")[1].Status.Revision
	}
	g.run("wait", "agent/boss")
	before := revisions()

	g.apply(agent, skill("style", "bad style", "look"), skill("later", "later", "look_more"), model("new"), rest)
	g.rollsOut(1, "EvalFailed")
	if r := g.serves("good style"); r.Model != "old" || strings.Contains(string(r.Body), "look_more") {
		t.Errorf("the serving revision asked %s", r.Body)
	}
	g.run("trigger", "lifecycle/job")
	if r := g.request("own prompt"); r.Model != "own-id" || !strings.Contains(r.System(), "good style") {
		t.Errorf("the lifecycle asked %s", r.Body)
	}
	if after := revisions(); after != before {
		t.Errorf("the revisions of boss and sorter are %s, want %s still", after, before)
	}

	g.apply(agent, model("new"), rest)
	g.rollsOut(1, "SkillNotFound.*keeps serving")
	g.says(1, "cannot run", "rollout", "promote", "sorter")
	g.serves("good style")
	g.apply(agent, skill("style", "bad style", "look"), declaration("Model", "m", "provider: echo"), rest)
	g.shows("sorter +False .*ProviderChanged", "get", "agents")
}

func TestGateWaitsOutAnOutage(t *testing.T) {
	g := newGated(t)
	g.serve()
	judge := modeltest.New(t)
	judge.SetDown(http.StatusServiceUnavailable)
	judge.Reply(func(modeltest.Request) modeltest.Response {
		return modeltest.Response{Content: `{"pass": true, "reason": "fine"}`}
	})
	gate := declaration("Model", "judge", "model: j, endpoint: '"+judge.URL+"'") +
		strings.Replace(gateYAML("check", "gate: true"), "contains: [good]", "judge: {modelRef: judge, rubric: Is it kind}", 1)
	g.apply("systemPrompt: one")
	g.apply("systemPrompt: two", gate)
	g.shows("sorter +True .*EvalDelayed.*judge", "get", "agents")
	g.says(1, "timed out", "rollout", "status", "sorter", "--timeout", "10ms")
	g.serves("one")
	judge.SetDown(0)
	g.rollsOut(0, "successfully")

	g.model.SetDown(http.StatusServiceUnavailable)
	g.apply("systemPrompt: three", gate)
	g.shows("EvalDelayed.*default", "get", "agents")
	g.model.SetDown(0)
	g.rollsOut(0, "successfully")
	g.serves("three")
}

func TestGateCancelsAnOlderCandidate(t *testing.T) {
	g := newGated(t)
	g.serve()
	// With one slot, the second case can be asked only once the first has been given up.
	rest := gateYAML("check", "gate: true") + declaration("Model", "m", "model: m, concurrency: 1, endpoint: '"+g.model.URL+"'")
	g.model.Hold()
	g.apply("modelRef: m, systemPrompt: good one", rest)
	g.model.Await(1)
	g.says(0, "sorter +Unknown .*Evaluating", "get", "agents")
	g.apply("modelRef: m, systemPrompt: good two", rest)
	g.model.Await(2)
	g.model.Release()
	g.rollsOut(0, "successfully")
	g.says(0, `1 +\w+ +NeverServed[^/]*\n2 +\w+ +Serving`, "rollout", "history", "sorter")
}

func TestUndoHoldsUntilTheFileChanges(t *testing.T) {
	g := newGated(t)
	server := g.serve()
	g.apply("systemPrompt: one")
	g.says(1, "no earlier revision", "rollout", "undo", "sorter")
	g.apply("systemPrompt: two")
	g.apply("systemPrompt: three")
	g.says(0, "agent/sorter rolled back to revision", "rollout", "undo", "agent/sorter")
	g.serves("two")
	g.says(0, "sorter +True .*Undone", "get", "agents")
	server.stop()

	g.says(1, `no revision "9"`, "rollout", "undo", "sorter", "--to-revision", "9")
	g.run("rollout", "undo", "sorter", "--to-revision", "1")
	g.rollsOut(0, "rolled back")
	g.says(0, "systemPrompt: two", "rollout", "history", "sorter", "--revision", "2")
	server = g.serve("--model", "another")
	g.apply("systemPrompt: three")
	g.serves("one")
	g.apply("systemPrompt: four")
	g.serves("four")
	g.apply("systemPrompt: five, skills: [nowhere]")
	g.rollsOut(1, "SkillNotFound")
	g.run("rollout", "undo", "sorter")
	g.serves("four")
	server.stop()

	// An undo is of what was applied since the server stopped, too.
	g.apply("systemPrompt: six")
	g.run("rollout", "undo", "sorter")
	g.serve("--model", "another")
	g.serves("four")
	g.run("rollout", "promote", "sorter")
	g.serves("six")
	g.says(2, "give one agent", "rollout", "history", "curing/triage")
	g.says(1, "not found", "rollout", "status", "nobody")
}

func TestHistoryIsBounded(t *testing.T) {
	g := newGated(t)
	g.serve()
	g.apply("systemPrompt: kept")
	for i := range 22 {
		g.apply(fmt.Sprintf("systemPrompt: p%d, skills: [nowhere]", i), gateYAML("check", "gate: true"))
	}
	var history api.Rollout
	if err := json.Unmarshal([]byte(g.run("rollout", "history", "sorter", "-o", "json")), &history); err != nil {
		t.Fatal(err)
	}
	if all := history.Revisions; len(all) != 20 || all[0].Revision != history.Serving || all[19].Number != 23 {
		t.Fatalf("history: %+v", history)
	}
	g.serves("kept")
}

func TestGateOnAGitSource(t *testing.T) {
	g := newGated(t)
	r := g.repository("config")
	first := r.push("agent.yaml", agentYAML("sorter", "good one"),
		"rest.yaml", gateYAML("check", "gate: true")+declaration("Curing", "triage", "agent: sorter, queue: inbox"))
	g.serve()
	g.follow("config", "url: '"+r.bare+"'")
	g.syncs("config", first)
	g.rollsOut(0, "successfully")
	lastGood := r.push("notes.txt", "nothing that runs")
	g.syncs("config", lastGood)
	bad := r.push("agent.yaml", agentYAML("sorter", "bad two"))
	g.syncs("config", bad)
	g.rollsOut(1, "EvalFailed")
	g.says(0, "Serving .*"+api.ShortCommit(first)+".*\n.*Candidate .*"+api.ShortCommit(bad), "rollout", "history", "sorter")
	g.serves("good one")
	if got := items[api.Run](g.workspace, "runs")[0].Commit; got != lastGood {
		t.Errorf("the run has commit %s, want %s, the last that declared its revision", got, lastGood)
	}
	g.probes(2)
}

func TestGateHoldsForAResumedRun(t *testing.T) {
	g := newGated(t)
	server := g.serve()
	skill := func(text string) string {
		return gateYAML("check", "gate: true") + declaration("Skill", "guide", "description: "+text+", instructions: "+text+" steps")
	}
	g.apply("skills: [guide]", skill("good"))
	g.rollsOut(0, "successfully")
	g.apply("skills: [guide]", skill("bad"))
	g.rollsOut(1, "EvalFailed")
	g.model.Hold()
	g.serves("guide: good")
	server.kill()
	g.model.Reply(func(r modeltest.Request) modeltest.Response {
		if r.Last().Role == "tool" {
			return modeltest.Response{Content: r.Last().Content}
		}
		return modeltest.Response{ToolCalls: []modeltest.ToolCall{{Name: "read_skill", Arguments: `{"name":"guide"}`}}}
	})
	g.model.Release()
	g.serve()
	g.shows("good steps", "get", "artifacts", "-o", "json")
}
