package main

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
)

func TestAShadowKeepsItsAnswerWhileTheJudgeIsAway(t *testing.T) {
	g := newStaged(t)
	judge := modeltest.New(t)
	judge.Reply(labeller)
	judge.SetDown(503)
	model := declaration("Model", "judge", "model: large, endpoint: '"+judge.URL+"'")
	const rest = ", rollout: {shadow: {runs: 1, judge: {modelRef: judge, rubric: Same label.}}}"
	g.apply("systemPrompt: first"+rest, model)
	g.serve()
	g.rollsOut(0, "successfully rolled out")
	g.feed("real", 1)
	g.hasArtifacts()
	g.apply("systemPrompt: second"+rest, model)
	g.waits("delayed: ask the judge")
	judge.SetDown(0)
	g.rollsOut(0, "successfully rolled out")
	if asked := g.model.Requests(); len(asked) != 2 {
		t.Errorf("the two revisions made %d calls for one input", len(asked))
	}
}

func TestOldRatingsDoNotEndACanary(t *testing.T) {
	g := newStaged(t)
	const rest = ", rollout: {canary: {percent: 100, runs: 1, maxBadRatings: 0}}"
	g.apply("systemPrompt: first")
	g.serve()
	g.feed("real", 1)
	g.hasArtifacts()
	g.run("feedback", items[api.Run](g.workspace, "runs")[0].Name, "--bad")
	g.apply("systemPrompt: second")
	g.shows(`2 +\w+ +Serving`, "rollout", "history", "sorter")
	g.settle()
	g.apply("systemPrompt: first" + rest)
	g.waits("is a canary")
	g.serves("first")
	g.rollsOut(0, "successfully rolled out")

	g.declare("systemPrompt: first, rollout: {canary: {percent: 0}}")
	g.says(1, "from 1 to 100", "validate", "-f", "c")
}

func TestAnItemLeavesACanaryWhoseAnswerFailsALaterStep(t *testing.T) {
	g := newStaged(t)
	g.write("c/notes.txt", "notes")
	var asked atomic.Int32
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if asked.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(service.Close)
	declare := func(prompt string) {
		g.write("c/all.yaml", declaration("Agent", "sorter", "systemPrompt: "+prompt+", rollout: {canary: {percent: 100}}")+
			declaration("Curing", "triage", "queue: inbox, steps: [{tool: read_file, args: {path: notes.txt}}, "+
				"{http: {url: '"+service.URL+"'}}, {name: a, agent: sorter, input: '{{input}}'}, {set: {by: steps.a.by}}]"))
		g.run("apply", "-f", "c/all.yaml")
	}
	declare("first")
	g.serve()
	g.rollsOut(0, "successfully rolled out")
	declare("contrary")
	g.waits("is a canary")
	g.feed("real", 1)
	wantParts(t, g.hasArtifacts(), "first")
	g.waits(`candidate .* 1/1 `)
}

func TestAConversationThatOpensWithAFileStaysOnOneSide(t *testing.T) {
	g := newStaged(t)
	const rest = ", expose: true, rollout: {canary: {percent: 50, runs: 100}}"
	g.apply("systemPrompt: first" + rest)
	a := &asked{workspace: g.workspace, token: strings.TrimSpace(g.run("token", "create", "webui", "--scope", "ask"))}
	a.url = g.serve("--api", "--api-addr", "127.0.0.1:0").url()
	g.rollsOut(0, "successfully rolled out")
	g.apply("systemPrompt: second" + rest)
	g.waits("is a canary")
	onCandidate := func(messages string) bool {
		_, _, body := a.complete(`{"model": "sorter", "messages": [` + messages + `]}`)
		reply, err := io.ReadAll(body)
		must(t, err)
		return strings.Contains(string(reply), "second")
	}
	sides := map[bool]int{}
	for i := range 12 {
		opening := fmt.Sprintf(`{"role": "user", "content": [{"type": "file", "file": {"filename": "a.txt", "file_data": %q}}]}`,
			base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "file %d", i)))
		side := onCandidate(opening)
		sides[side]++
		if onCandidate(opening+`, {"role": "assistant", "content": "Read."}, {"role": "user", "content": "And?"}`) != side {
			t.Errorf("conversation %d has changed sides", i)
		}
	}
	if len(sides) != 2 {
		t.Errorf("all the files went to one side: %v", sides)
	}
}

func TestAChannelHearsNothingOfAFailedCanaryButItsAlert(t *testing.T) {
	p, telegram := onTelegram(t)
	p.model.Reply(labeller)
	g := &gated{workspace: p.workspace}
	declare := func(prompt string) {
		p.declare(strings.TrimSuffix(p.notifier, "}")+", alerts: {events: [RolloutFailed]}}",
			"Channel me {notifier: phone, agent: sorter, "+allowed+"}", "Agent sorter {systemPrompt: "+prompt+", "+labelled+
				", rollout: {shadow: {runs: 1, compare: output.label}, canary: {percent: 100, runs: 2}}}")
	}
	declare("first")
	p.listen()
	telegram.Say(from(owner, "one"))
	p.message("first")
	declare("brittle")
	g.waits("is a canary")
	telegram.Say(from(owner, "two"))
	p.message("brittle")
	telegram.Say(from(owner, "late-three"))
	p.message("RolloutFailed")
	p.eventually("the third answer", func() bool { return strings.Count(strings.Join(p.texts(), "\n"), `"first"`) == 2 })
	if texts := p.texts(); len(texts) != 4 {
		t.Errorf("the chat has %q", texts)
	}
}
