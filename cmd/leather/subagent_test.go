package main

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/dev/modeltest"
)

// family scripts a model by task. A task's steps are tool calls, written "NAME ARGUMENTS".
// After them it answers with every result that it got, a line each, or else with "did TASK".
type family struct {
	*workspace
	mu    sync.Mutex
	gates map[string]chan struct{}
}

func newFamily(t *testing.T, lead string, tasks map[string][]string) *family {
	t.Helper()
	t.Parallel()
	f := &family{workspace: newWorkspace(t), gates: map[string]chan struct{}{}}
	f.atNoon() // at midnight the daily figures start again, and the schedule may fire
	f.env = append(f.env, "LEATHER_MAX_TOOL_ROUNDS=40", "LEATHER_MAX_TOKENS=64000")
	f.write("w/lead.yaml", "apiVersion: leather/v1\nkind: Agent\nmetadata: {name: lead}\nspec:\n  turns: [{prompt: lead}]\n  "+lead+`
---
apiVersion: leather/v1
kind: Lifecycle
metadata: {name: job}
spec: {agent: lead, schedule: "0 0 1 1 *", maxAttempts: 1}
`)
	f.model.Reply(func(r modeltest.Request) modeltest.Response {
		task := r.LastUser()
		f.mu.Lock()
		gate := f.gates[task]
		f.mu.Unlock()
		if gate != nil {
			<-gate
		}
		var results []string
		for _, m := range r.Messages {
			if m.Role == "tool" {
				results = append(results, m.Content)
			}
		}
		reply := modeltest.Response{Content: "did " + task, Usage: api.Usage{PromptTokens: 900, CompletionTokens: 100}}
		switch steps := tasks[task]; {
		case task == "refuse":
			reply.Status = http.StatusBadRequest
		case len(results) < len(steps):
			name, args, _ := strings.Cut(steps[len(results)], " ")
			reply.Content, reply.ToolCalls = "", []modeltest.ToolCall{{Name: name, Arguments: args}}
		case len(results) > 0:
			reply.Content = strings.Join(results, "\n")
		}
		return reply
	})
	return f
}

const familyTools = `tools: ["*_subagent*", read_file]`

func spawnStep(task, more string) string {
	return fmt.Sprintf(`create_subagent {"question":%q%s}`, task, more)
}
func idStep(tool, id, more string) string {
	return fmt.Sprintf(`%s_subagent {"id":"subagent-%s"%s}`, tool, id, more)
}
func finishStep(id string) string { return idStep("run", id, `,"wait":true`) }

// block holds the replies to a task until release is called.
func (f *family) block(task string) (release func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	gate := make(chan struct{})
	f.gates[task] = gate
	release = sync.OnceFunc(func() { close(gate) })
	f.t.Cleanup(release)
	return release
}

func (f *family) asked(task string) []modeltest.Request {
	return slices.DeleteFunc(f.model.Requests(), func(r modeltest.Request) bool { return r.LastUser() != task })
}

func (f *family) awaitAsked(task string) {
	f.t.Helper()
	f.eventually("a request for "+task, func() bool { return len(f.asked(task)) > 0 })
}

func (f *family) offered(task string) (names []string) {
	for _, tool := range f.asked(task)[0].Tools {
		names = append(names, tool.Name)
	}
	return names
}

// lead runs the parent as a command, and compares each line of its answer with a part that it must hold.
func (f *family) lead(flags []string, want ...string) {
	f.t.Helper()
	f.holds(f.run(append([]string{"run", "w/lead.yaml"}, flags...)...), want...)
}

func (f *family) holds(text string, want ...string) {
	f.t.Helper()
	rest := text
	for _, part := range want {
		var found bool
		_, rest, found = strings.Cut(rest, part)
		if !found {
			f.t.Fatalf("%s is missing, or out of order, in:\n%s", part, text)
		}
	}
}

// runs returns the root, and then its descendants as they were created.
func (f *family) runs() []api.Run {
	runs := items[api.Run](f.workspace, "runs")
	slices.Reverse(runs)
	return runs
}

func (f *family) phases(want ...api.Phase) {
	f.t.Helper()
	var got []api.Phase
	if !poll(func() bool {
		got = nil
		for _, run := range f.runs() {
			got = append(got, run.Phase)
		}
		return slices.Equal(got, want)
	}) {
		f.t.Fatalf("the runs are %v, want %v", got, want)
	}
}

