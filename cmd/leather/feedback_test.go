package main

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
)

// rated has the curing triage, whose agent says "not a bug" unless its prompt is Better.
type rated struct{ *gated }

func newRated(t *testing.T, curing string) rated {
	t.Parallel()
	w := newWorkspace(t)
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		switch {
		case strings.Contains(r.System(), "a reviewer found"):
			return modeltest.Response{Content: `{"pass": true}`}
		case r.System() == "Better." && !strings.Contains(r.LastUser(), "fine"):
			return modeltest.Response{Content: "bug"}
		}
		return modeltest.Response{Content: "not a bug"}
	})
	w.declare("Agent sorter {systemPrompt: Sort.}", "Curing triage {queue: inbox, "+curing+"}")
	return rated{&gated{workspace: w}}
}

// answer returns the run that has answered a text.
func (r rated) answer(text string) api.Run {
	r.items++
	r.ingest("triage", text)
	r.answersOf("triage", r.items)
	var run api.Run
	name := items[api.Artifact](r.workspace, "artifacts")[0].Run
	must(r.t, json.Unmarshal([]byte(r.run("get", "run/"+name, "-o", "json")), &run))
	return run
}

// tryCases runs the cases of some ratings on a prompt.
func (w *workspace) tryCases(of, subject, prompt string, code int, patterns []string, others ...string) {
	w.t.Helper()
	w.write("try/rated.jsonl", w.run("test", "--from-feedback", of))
	w.write("try/all.yaml", manifests(append(others, "Eval rated {casesFile: rated.jsonl, "+subject+"}",
		"Agent "+strings.Replace(of, "curing/triage", "sorter", 1)+" {systemPrompt: "+prompt+"}")...))
	w.tested("-f try", code, patterns...)
}

func TestRatingsOutlastRetentionAndBecomeCases(t *testing.T) {
	r := newRated(t, "agent: sorter")
	server := r.serve("-f", "ws")
	fine, crash, rude, vague, unrated := r.answer("fine"), r.answer("crash"), r.answer("rude"), r.answer("vague"), r.answer("other")
	r.says(1, "no run of agent/sorter is rated", "test", "--from-feedback", "sorter")
	r.says(2, "give one of", "feedback", fine.Name, "--good", "--bad")
	r.says(2, "--expect goes with --bad", "feedback", fine.Name, "--good", "--expect", "x")
	r.says(1, "not found", "feedback", "run_none", "--good")
	r.says(1, "16 KiB", "feedback", fine.Name, "--bad", "--note", strings.Repeat("x", 17<<10))
	r.run("feedback", fine.Name, "--bad", "--note", "a slip")
	r.says(0, "rated good", "feedback", "run/"+fine.Name, "--good")
	r.run("feedback", crash.Name, "--bad", "--expect", "bug", "--note", "It crashes.")
	r.run("feedback", rude.Name, "--bad", "--note", "Too curt.")
	r.run("feedback", unrated.Name, "--bad")
	r.run("feedback", unrated.Name, "--withdraw")
	r.says(1, "not found", "feedback", unrated.Name, "--withdraw")
	server.stop()
	r.run("feedback", vague.Name, "--bad")
	r.says(0, `(?s)Ratings:.*bad +\S+.* bug +It crashes\.`, "describe", "run/"+crash.Name)

	r.env = append(r.env, "LEATHER_RETAIN_RUNS=1s", "LEATHER_RETAIN_HIDES=1s")
	r.serve("-f", "ws")
	r.eventually("the run without a rating to expire", func() bool {
		return len(items[api.Run](r.workspace, "runs")) == 4 && len(items[api.Hide](r.workspace, "hides")) == 4
	})
	r.says(0, `sorter +`+fine.Revision+` +1 +3\n`, "top")
	r.tryCases("sorter", "agent: sorter", "Sort.", 1, []string{"1/4 passed", fine.Name + " +pass"})
	r.tryCases("sorter", "agent: sorter", "Better.", 0, []string{"4/4 passed"})
	requests := r.model.Requests()
	wantParts(t, requests[len(requests)-2].System(), "Too curt.")
}

