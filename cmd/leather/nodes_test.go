//go:build peers

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"leather/api"
	"leather/internal/dev/pgtest"
)

// machines returns workspaces that have nothing in common but a database. Each has its own model.
func machines(t *testing.T, names ...string) (all []*workspace) {
	t.Parallel()
	url := pgtest.URL(t)
	for _, name := range names {
		w := newWorkspace(t)
		w.useStore(url)
		w.env = append(w.env, "LEATHER_NODE_NAME="+name)
		all = append(all, w)
	}
	return all
}

// neverWarned fails if an event has one of these reasons.
func (w *workspace) neverWarned(reasons string) {
	w.t.Helper()
	for _, e := range items[api.Event](w, "events", "--limit", "0") {
		if regexp.MustCompile(reasons).MatchString(e.Reason) {
			w.t.Errorf("%s: %s: %s", e.Object, e.Reason, e.Message)
		}
	}
}

func TestNodeSelectorSendsWorkToItsNode(t *testing.T) {
	all := machines(t, "cpu", "gpu", "laptop")
	cpu, gpu, laptop := all[0], all[1], all[2]
	cpu.serve()
	laptop.write("res/a.agent.md", "---\nname: a\nschedule: once\nnode_selector: {gpu: true}\n---\nGo on.\n")
	laptop.write("res/c.curing.yaml", "name: c\nagent: a\nqueue: q\nnode_selector:\n  gpu: true\n")
	laptop.run("apply", "-f", "res")
	laptop.ingest("c", "text")
	laptop.shows(`^c +False .*no live node has the labels gpu=true`, "get", "curings", "-o", "wide")
	laptop.shows(`^a +False .*no live node has the labels gpu=true`, "get", "lifecycles", "-o", "wide")

	gpu.env = append(gpu.env, "LEATHER_MODEL=large")
	server := gpu.serve("--node-label", "gpu=true")
	laptop.shows(`^cpu +Live +leader .*\ngpu +Live .*gpu=true`, "get", "nodes")
	laptop.shows(`cpu +Unknown +NoMatchingNode.*\n +gpu +True`, "describe", "curing/c")
	laptop.shows(`(?s)Succeeded.*Succeeded`, "get", "runs")
	if asked := gpu.model.Requests(); len(cpu.model.Requests()) != 0 || len(asked) != 2 || asked[0].Model != "large" {
		t.Errorf("cpu's model had %d calls, and gpu's %+v", len(cpu.model.Requests()), asked)
	}
	if m := items[api.Model](laptop, "models")[0]; m.Generation != 1 || m.Spec.Model != "test" {
		t.Errorf("the stored Model is %q at generation %d, want that of the first node", m.Spec.Model, m.Generation)
	}
	server.stop()
	laptop.shows(`^c +False .*no live node`, "get", "curings", "-o", "wide")
}

func TestTheLeadPassesOn(t *testing.T) {
	all := machines(t, "a", "b")
	a, b, site := all[0], all[1], newPolledSite(t, `[{"id":"ant"}]`)
	repo := a.repository("team")
	files := func(prompt string) string {
		return agentYAML("sorter", prompt) + gateYAML("check", "gate: true") +
			resourceYAML("Model", "default", "{model: m, endpoint: '"+b.model.URL+"', apiKey: {file: key}}") +
			resourceYAML("Curing", "c", "{agent: sorter, queue: q, nodeSelector: {works: 'yes'}}") +
			resourceYAML("Worker", "w", "{url: '"+site.url+"', interval: 1h, output: {queue: q, dedupKey: id}}")
	}
	first := repo.push("all.yaml", files("good one"), "key", "first-key")
	leader := a.serve()
	b.serve("--node-label", "works=yes")
	b.follow("team", "url: '"+repo.bare+"'")
	b.sourceIs("team", "Ready", first, first)
	g := &gated{workspace: b}
	meets := func(item, prompt, key string) {
		t.Helper()
		if r := g.request(item); !strings.Contains(r.System(), prompt) || r.Header.Get("Authorization") != "Bearer "+key {
			t.Errorf("%s met %q with %q, want %q with %q", item, r.System(), r.Header.Get("Authorization"), prompt, key)
		}
	}
	meets(`"ant"`, "good one", "first-key")
	for _, ref := range []string{"source/team", "worker/w", "eval/check"} {
		b.shows(`a +True .*\n +b +Unknown +Standby`, "describe", ref)
	}
	g.probes(1)

	leader.kill()
	if err := os.RemoveAll(a.path("state")); err != nil {
		t.Fatal(err)
	}
	b.ingest("c", "meanwhile")
	meets("meanwhile", "good one", "first-key")
	b.shows(`^a +Lost .*\nb +Live +leader`, "get", "nodes")
	b.syncs("team", repo.push("all.yaml", files("good two"), "key", "second-key"))
	g.rollsOut(0, "successfully")
	site.document.Store(`[{"id":"ant"},{"id":"bee"}]`)
	b.run("trigger", "worker/w")
	meets(`"bee"`, "good two", "second-key") // in quotes, as the hex digits of an id can spell it too
	b.awaitArtifacts(3)
	g.probes(2)
}