func (f *family) fire(flags ...string) *process {
	p := f.serve(append([]string{"-f", "w"}, flags...)...)
	f.run("trigger", "lifecycle/job")
	return p
}

func TestSubagentStates(t *testing.T) {
	f := newFamily(t, familyTools, map[string][]string{"lead": {
		spawnStep("count", `,"name":"counter"`), idStep("await", "1", ""), finishStep("1"),
		spawnStep("refuse", ""), finishStep("2"),
		spawnStep("hang", `,"timeout_seconds":1`), finishStep("3"),
		spawnStep("hang", ""), idStep("run", "4", ""), idStep("await", "4", `,"timeout_seconds":1`),
		idStep("cancel", "4", ""), idStep("await", "4", `,"timeout_seconds":1`),
		spawnStep("hang", ""), idStep("run", "5", ""), spawnStep("never", ""),
		`read_subagent {"ids":["subagent-1","subagent-6"]}`, idStep("read", "9", ""),
		spawnStep("x", `,"allowedTools":[]`), spawnStep("x", `,"execution_mode":"fast"`), spawnStep(" ", ""),
	}})
	f.block("hang")
	// Neither timeout may cut a wait short.
	f.lead([]string{"--tool-timeout", "1ms"},
		`{"id":"subagent-1","name":"counter","status":"pending"`, "has not been started", `"status":"completed","output":"did count"`,
		`"id":"subagent-2","status":"failed","error":"call the model`, `"id":"subagent-3","status":"timed_out"`,
		`"id":"subagent-4","status":"running","note":"it has not ended after 1 seconds`,
		`"id":"subagent-4","status":"cancelled"`, `"id":"subagent-4","status":"cancelled"`,
		`"output":"did count"},{"id":"subagent-6","status":"pending"`, `you have no subagent "subagent-9"`,
		`unknown field "allowedTools"`, `execution_mode must be parallel or sequential`, "question is required")
	f.phases(api.Succeeded, api.Succeeded, api.Failed, api.Failed, api.Cancelled, api.Cancelled, api.Cancelled)
	root := f.runs()[0].Name
	f.shows(root+`-1 +Succeeded +lead/subagent .* `+root+` `, "get", "runs", "-o", "wide")
	f.shows(root+`-1 +counter +Succeeded +1000`, "describe", "run/"+root)
	f.shows(`did count`, "logs", root+"-1")
	f.shows(`run/`+root+` Succeeded`, "logs", "agent/lead")
	f.run("replay", root)
	f.run("replay", root+"-1")
}

func TestSubagentLimits(t *testing.T) {
	long := strings.Repeat("é", 50)
	f := newFamily(t, familyTools, map[string][]string{
		"lead": {
			spawnStep("hang", `,"timeout_seconds":999`), spawnStep(long, ""), spawnStep("x", ""),
			idStep("run", "1", ""), idStep("run", "2", ""), idStep("await", "2", `,"timeout_seconds":1`),
			spawnStep("x", `,"overflow_mode":"fail_fast"`), spawnStep("x", `,"wait_timeout_seconds":1`),
			idStep("cancel", "1", ""), idStep("await", "2", ""), spawnStep("loop", ""), finishStep("3"),
			spawnStep("a", ""), finishStep("4"), `read_subagent {"ids":["subagent-2","subagent-4"]}`,
			`read_subagent {"ids":["1","2","3","4","5","6","7","8","9","10","11","12","13"]}`,
		},
		"loop": {`read_file {"path":"a"}`, `read_file {"path":"b"}`, `read_file {"path":"c"}`, `read_file {"path":"d"}`},
	})
	f.block("hang")
	f.write("home/.leather/config.yaml", "subagent_max_children: 2\nsubagent_max_iterations: 2\nsubagent_model: small\n")
	f.env = append(f.env, "LEATHER_SUBAGENT_MAX_RESULT_CHARS=20", "LEATHER_SUBAGENT_REASONING_EFFORT=low")
	f.lead([]string{"--subagent-max-parallel", "1", "--subagent-max-aggregate-chars", "15", "--subagent-timeout-seconds", "200"},
		"cut to 200", "subagent_max_children is 2; none has been started",
		`"id":"subagent-2","status":"queued","note":"it has not ended`,
		"subagent_max_children is 2; await or cancel one", "none ended within 1 seconds",
		`"did `+long[:32]+`\n[truncated after 20 characters]"`,
		`"did `+long[:12]+`\n[truncated after 10 characters]"`, `"output":"did a"`, "from 1 to 12 ids")
	if n := len(slices.DeleteFunc(f.asked("loop"), func(r modeltest.Request) bool { return len(r.Tools) == 0 })); n != 2 {
		t.Errorf("the child had %d tool rounds, want 2", n)
	}
	if r := f.asked("a")[0]; r.Model != "small" || !strings.Contains(string(r.Body), `"reasoning_effort":"low"`) {
		t.Errorf("the child's request is %s", r.Body)
	}
	if diff := cmp.Diff([]string{"read_file"}, f.offered("a")); diff != "" {
		t.Errorf("tools at the greatest depth (-want +got):\n%s", diff)
	}
}

