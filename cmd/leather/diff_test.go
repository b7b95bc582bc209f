package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"leather/api"
	"leather/internal/cli/console"
	"leather/internal/dev/modeltest"
)

// manifests turns lines of the form "Kind name {spec}" into a file.
func manifests(lines ...string) string {
	var b strings.Builder
	for _, line := range lines {
		parts := strings.SplitN(line, " ", 3)
		b.WriteString("---\napiVersion: leather/v1\nkind: " + parts[0] + "\nmetadata: {name: " +
			parts[1] + "}\nspec: " + parts[2] + "\n")
	}
	return b.String()
}

// differs runs a diff that must find something and show each pattern, and returns all that it printed.
func (w *workspace) differs(args string, patterns ...string) string {
	w.t.Helper()
	stdout, stderr, code := w.try("", strings.Fields("diff "+args)...)
	if code != 1 {
		w.t.Fatalf("leather diff %s: exit %d\n%s%s", args, code, stdout, stderr)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(stdout) {
			w.t.Errorf("leather diff %s: no %q in:\n%s", args, pattern, stdout)
		}
	}
	return stdout
}

func TestDiffFollowsAChangeToItsConsequences(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	kept := []string{
		"Agent sorter {systemPrompt: Sort., toolsets: [repo]}", "Agent writer {systemPrompt: Write., modelRef: big}",
		"Agent idle {systemPrompt: Rest.}",
		"Curing triage {agent: sorter, queue: inbox}", "Curing drafts {agent: writer, queue: drafts}",
		"Curing rest {agent: idle, queue: rest}",
		"Eval sorts {agent: sorter, gate: true, cases: [{name: a, input: b, expect: {contains: [b]}}]}",
		"Curing orphan {agent: gone, queuePrefix: join}",
	}
	w.write("site/kept.yaml", manifests(kept...))
	w.write("site/edited.yaml", manifests(
		"Toolset repo {tools: [read_file, write_file, 'gh__*'], requireApproval: [write_file, 'gh__merge_*']}",
		"Model big {provider: echo, model: one}", "MCPServer gh {command: gh-mcp, env: {GH_TOKEN: {env: OLD}}}",
		"Lifecycle daily {agent: sorter, schedule: '0 9 29 2 *', timeZone: UTC, prompt: Go., hooks: {preRun: TOKEN=hunter2-old sync}}",
		"Curing archive {agent: idle, queue: old}", "Agent gone {systemPrompt: Bye.}"))
	w.run("apply", "-f", "site")
	w.ingest("archive", "one")
	w.ingest("archive", "two")
	w.pipe("three", "ingest", "--kind", "note", "--queue", "join/7")
	w.write("site/edited.yaml", manifests(
		"Toolset repo {tools: [shell, write_file, 'gh__*']}",
		"Model big {provider: echo, model: two}", "MCPServer gh {command: gh-mcp, env: {GH_TOKEN: {env: NEW}}}",
		"Lifecycle daily {agent: sorter, schedule: '30 7 29 2 *', timeZone: UTC, prompt: Run., hooks: "+
			"{preRun: TOKEN=hunter2-new sync}}", "Queue drafts {concurrency: 2}"))
	out := w.differs("-f site --prune",
		`^- spec.tools: \[read_file, write_file, gh__\*\]\n\+ spec.tools: \[shell, write_file, gh__\*\]$`,
		`spec.hooks.preRun: a hidden value changes`, `^curing/archive pruned$`,
		`agent/sorter gets a new revision, through toolset/repo$`, `agent/sorter is gated by eval/sorts`,
		`^! agent/sorter gains tools: shell$`, `agent/sorter loses tools: read_file$`,
		`^! agent/sorter no longer needs approval for gh__merge_\*, write_file$`,
		`agent/writer gets a new revision, through model/big`, `agent/writer is gated by no Eval`,
		`curing/drafts is affected through model/big, queue/drafts$`,
		`curing/triage is affected through .*toolset/repo`, `lifecycle/daily is affected through .*toolset/repo`,
		`lifecycle/daily changes its own prompt, which is not gated`,
		`lifecycle/daily next runs at .*02-29 07:30:00 UTC, instead of .*02-29 09:00:00 UTC`,
		`mcpserver/gh restarts`, `curing/archive stops`, `^! curing/orphan cannot run: agent "gone" not found`,
		`^! queue/old is left with no consumer, and 2 items wait`, `^! queue/join/7 is left with no consumer, and 1 item waits`)
	if found := regexp.MustCompile(`hunter2|agent/idle|curing/rest|queue/inbox`).FindString(out); found != "" {
		t.Errorf("%s is in:\n%s", found, out)
	}
}