func TestARatingOfStepsCountsForTheAgentAndMakesACaseOfTheCuring(t *testing.T) {
	const steps = "steps: [{name: a, agent: sorter}, {name: b, agent: sorter, input: '{{input}}'}]"
	r := newRated(t, steps)
	r.serve("-f", "ws")
	run := r.answer("crash")
	r.run("feedback", run.Name, "--bad", "--expect", "bug")
	r.says(0, `\nsorter +\w+ +0 +1\n`, "top")
	r.says(0, `\ncuring/triage +\S+ +0 +1\n`, "top")
	r.says(1, "makes a case for curing/NAME", "test", "--from-feedback", "sorter")
	curing := "Curing triage {queue: inbox, " + steps + "}"
	r.tryCases("curing/triage", "curing: triage", "Sort.", 1, []string{"0/1 passed"}, curing)
	r.tryCases("curing/triage", "curing: triage", "Better.", 0, nil, curing)

	r.run("feedback", items[api.Run](r.workspace, "runs", "--field-selector", "parent="+run.Name)[0].Name, "--good")
	r.says(0, `\nsorter +\w+ +1 +0\n`, "top")
	r.tryCases("sorter", "agent: sorter", "Sort.", 0, []string{"1/1 passed"})
}

func TestATokenRatesOnlyWhatItHasAsked(t *testing.T) {
	t.Parallel()
	a := serveAsked(newWorkspace(t), "")
	laptop, server := a.laptop()
	laptop.run(append([]string{"run", "Hello."}, server...)...)
	run := items[api.Run](a.workspace, "runs")[0].Name
	post := func(token, verb, body string, status int) {
		t.Helper()
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost,
			a.url+"/apis/leather/v1/runs/"+run+"/"+verb, strings.NewReader(body))
		must(t, err)
		req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(token))
		resp, err := http.DefaultClient.Do(req)
		must(t, err)
		defer resp.Body.Close()
		if reply, _ := io.ReadAll(resp.Body); resp.StatusCode != status {
			t.Errorf("%s %s: %d %s, want %d", verb, body, resp.StatusCode, reply, status)
		}
	}
	a.run("feedback", run, "--good", "--note", "the owner's")
	post(a.run("token", "create", "other", "--scope", "ask"), "rate", `{"verdict":"bad"}`, http.StatusNotFound)
	post(a.run("token", "create", "reader", "--scope", "read"), "rate", `{"verdict":"bad"}`, http.StatusForbidden)
	post(a.token, "rate", `{"verdict":"fine"}`, http.StatusBadRequest)
	post(a.token, "unrate", `{"all":true}`, http.StatusForbidden)
	post(a.token, "rate", `{"verdict":"good","by":"someone","note":"replaced"}`, http.StatusOK)
	laptop.run(append([]string{"feedback", run, "--bad"}, server...)...)
	a.shows(`Ratings:\n.*\n +bad +token webui.*\n +good .*the owner's\n$`, "describe", "run/"+run)
	a.run("feedback", run, "--withdraw", "--all")
	post(a.token, "unrate", `{}`, http.StatusNotFound)
}

func TestChannelButtonsRateAnAnswer(t *testing.T) {
	p, telegram := onTelegram(t)
	p.declareChannel(allowed + ", agent: clerk")
	p.listen()
	telegram.Say(from(owner, "one"))
	p.message("Heard one.")
	telegram.Say(from(owner, "two"))
	answer := p.message("Heard one+two.")
	run := "run/" + items[api.Run](p.workspace, "runs")[0].Name

	telegram.Press(stranger, answer, answer.Data("Bad"))
	telegram.Press(owner, answer, "bad:run_none")
	telegram.Press(owner, answer, answer.Data("Bad"))
	telegram.Press(partner, answer, answer.Data("Bad"))
	telegram.Press(owner, answer, answer.Data("Good"))
	telegram.Press(partner, answer, answer.Data("No rating"))
	p.notice("Your rating is withdrawn.")
	p.shows(`Ratings:\n.*\n +good +User12345 \(12345\).*\n$`, "describe", run)
	// The case passes only if the model is told of the first message too.
	p.tryCases("clerk", "agent: clerk", "S", 0, []string{"1/1 passed"})
}

func TestSlackConfirmsARating(t *testing.T) {
	p, slack := onSlack(t)
	p.declareChannel(allowed + ", agent: clerk")
	p.listen()
	slack.Say(from(owner, "one"))
	answer := p.message("Heard one.")
	slack.Press(owner, answer, answer.Data("Bad"))
	p.notice("Rated bad.")
	p.shows(`clerk +\w+ +0 +1\n`, "top")
}