func TestSubagentsRunTogetherUnlessSequential(t *testing.T) {
	f := newFamily(t, familyTools, map[string][]string{"lead": {
		spawnStep("a", ""), spawnStep("b", ""), spawnStep("alone", `,"execution_mode":"sequential"`), spawnStep("c", ""),
		idStep("run", "1", ""), idStep("run", "2", ""), idStep("run", "3", ""), finishStep("4"),
	}})
	releaseA, releaseB, releaseAlone := f.block("a"), f.block("b"), f.block("alone")
	f.fire()
	f.phases(api.Running, api.Running, api.Running, api.Waiting, api.Waiting)
	releaseA()
	f.phases(api.Running, api.Succeeded, api.Running, api.Waiting, api.Waiting)
	releaseB()
	f.phases(api.Running, api.Succeeded, api.Succeeded, api.Running, api.Waiting)
	releaseAlone()
	f.phases(api.Succeeded, api.Succeeded, api.Succeeded, api.Succeeded, api.Succeeded)
}

func TestNestedSubagentsShareOneSlot(t *testing.T) {
	f := newFamily(t, familyTools, map[string][]string{
		"lead": {
			spawnStep("x", `,"allowed_tools":["shell"]`), spawnStep("middle", `,"allowed_tools":["*_subagent"]`), finishStep("1"),
			`list_subagents {}`, `list_subagents {"include_descendants":true}`, idStep("run", "1-1", ""),
		},
		"middle": {spawnStep("x", `,"allowed_tools":["read_file"]`), spawnStep("leaf", ""), finishStep("1-1"), idStep("read", "1", "")},
		"leaf":   {`read_file {"path":"lead.yaml"}`},
	})
	f.write("w/model.yaml", "apiVersion: leather/v1\nkind: Model\nmetadata: {name: default}\n"+
		"spec: {endpoint: "+f.model.URL+", model: test, concurrency: 1, contextWindow: 64000}\n")
	f.fire("--subagent-max-depth", "2", "--subagent-max-parallel", "1")
	f.phases(api.Succeeded, api.Succeeded, api.Succeeded)
	runs := f.runs()
	f.holds(runs[2].Subagent.Result, `tool "read_file" is not available`)
	f.holds(runs[1].Subagent.Result, `"read_file" is not among`, `"id":"subagent-1-1","status":"completed"`,
		`you have no subagent "subagent-1"`)
	f.holds(f.run("logs", runs[0].Name), `"shell" is not among`, `[{"id":"subagent-1","status":"completed"}]`,
		`{"id":"subagent-1-1","status":"completed"}]`, "only its parent can run")
	f.shows(`"runsToday": 1,\s+"tokensToday": 14000`, "get", "model/default", "-o", "json")
}

func TestSubagentsShareTheBudget(t *testing.T) {
	f := newFamily(t, familyTools+"\n  budget: {tokensPerRun: 3500}", map[string][]string{
		"lead": {spawnStep("loop", ""), finishStep("1")},
		"loop": {`read_file {"path":"a"}`, `read_file {"path":"b"}`, `read_file {"path":"c"}`},
	})
	_, stderr, code := f.try("", "run", "w/lead.yaml")
	if n := len(f.model.Requests()); code == 0 || n != 4 {
		t.Errorf("exit %d after %d requests, want a failure after 4", code, n)
	}
	f.holds(stderr, "lead and its subagents spent 4000 tokens")
	f.phases(api.Failed, api.Failed)
}