func TestAFollowerChecksOutASourceThatWasDeletedAndIsBack(t *testing.T) {
	all := machines(t, "a", "b")
	a, b := all[0], all[1]
	repo := a.repository("team")
	repo.push("key", "its-key", "all.yaml",
		agentYAML("sorter", "Sort.")+resourceYAML("Model", "default", "{model: m, endpoint: '"+b.model.URL+"', apiKey: {file: key}}")+
			resourceYAML("Curing", "c", "{agent: sorter, queue: q, nodeSelector: {works: 'yes'}}"))
	a.serve()
	b.serve("--node-label", "works=yes")
	b.follow("team", "url: '"+repo.bare+"'")
	b.shows(`^c +True`, "get", "curings")
	b.run("delete", "source/team", "--prune")
	b.eventually("the checkout to go", func() bool {
		_, err := os.Stat(b.path("state/git/team"))
		return err != nil
	})
	b.follow("team", "url: '"+repo.bare+"'")
	b.shows(`^c +True`, "get", "curings")
	b.ingest("c", "text")
	b.awaitArtifacts(1)
}

func TestADirectoryBelongsToTheNodeThatHasIt(t *testing.T) {
	all := machines(t, "a", "b")
	a, b := all[0], all[1]
	a.write("res/a.yaml", agentYAML("one", "One."))
	b.write("res/b.yaml", agentYAML("two", "Two.")+resourceYAML("Curing", "c", "{agent: one, queue: q}")+
		resourceYAML("Worker", "drop", "{path: ~/drop, output: {queue: q}}"))
	b.write("home/drop/note.txt", "dropped")
	b.write("home/kept/three.yaml", agentYAML("three", "Three."))
	first, second := a.serve("-f", "res"), b.serve("-f", "res")
	b.pipe(resourceYAML("Source", "kept", "{path: ~/kept}"), "apply", "-f", "-")
	a.awaitArtifacts(1)
	a.shows(`^one +True.*\nthree +True.*\ntwo +True`, "get", "agents")
	a.shows(`a +Unknown +PathNotFound.*\n +b +True`, "describe", "worker/drop")
	a.neverWarned("SourceInactive|PathNotFound|Pruned")
	first.stop()
	b.shows(`^one +False.*\nthree +True.*\ntwo +True`, "get", "agents")
	a.serve("-f", "res")
	b.write("res/b.yaml", agentYAML("two", "Edited."))
	a.shows("Edited", "get", "agent/two", "-o", "yaml")
	a.shows(`^one +True.*\nthree +True.*\ntwo +True`, "get", "agents")

	second.stop()
	a.shows(`^kept +False .*no live node that may run it has .*kept`, "get", "sources", "-o", "wide")
	a.shows(`^one +True.*\nthree +True.*\ntwo +False`, "get", "agents")
}

