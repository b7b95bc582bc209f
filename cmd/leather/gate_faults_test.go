package main

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
)

func TestGateTakesARefusingModelForDown(t *testing.T) {
	g := newGated(t)
	g.serve()
	g.apply("systemPrompt: one")
	g.model.SetDown(http.StatusInternalServerError)
	g.apply("systemPrompt: good two", gateYAML("check", "gate: true"))
	g.shows("sorter +False .*ModelNotReady.*500", "get", "agents")
	g.shows("EvalDelayed", "describe", "agent/sorter")
	g.model.SetDown(0)
	g.rollsOut(0, "successfully")

	g.model.Reply(func(r modeltest.Request) modeltest.Response {
		if strings.Contains(r.System(), "poison") {
			return modeltest.Response{Status: http.StatusInternalServerError}
		}
		return modeltest.Response{Content: "good"}
	})
	g.apply("systemPrompt: good poison", gateYAML("check", "gate: true"))
	g.rollsOut(1, "EvalFailed")
}

func TestGateTakesASilentModelForDown(t *testing.T) {
	g := newGated(t)
	g.serve()
	g.model.Hold()
	g.apply("systemPrompt: good, timeout: 1s", gateYAML("check", "gate: true"))
	g.shows("EvalDelayed.*did not answer", "get", "agents")
	g.model.Release()
	g.rollsOut(0, "successfully")
}

func TestGateBlamesNoCaseForAModelThatWasLoading(t *testing.T) {
	g := newGated(t)
	g.serve()
	var loaded atomic.Bool
	g.model.Reply(func(r modeltest.Request) modeltest.Response {
		if !strings.Contains(r.LastUser(), "probe") {
			loaded.Store(true) // just in time for the ping
		} else if !loaded.Load() || strings.Contains(r.System(), "endless") {
			<-t.Context().Done()
		}
		return modeltest.Response{Content: "good"}
	})
	g.apply("systemPrompt: good, timeout: 3s", gateYAML("check", "gate: true"))
	g.rollsOut(0, "successfully")
	g.apply("systemPrompt: good but endless, timeout: 1s", gateYAML("check", "gate: true"))
	g.rollsOut(1, "EvalFailed")
}

func TestABrokenGateHoldsTheEditThatCameWithIt(t *testing.T) {
	gate := declaration("Eval", "check", "agent: sorter, gate: true, casesFile: cases.jsonl")
	const cases = `{"name": "crash-report", "input": "probe", "expect": {"notContains": ["bad"]}}`
	for name, c := range map[string]struct{ eval, cases, prompt, style string }{
		"an eval that does not parse": {strings.Replace(gate, "gate:", "[ gate:", 1), cases, "bad two", "plain"},
		"a cut cases file":            {gate, cases[:20], "bad two", "plain"},
		"an edit of a skill":          {gate, cases[:20], "one", "bad style"},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGated(t)
			declare := func(prompt, style string) {
				g.declare("skills: [style], systemPrompt: "+prompt, declaration("Skill", "style", "systemPromptAppend: "+style))
			}
			declare("one", "plain")
			server := g.serve("-f", "c")
			before := g.serves("one").System()
			server.stop()

			g.write("c/gate.yaml", c.eval)
			g.write("c/cases.jsonl", c.cases)
			declare(c.prompt, c.style)
			g.serve("-f", "c")
			g.serves(before)
			g.shows("waits for a gate on agent/sorter, which is broken", "get", "agents,skills", "-o", "json")
			g.write("c/cases.jsonl", cases)
			g.write("c/gate.yaml", gate)
			g.shows("EvalFailed", "get", "agents")
			g.serves(before)
		})
	}
}

func TestABrokenGateHoldsANewAgentAndNoOther(t *testing.T) {
	g := newGated(t)
	g.declare("modelRef: m, systemPrompt: good", agentYAML("other", "free"), declaration("Model", "m", "provider: echo"))
	g.write("c/gate.yaml", gateYAML("check", "gate: true, minPasRate: 1"))
	g.serve("-f", "c")
	g.shows("agent/sorter is neither created nor changed", "describe", "source/c")
	g.run("wait", "agent/other", "model/m")
	g.says(1, "not found", "get", "agent/sorter")
	g.write("c/gate.yaml", gateYAML("check", "gate: false, minPasRate: 1"))
	g.shows("sorter +True", "get", "agents")
}

func TestGateOutlivesAKillWhileJudging(t *testing.T) {
	g := newGated(t)
	server := g.serve()
	g.apply("systemPrompt: first")
	g.model.Hold()
	g.apply("systemPrompt: bad two", gateYAML("check", "gate: true"))
	g.model.Await(1)
	server.kill()
	g.model.Release()
	g.serve()
	g.serves("first")
	g.rollsOut(1, "EvalFailed")
	g.pipe("from chat\n", "chat", "--agent", "sorter")
	if got := g.request("from chat").System(); !strings.Contains(got, "first") {
		t.Errorf("chat met %q", got)
	}
}