func TestSubagentWaitsForTheDailyBudget(t *testing.T) {
	f := newFamily(t, familyTools+"\n  budget: {tokensPerDay: 3000, runsPerDay: 1}", map[string][]string{
		"lead": {spawnStep("loop", ""), finishStep("1")}, "loop": {`read_file {"path":"a"}`},
	})
	f.fire()
	f.phases(api.Waiting, api.Waiting)
	f.shows(`3000 tokens of its tokensPerDay`, "describe", "agent/lead")
	file, err := os.ReadFile(f.path("w/lead.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	f.write("w/lead.yaml", strings.Replace(string(file), "3000, runsPerDay: 1", "9000", 1))
	f.phases(api.Succeeded, api.Succeeded)
}

func TestDeclaredSubagentUnderItsParentsApprovals(t *testing.T) {
	f := newFamily(t, "subagents: [writer]\n  toolsets: [careful]", map[string][]string{
		"lead":  {spawnStep("x", `,"agent":"lead"`), spawnStep("write", `,"agent":"writer"`), finishStep("1")},
		"write": {`write_file {"path":"note","content":"yes"}`, `write_file {"path":"other","content":"no"}`},
	})
	f.write("w/careful.toolset.yaml", "name: careful\ntools: [read_file]\nrequire_approval: [write_file]\n")
	stdout, stderr, code := f.try("", "validate", "-f", "w")
	if code == 0 || !strings.Contains(stdout+stderr, `agent "writer" is not found`) {
		t.Errorf("validate: exit %d\n%s%s", code, stdout, stderr)
	}
	server := f.serve("-f", "w")
	f.shows(`False .*subagent "writer" not found`, "get", "agent/lead")
	f.write("w/writer.agent.md",
		"---\nname: writer\ndescription: Keeps notes.\ntools: [write_file]\nsubagents: [lead]\n---\nYou write.\n")
	f.run("wait", "lifecycle/job", "--for", "Ready", "--timeout", "60s")
	f.run("trigger", "lifecycle/job")
	f.phases(api.Parked, api.Parked)
	f.holds(f.asked("lead")[0].System(), "- writer: Keeps notes.")
	if system := f.asked("write")[0].System(); system != "You write." {
		t.Errorf("the child's system prompt is %q", system)
	}
	if _, err := os.Stat(f.path("w/note")); err == nil {
		t.Fatal("the call ran before it was approved")
	}
	server.kill()
	f.serve("-f", "w")
	f.run("approve", items[api.Approval](f.workspace, "approvals")[0].Name)
	f.shows(`Pending +writer +write_file .*other`, "get", "approvals")
	f.run("deny", items[api.Approval](f.workspace, "approvals")[0].Name)
	f.phases(api.Succeeded, api.Succeeded)
	_, denied := os.Stat(f.path("w/other"))
	if note, err := os.ReadFile(f.path("w/note")); string(note) != "yes" || denied == nil {
		t.Errorf("the approved call left %q (%v), and the denied one %v", note, err, denied)
	}
	f.holds(f.run("logs", "agent/lead"), `agent "lead" is not one that you may start; those are: writer`,
		`"name":"writer","status":"completed"`)
	f.run("replay", f.runs()[0].Name)

	// With no terminal, a command denies the call.
	f.lead([]string{"-f", "w"}, "denied and did not run")
}

func TestSubagentsSurviveTheirServer(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			f := newFamily(t, familyTools, map[string][]string{"lead": {
				spawnStep("quick", ""), finishStep("1"), spawnStep("slow", ""), spawnStep("later", ""),
				finishStep("2"), finishStep("3"), idStep("read", "1", ""),
			}})
			release := f.block("slow")
			server := f.fire()
			f.awaitAsked("slow")
			// A second interrupt ends the wait for the runs in flight.
			f.eventually("the server to exit", func() bool { _ = server.cmd.Process.Signal(signal); return server.hasExited() })
			f.run("suspend", "lifecycle/job")
			f.serve("-f", "w")
			f.phases(api.Waiting, api.Succeeded, api.Waiting, api.Waiting)
			release()
			f.run("resume", "lifecycle/job")
			f.phases(api.Succeeded, api.Succeeded, api.Succeeded, api.Succeeded)
			f.holds(f.run("logs", "agent/lead"), "did slow", "did later", "did quick")
			if n := len(f.asked("quick")); n != 1 {
				t.Errorf("the finished child was asked %d times", n)
			}
		})
	}
}