func TestDiffReplaysWithoutActing(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	var hits atomic.Int32
	tracker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		hits.Add(1)
		_, _ = w.Write([]byte("known-crash"))
	}))
	defer tracker.Close()
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		calls := []modeltest.ToolCall{{Name: "lookup", Arguments: `{"q":"crash"}`}}
		if strings.Contains(r.System(), "Dig") {
			calls = append([]modeltest.ToolCall{{Name: "lookup", Arguments: `{"q":"more"}`}}, calls...)
		}
		if r.Last().Role != "tool" {
			return modeltest.Response{ToolCalls: calls}
		}
		return modeltest.Response{Content: r.System()[:4] + " " + r.Last().Content + "\n\n@all <b>|" + strings.Repeat("日本語 ", 20)}
	})
	site := func(prompt string) {
		w.write("site/all.yaml", manifests("Skill tracker {tools: [{name: lookup, http: {url: '"+tracker.URL+"'}}]}",
			"Agent sorter {systemPrompt: "+prompt+", skills: [tracker], hooks: {preRun: echo >> hooked}}",
			"Curing triage {agent: sorter, queue: inbox, output: {queue: next}}"))
	}
	site("Sort.")
	w.run("apply", "-f", "site")
	p := w.serve("--api", "--api-addr", "127.0.0.1:0", "--api-token", "open-sesame")
	for _, input := range []string{"first", "second", "third"} {
		w.ingest("triage", input)
	}
	w.shows(`^next +True +3 `, "get", "queues")
	site("Dig.")
	w.env = append(w.env, "COLUMNS=110")
	want := []string{`(?s)input +third.*input +second`, `^answer +Sort known-crash +│ Dig. known-crash$`,
		`^tools +lookup {"q":"crash"} +│ lookup {"q":"more"} \(not in the journal\)\n +│ lookup {"q":"crash"}$`,
		`^tokens +\d+ +│ \d+ \([+-]\d+\)$`}
	out := w.differs("-f site --replay 2", want...)
	for line := range strings.Lines(out) {
		if console.Cells(line) > 111 || strings.Contains(line, "first") {
			t.Errorf("too wide or too old: %s", line)
		}
	}
	w.differs("-f site --replay 2 --state-dir elsewhere --token open-sesame --server "+p.url(), want...)
	p.stop()
	w.differs("-f site --replay 1 -o markdown", `<td><pre>Dig. known-crash&#10;&#10;@all &lt;b&gt;\|`)
	hooked, _ := os.ReadFile(w.path("site/hooked"))
	if runs := items[api.Run](w, "runs"); hits.Load() != 3 || len(hooked) != 3 || len(runs) != 3 {
		t.Errorf("%d tool calls, %d hooks and %d runs, want 3 of each", hits.Load(), len(hooked), len(runs))
	}
	w.shows(`^next +\w+ +3 `, "get", "queues")
	w.model.SetDown(http.StatusServiceUnavailable)
	stdout, stderr, code := w.try("", "diff", "-f", "site", "--replay", "1")
	if code != 2 || !strings.Contains(stdout, "+ spec.systemPrompt: Dig.") {
		t.Errorf("with the model down: exit %d\n%s%s", code, stdout, stderr)
	}
}