func TestANodeTakesOnlyWorkThatItCanRun(t *testing.T) {
	all := machines(t, "a", "b")
	a, b := all[0], all[1]
	b.env = append(b.env, "TOOL_KEY=tool-secret")
	alerts := make(chan string, 100)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		text, _ := io.ReadAll(r.Body)
		alerts <- string(text)
	}))
	t.Cleanup(hook.Close)
	a.serve()
	b.serve()
	a.write("res/shell-tools.json", benchTools)
	a.write("res/all.yaml",
		resourceYAML("MCPServer", "sh", "{command: shell-mcp, args: [shell-tools.json], env: {KEY: {env: TOOL_KEY}}}")+
			resourceYAML("Agent", "a", `{systemPrompt: Go on., tools: ["sh__*"]}`)+resourceYAML("Curing", "c", "{agent: a, queue: q}")+
			resourceYAML("Notifier", "n",
				fmt.Sprintf("{type: webhook, url: '%s', alerts: {events: [NotReady], notReadyFor: 100ms}}", hook.URL)))
	a.run("apply", "-f", "res", "--wait")
	a.shows(`a +False +ConnectFailed .*TOOL_KEY.*\n +b +True +Ready +tools: 3`, "describe", "mcpserver/sh")
	for i := range 5 {
		a.ingest("c", fmt.Sprint("item ", i))
	}
	a.awaitArtifacts(5)
	if calls := len(a.model.Requests()); calls != 0 {
		t.Errorf("the node without the tools made %d calls", calls)
	}
	a.neverWarned("ConnectFailed|NotReady")
	a.pipe(resourceYAML("Curing", "nowhere", "{agent: a, queue: r, nodeSelector: {gpu: large}}"), "apply", "-f", "-")
	a.eventually("an alert", func() bool { return len(alerts) > 0 })
	if first := <-alerts; !strings.Contains(first, "curing/nowhere") {
		t.Errorf("the first alert is %s, want one for what no node can run", first)
	}
}

func TestAResourceIsDegradedOnlyIfItIsOnEveryNode(t *testing.T) {
	all := machines(t, "a", "b")
	for _, w := range all {
		w.env = append(w.env, "HOOK_KEY=hook-key")
	}
	a, b := all[0], all[1]
	a.pipe(resourceYAML("Webhook", "in", "{secret: {env: HOOK_KEY}}"), "apply", "-f", "-")
	a.serve()
	a.shows(`Degraded +True +NotListening`, "describe", "webhook/in")
	b.serve("--webhook-addr", "127.0.0.1:0")
	b.shows(`a +True +NotListening .*\n +b +True +Ready`, "describe", "webhook/in")
	if c := items[api.Webhook](b, "webhooks")[0].Status.Condition(api.Degraded); c != nil {
		t.Errorf("degraded, although b listens: %s", c.Message)
	}
}

func TestClassicDirectoriesStayWithTheirNodes(t *testing.T) {
	all := machines(t, "a", "b")
	for i, w := range all {
		w.write("agents/x.agent.md", fmt.Sprintf("---\nname: agent%d\n---\nGo on.\n", i))
		w.serve("--agent-dir", "agents")
	}
	all[0].write("agents/y.agent.md", "---\nname: late\n---\nGo on.\n")
	all[1].shows(`^agent0 +True.*\nagent1 +True.*\nlate +True`, "get", "agents")
	all[1].neverWarned("SourceInactive|PathNotFound|Pruned")
}

func TestAFrozenLeaderFollowsWhenItWakes(t *testing.T) {
	all := machines(t, "a", "b")
	a, b := all[0], all[1]
	repo := a.repository("team")
	curing := resourceYAML("Curing", "triage", "{agent: sorter, queue: q, nodeSelector: {works: 'yes'}}")
	first := repo.push("all.yaml", agentYAML("sorter", "good one")+gateYAML("check", "gate: true")+curing)
	frozen := a.serve("--node-label", "works=yes")
	b.serve()
	b.follow("team", "url: '"+repo.bare+"'")
	b.sourceIs("team", "Ready", first, first)
	onA, onB := &gated{workspace: a}, &gated{workspace: b}
	onB.rollsOut(0, "successfully")

	frozen.freeze()
	b.shows(`^b +Live +leader`, "get", "nodes")
	second := repo.push("all.yaml", agentYAML("sorter", "good two")+gateYAML("check", "gate: true")+curing)
	b.syncs("team", second)
	onB.rollsOut(0, "successfully")
	_ = frozen.cmd.Process.Signal(syscall.SIGCONT)
	b.shows(`a +Unknown +Standby +the leader syncs it`, "describe", "source/team")
	serving := func() {
		t.Helper()
		b.shows(`a +True`, "describe", "curing/triage")
		b.shows(`revision: "?`+b.agentNamed("sorter").Status.Revision, "get", "curing/triage", "-o", "yaml")
	}
	serving()
	onA.serves("good two")
	b.sourceIs("team", "Ready", second, second)
	b.run("rollout", "undo", "sorter")
	serving()
	onA.serves("good one")
}