func TestSubagentWaitsOutAnOutage(t *testing.T) {
	f := newFamily(t, "subagents: [remote]", map[string][]string{"lead": {spawnStep("ask", `,"name":"remote"`), finishStep("1")}})
	other := modeltest.New(t)
	other.SetDown(http.StatusServiceUnavailable)
	f.write("w/remote.yaml",
		"apiVersion: leather/v1\nkind: Model\nmetadata: {name: other}\nspec: {endpoint: "+other.URL+", model: far}\n---\n"+
			"apiVersion: leather/v1\nkind: Agent\nmetadata: {name: remote}\nspec: {modelRef: other, systemPrompt: far}\n")
	f.fire()
	f.phases(api.Waiting, api.Waiting)
	f.shows(`False .*model/other`, "get", "agent/lead")
	other.SetDown(0)
	f.phases(api.Succeeded, api.Succeeded)
	f.holds(f.run("logs", "agent/lead"), `"output":"far|ask"`)
}

func TestSubagentsOfAKilledCommand(t *testing.T) {
	f := newFamily(t, familyTools, map[string][]string{"lead": {spawnStep("hang", ""), finishStep("1")}})
	f.block("hang")
	killed := f.spawn("run", "w/lead.yaml")
	f.phases(api.Running, api.Running)
	interrupted := f.spawn("run", "w/lead.yaml")
	f.phases(api.Running, api.Running, api.Running, api.Running)
	killed.kill()
	f.serve("-f", "w")
	f.phases(api.Cancelled, api.Cancelled, api.Running, api.Running)
	interrupted.stop()
	f.phases(api.Cancelled, api.Cancelled, api.Cancelled, api.Cancelled)
}

func TestSubagentsAskAtATerminalInTurn(t *testing.T) {
	f := newFamily(t, "tools: ['*_subagent']\n  toolsets: [careful]", map[string][]string{
		"lead": {spawnStep("a", ""), spawnStep("b", ""), idStep("run", "1", ""), finishStep("2"), idStep("await", "1", "")},
		"a":    {`write_file {"path":"subagent-1","content":"x"}`},
		"b":    {`write_file {"path":"subagent-2","content":"x"}`},
	})
	f.write("w/careful.toolset.yaml", "name: careful\ntools: [write_file]\nrequire_approval: [write_file]\n")
	keyboard, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer keyboard.Close()
	defer terminal.Close()
	screen, cmd := new(process), f.command("run", "-f", "w", "agent/lead")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, screen, screen
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	f.awaitAsked("a")
	f.awaitAsked("b")
	for i, answer := range []string{"y", "n"} {
		f.eventually("one more question", func() bool { return strings.Count(screen.log(), "[y/N]") == i+1 })
		fmt.Fprintln(keyboard, answer)
	}
	f.phases(api.Succeeded, api.Succeeded, api.Succeeded)
	for i, m := range regexp.MustCompile(`(subagent-\d) \(lead/subagent\) asks`).FindAllStringSubmatch(screen.log(), -1)[:2] {
		if _, err := os.Stat(f.path("w/" + m[1])); (err == nil) != (i == 0) {
			t.Errorf("the file of %s after answer %d: %v\n%s", m[1], i+1, err, screen.log())
		}
	}
}

func TestSubagentsEndWithTheChatTurn(t *testing.T) {
	f := newFamily(t, familyTools, map[string][]string{
		"delegate": {spawnStep("look", ""), finishStep("1"), spawnStep("hang", ""), idStep("run", "2", "")},
		"look":     {`read_file {"path":"note"}`, `write_file {"path":"note","content":""}`},
	})
	f.block("hang")
	f.write("work/note", "in the work directory")
	f.holds(f.pipe("delegate\nand now\n", "chat", "--workdir", "work"), "in the work directory", "is not available")
	f.phases(api.Succeeded, api.Succeeded, api.Cancelled, api.Succeeded)
	f.holds(f.run("run", "--workdir", "work", "delegate"), "in the work directory")
}

func TestCancellingRunsOfAFamily(t *testing.T) {
	f := newFamily(t, familyTools, map[string][]string{"lead": {
		spawnStep("hang", ""), finishStep("1"), spawnStep("stay", ""), finishStep("2"),
	}})
	f.block("hang")
	f.block("stay")
	f.fire()
	f.awaitAsked("hang")
	f.run("cancel", f.runs()[1].Name)
	f.phases(api.Running, api.Cancelled, api.Running)
	f.run("cancel", f.runs()[0].Name)
	f.phases(api.Cancelled, api.Cancelled, api.Cancelled)
	f.shows(`"status":"cancelled"`, "logs", "agent/lead")
}