func TestGateWaitsForAnMCPServerThatOnlyTheCandidateNeeds(t *testing.T) {
	g := newGated(t)
	server := g.serve()
	g.apply("systemPrompt: first")
	g.apply("systemPrompt: good two, tools: [sh__look]", gateYAML("check", "gate: true"),
		declaration("MCPServer", "sh", "command: leather, args: [shell-mcp, tools.json]"))
	g.shows("sorter +True .*EvalDelayed.*mcpserver/sh", "get", "agents")
	server.stop()
	g.serve()
	g.serves("first")
	g.write("c/tools.json", `{"tools":[{"name":"look","description":"Look.","command":"true"}]}`)
	g.run("trigger", "mcpserver/sh")
	g.rollsOut(0, "successfully")
	g.serves("good two")
}

func TestGatePausesWhenTheServingModelHasGone(t *testing.T) {
	g := newGated(t)
	g.serve()
	other := modeltest.New(t)
	other.Reply(func(modeltest.Request) modeltest.Response { return modeltest.Response{Content: "bad"} })
	model := func(name, url, id string) string {
		return gateYAML("check", "gate: true") + declaration("Model", name, "endpoint: '"+url+"', model: "+id)
	}
	g.apply("modelRef: m, systemPrompt: good", model("m", g.model.URL, "old"))
	g.rollsOut(0, "successfully")
	g.apply("modelRef: m, systemPrompt: good", model("m", other.URL, "new"))
	g.shows("triage +False .*needs the model old, and model/m has moved", "get", "curings")
	g.ingest("triage", "waiting item")
	g.rollsOut(1, "EvalFailed")
	g.apply("modelRef: n, systemPrompt: good", model("n", other.URL, "new"))
	g.shows("triage +False .*needs model/m, which has gone", "get", "curings")
	g.apply("modelRef: m, systemPrompt: good", model("m", g.model.URL, "old"))
	g.request("waiting item")

	// An endpoint alone is followed at once, even while a candidate is refused.
	g.apply("modelRef: m, systemPrompt: bad", model("m", g.model.URL, "old"))
	g.rollsOut(1, "EvalFailed")
	g.apply("modelRef: m, systemPrompt: bad", model("m", other.URL, "old"))
	g.model = other
	g.serves("good")
}

func TestGateJudgesFiftyAgentsAtOnce(t *testing.T) {
	g := newGated(t)
	g.serve()
	all := func(prompt func(int) string) (text string) {
		for i := range 50 {
			name := fmt.Sprint("a", i)
			text += declaration("Agent", name, "systemPrompt: "+prompt(i)) +
				strings.Replace(gateYAML(name, "gate: true"), "sorter", name, 1)
		}
		return text
	}
	g.apply("systemPrompt: idle", all(func(int) string { return "good" }))
	g.run("apply", "-f", "c", "--wait", "--timeout", patience.String())
	g.apply("systemPrompt: idle", all(func(i int) string { return []string{"good two", "bad"}[i%2] }))
	g.eventually("25 to roll out and 25 to fail", func() bool {
		reasons := map[string]int{}
		for _, a := range items[api.Agent](g.workspace, "agents") {
			if c := a.Status.Condition(api.Progressing); c != nil && api.IsReady(&a) {
				reasons[c.Reason]++
			}
		}
		return reasons[api.ReasonRolledOut] == 25 && reasons[api.ReasonEvalFailed] == 25
	})
	g.probes(100)
}

func TestGateFollowsACasesFile(t *testing.T) {
	gate := declaration("Eval", "check", "agent: sorter, gate: true, casesFile: cases.jsonl")
	wanting := func(word string) string {
		return `{"name": "filed", "input": "probe", "expect": {"contains": ["` + word + `"]}}`
	}
	t.Run("in git", func(t *testing.T) {
		g := newGated(t)
		r := g.repository("config")
		first := r.push("agent.yaml", agentYAML("sorter", "one"), "evals/gate.yaml", gate, "evals/cases.jsonl", wanting("two"))
		g.serve()
		g.follow("config", "url: '"+r.bare+"'")
		g.syncs("config", first)
		g.rollsOut(1, "EvalFailed.*filed")
		g.syncs("config", r.push("evals/cases.jsonl", wanting("one")))
		g.rollsOut(0, "successfully")
	})
	t.Run("sent to a server", func(t *testing.T) {
		g := newGated(t)
		url := g.serve("--api", "--api-addr", "127.0.0.1:0").url()
		token, err := os.ReadFile(g.path("state/devtools.token"))
		if err != nil {
			t.Fatal(err)
		}
		remote := []string{"--server", url, "--token", strings.TrimSpace(string(token))}
		g.declare("systemPrompt: one", gate)
		g.write("c/cases.jsonl", wanting("two"))
		g.says(1, "EvalFailed.*filed", append(remote, "apply", "-f", "c", "--wait")...)
		g.says(0, "promoted", append(remote, "rollout", "promote", "sorter")...)
		g.says(0, "Serving .*failed 0/1", append(remote, "rollout", "history", "sorter")...)
	})
}