func TestDiffReplayOffersMCPToolsFromTheJournal(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		if r.Last().Role != "tool" {
			return modeltest.Response{ToolCalls: []modeltest.ToolCall{{Name: "sh__count", Arguments: `{}`}}}
		}
		return modeltest.Response{Content: r.LastUser() + " " + r.Last().Content}
	})
	w.write("site/tools.json", `{"tools": [{"name": "count", "description": "Counts calls.", `+
		`"command": "sh", "args": ["-c", "echo >> calls; echo counted"]}]}`)
	site := func(prompt string) {
		w.write("site/all.yaml",
			manifests("MCPServer sh {command: sh, args: [-c, 'echo >> starts; exec leather shell-mcp tools.json']}",
				"Agent counter {systemPrompt: Count., tools: ['sh__*']}",
				"Lifecycle daily {agent: counter, schedule: once, prompt: "+prompt+"}"))
	}
	site("Early")
	w.run("apply", "-f", "site")
	p := w.serve()
	w.shows("Succeeded", "get", "runs")
	p.stop()
	site("Late")
	w.differs("-f site --replay 3", `^answer +Early counted +│ Late counted$`, `^tools +sh__count {} +│ sh__count {}$`)
	requests := w.model.Requests()
	was, now := fmt.Sprintf("%s", requests[0].Tools), fmt.Sprintf("%s", requests[len(requests)-1].Tools)
	if now != was || !strings.Contains(now, "Counts calls.") {
		t.Errorf("the replay offered %s, and the run %s", now, was)
	}
	for _, name := range []string{"calls", "starts"} {
		if marks, _ := os.ReadFile(w.path("site/" + name)); len(marks) != 1 {
			t.Errorf("%d %s, want 1", len(marks), name)
		}
	}
}

func TestDiffReplayBlamesNoAgentForAModelThatWasLoading(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	var loaded atomic.Bool
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		if r.LastUser() != "Early" && r.LastUser() != "Late" {
			loaded.Store(true) // just in time for the ping
		} else if r.LastUser() == "Late" && !loaded.Load() {
			<-t.Context().Done()
		}
		return modeltest.Response{Content: r.LastUser()}
	})
	site := func(prompt string) {
		w.write("site/all.yaml", manifests("Agent echo {systemPrompt: Echo., timeout: 3s}",
			"Lifecycle daily {agent: echo, schedule: once, prompt: "+prompt+"}"))
	}
	site("Early")
	w.run("apply", "-f", "site")
	p := w.serve()
	w.shows("Succeeded", "get", "runs")
	p.stop()
	loaded.Store(false)
	site("Late")
	w.differs("-f site --replay 1", `^answer +Early +│ Late$`)
}

func TestDiffOfAPullRequest(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	w := newWorkspace(t)
	git := func(args string) {
		cmd := exec.Command("git", strings.Fields("-c user.name=test -c user.email=test@example.com "+args)...)
		cmd.Dir, cmd.Env = w.dir, w.env
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v\n%s", args, err, out)
		}
	}
	w.write("seed/site/sorter.yaml", manifests("Agent sorter {systemPrompt: Sort.}"))
	w.write("seed/site/triage.yaml", manifests("Curing triage {agent: sorter, queue: inbox}"))
	w.write("seed/site/notes/SKILL.md", "---\nname: notes\ndescription: Notes.\n---\nTake notes.\n")
	w.write("seed/site/gh.skill.yaml",
		"name: gh\ntools:\n- name: issues\n  http:\n    url: http://127.0.0.1/\n    headers: {Authorization: hunter2-literal}\n")
	w.write("seed/other/stray.yaml", manifests("Agent stray {systemPrompt: No.}"))
	for _, args := range []string{
		"init seed", "-C seed add .", "-C seed commit -m one", "clone --bare seed remote.git", "clone remote.git pr",
	} {
		git(args)
	}
	w.pipe(manifests("Source config {git: {url: 'file://"+w.path("remote.git")+"', path: site}}"), "apply", "-f", "-")
	p := w.serve()
	w.shows(`^triage +True`, "get", "curings")
	for _, dir := range []string{"pr", "pr/site", "seed/site"} {
		if out := w.run("diff", "-f", dir); out != "" {
			t.Errorf("%s differs:\n%s", dir, out)
		}
	}
	p.stop()
	w.write("pr/site/sorter.yaml", manifests("Agent sorter {systemPrompt: Dig.}"))
	git("-C pr rm site/triage.yaml")
	w.differs("-f pr", `^\+ spec.systemPrompt: Dig.$`, `^curing/triage pruned$`, `queue/inbox is left with no consumer`)
	w.write("pr/site/sorter.yaml", "apiVersion: leather/v1\nkind: Agent\n")
	w.refuses("source/config would refuse the commit", "diff", "-f", "pr")
}
