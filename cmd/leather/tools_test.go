package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/dev/modeltest"
)

// The misspelt key is a fault that shell-mcp only warns of.
const benchTools = `{"coment": "", "tools": [
  {"name": "env", "description": "d", "command": "sh",
   "args": ["-c", "echo model=${MODEL_KEY:+set} hook=${HOOK_KEY:+set} named=${NAMED_KEY:+set} plain=$PLAIN"]},
  {"name": "hang", "description": "d", "command": "sh", "args": ["-c", "echo $$ >>hung; exec sleep 600"], "timeout_seconds": 600},
  {"name": "say", "description": "d", "command": "echo", "args": ["hello"]}
]}`

const benchServer = `apiVersion: leather/v1
kind: MCPServer
metadata: {name: sh}
spec: {command: shell-mcp, args: [shell-tools.json], env: {NAMED_KEY: {env: NAMED_KEY}}}
`

// toolBench is a workspace whose curing "use" calls each tool that its input
// lists after "call:", and answers with the results.
func toolBench(t *testing.T) *workspace {
	t.Helper()
	w := newWorkspace(t)
	w.env = append(w.env, "NAMED_KEY=named-secret")
	w.write("res/shell-tools.json", benchTools)
	w.write("res/server.yaml", benchServer)
	w.write("res/use.yaml", `apiVersion: leather/v1
kind: Agent
metadata: {name: user}
spec: {systemPrompt: Use tools., tools: ["sh__*"], timeout: 5m}
---
apiVersion: leather/v1
kind: Curing
metadata: {name: use}
spec: {agent: user, queue: uses}
`)
	w.model.Reply(func(req modeltest.Request) modeltest.Response {
		var results []string
		for _, m := range req.Messages {
			if m.Role == "tool" {
				results = append(results, strings.TrimSpace(m.Content))
			}
		}
		if calls := regexp.MustCompile(`call:(\w+)`).FindAllStringSubmatch(req.LastUser(), -1); len(results) < len(calls) {
			return modeltest.Response{ToolCalls: []modeltest.ToolCall{{Name: calls[len(results)][1], Arguments: "{}"}}}
		}
		return modeltest.Response{Content: "got " + strings.Join(results, " | ")}
	})
	return w
}

func (w *workspace) answers(pattern string) {
	w.t.Helper()
	w.shows(pattern, "get", "artifacts", "--limit", "1", "-o", "content")
}

// serverProcess waits for the MCPServer to have a process other than the one given.
func (w *workspace) serverProcess(not int) (status api.MCPServerStatus) {
	w.t.Helper()
	w.eventually("a process of the MCPServer", func() bool {
		for _, s := range items[api.MCPServer](w, "mcpservers") {
			status = s.Status
		}
		return status.PID != 0 && status.PID != not
	})
	return status
}

// hungCommand has the agent call the tool that hangs and then another, and returns the former's process.
func (w *workspace) hungCommand() (pid int) {
	w.t.Helper()
	w.ingest("use", "call:sh__hang call:sh__say")
	w.eventually("the command to start", func() bool {
		data, _ := os.ReadFile(w.path("res/hung"))
		_, _ = fmt.Sscanln(string(data), &pid)
		return pid != 0
	})
	return pid
}

// processesEnd counts a process that nobody has reaped as ended.
func (w *workspace) processesEnd(pids ...int) {
	w.t.Helper()
	for _, pid := range pids {
		w.eventually(fmt.Sprint("process ", pid, " to end"), func() bool {
			if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil {
				return strings.Contains(string(stat), ") Z ")
			}
			return syscall.Kill(pid, 0) != nil
		})
	}
}

func TestMCPCrashMidCallFailsThatCallOnly(t *testing.T) {
	t.Parallel()
	w := toolBench(t)
	w.serve("-f", "res")
	first, command := w.serverProcess(0), w.hungCommand()
	if err := syscall.Kill(first.PID, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	w.answers(`^got error: .*outcome is unknown(?s:.*) \| hello$`)
	w.processesEnd(command)
	now := w.serverProcess(first.PID)
	if now.Restarts != 1 || !strings.Contains(strings.Join(now.Stderr, "\n"), `unknown key "coment"`) {
		t.Errorf("status shows %d restarts and stderr %q", now.Restarts, now.Stderr)
	}
}

func TestEditingShellToolsReloadsTheServer(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]string{
		"named by an argument": "args: [shell-tools.json], env: {",
		"named by a variable":  "env: {SHELL_MCP_CONFIG: shell-tools.json, ",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := toolBench(t)
			w.write("res/server.yaml", strings.Replace(benchServer, "args: [shell-tools.json], env: {", spec, 1))
			w.serve("-f", "res")
			first := w.serverProcess(0)

			w.write("res/shell-tools.json", "{\n,")
			w.shows(`LastGoodTools.*shell-tools.json:2`, "get", "mcpservers")
			w.ingest("use", "call:sh__say")
			w.answers(`^got hello$`)

			w.write("res/shell-tools.json", strings.NewReplacer(`"say"`, `"shout"`, "hello", "HELLO").Replace(benchTools))
			w.shows(`sh__shout`, "get", "agent/user", "-o", "json")
			w.processesEnd(first.PID)
			w.ingest("use", "call:sh__shout")
			w.answers(`^got HELLO$`)
		})
	}
}

func TestNoChildOutlivesItsOwner(t *testing.T) {
	t.Parallel()
	t.Run("a resource that is removed", func(t *testing.T) {
		t.Parallel()
		w := toolBench(t)
		w.serve("-f", "res")
		child := w.serverProcess(0).PID
		if err := os.Remove(w.path("res/server.yaml")); err != nil {
			t.Fatal(err)
		}
		w.processesEnd(child)
		w.shows(`False.*mcpserver.*sh`, "get", "agents")
	})
	t.Run("a server that is killed", func(t *testing.T) {
		t.Parallel()
		w := toolBench(t)
		server := w.serve("-f", "res")
		child, command := w.serverProcess(0).PID, w.hungCommand()
		server.kill()
		w.processesEnd(child, command)
	})
}

func TestChildrenLackLeathersSecrets(t *testing.T) {
	t.Parallel()
	const model = "apiVersion: leather/v1\nkind: Model\nmetadata: {name: %s}\nspec: {model: m, apiKey: {env: %s}}\n---\n"
	w := toolBench(t)
	w.env = append(w.env, "MODEL_KEY=model-secret", "HOOK_KEY=hook-secret", "PLAIN=text")
	w.write("res/models.yaml", fmt.Sprintf(model+model, "a", "MODEL_KEY", "b", "NAMED_KEY"))
	w.serve("-f", "res")
	first := w.serverProcess(0)
	w.ingest("use", "call:sh__env")
	w.answers(`^got model= hook=set named=set plain=text$`)

	w.write("res/hook.yaml",
		"apiVersion: leather/v1\nkind: Webhook\nmetadata: {name: in}\nspec: {source: in, secret: {env: HOOK_KEY}}\n")
	w.serverProcess(first.PID)
	w.ingest("use", "call:sh__env")
	w.answers(`^got model= hook= named=set plain=text$`)

	w.write("env.sh", `echo "model=${MODEL_KEY:+set} hook=${HOOK_KEY:+set}" >"$1"`)
	w.write("res/job.yaml", fmt.Sprintf(`apiVersion: leather/v1
kind: Lifecycle
metadata: {name: job}
spec: {agent: user, schedule: once, hooks: {preRun: 'HOOK_KEY=$HOOK_KEY sh %s %s'}}
`, w.path("env.sh"), w.path("seen")))
	w.shows(`Succeeded.*lifecycle/job`, "get", "runs")
	if seen, _ := os.ReadFile(w.path("seen")); string(seen) != "model= hook=set\n" {
		t.Errorf("the hook saw %q", seen)
	}
}

func TestClassicAgentRunsWithoutAMissingSkill(t *testing.T) {
	t.Parallel()
	w := toolBench(t)
	w.write("agents/a.agent.md", "---\nname: a\nschedule: once\nskills: [talk, gone]\n---\nTalk.\n---\ncall:greet\n")
	w.write("tools/talk.skill.yaml",
		"name: talk\ntools:\n  - name: greet\n    type: mcp\n    mcp:\n      server: sh\n      tool: say\n")
	w.write("mcp-servers.yaml", "servers:\n  - name: sh\n    command: shell-mcp res/shell-tools.json\n")
	server := w.serve("--agent-dir", "agents", "--tool-dir", "tools", "--mcp-servers-file", "mcp-servers.yaml")
	w.run("wait", "agent/a", "--for", "condition=Degraded")
	w.shows(`True.*runs without skill/gone`, "get", "agents")
	w.eventually("the answer", func() bool { return strings.Contains(server.log(), `content="got hello"`) })

	w.write("tools/gone.skill.yaml", "name: gone\nsystem_prompt_append: Back.\n")
	w.eventually("the skill to be used", func() bool { return !strings.Contains(w.run("get", "agents"), "runs without") })
}

func TestRunPagesToolResultsAsTheSettingsSay(t *testing.T) {
	t.Parallel()
	w := toolBench(t)
	w.write("a.agent.md", "---\nname: a\ntools: [sh__say]\n---\nTalk.\n---\ncall:sh__say call:hide_next\n")
	w.write("mcp-servers.yaml", "servers:\n  - name: sh\n    command: shell-mcp res/shell-tools.json\n")
	got := w.run("run", "a.agent.md", "--mcp-servers-file", "mcp-servers.yaml", "--hide-enabled", "--hide-page-size", "4")
	if !strings.Contains(got, "\nhell\n[END page 1/2]") || !strings.Contains(got, "\no\n\n[END page 2/2]") {
		t.Errorf("the model was given %q", got)
	}
}

// The server counts three times what is estimated, which the playback cannot know.
func TestARecordingPlaysBackCallForCall(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.model.Reply(func(req modeltest.Request) modeltest.Response {
		return modeltest.Response{
			Content: fmt.Sprint("reply ", len(w.model.Requests())), Usage: api.Usage{PromptTokens: int64(len(req.Body)) * 3 / 4},
		}
	})
	w.write("res/a.agent.md", "---\nname: a\n---\nRead."+strings.Repeat("\n---\n"+strings.Repeat("word ", 1200), 6))
	w.write("res/a.curing.yaml", "name: read\nagent: a\nqueue: q\nmax_attempts: 1\n")
	var answers []string
	for _, flag := range []string{"--llm-record", "--llm-fixture"} {
		server := w.serve("-f", "res", flag, "replies.jsonl")
		w.ingest("read", "text")
		w.eventually("the run to succeed", func() bool { return strings.Contains(server.log(), "run succeeded") })
		answers = append(answers, strings.TrimSpace(w.run("get", "artifacts", "--limit", "1", "-o", "content")))
		if flag == "--llm-fixture" {
			w.ingest("read", "more")
			w.shows(`exhausted at call \d+ .*last message \(user\)`, "get", "runs", "-o", "json")
		}
		server.stop()
	}
	if diff := cmp.Diff([]string{"reply 8", "reply 8"}, answers); diff != "" || len(w.model.Requests()) != 8 {
		t.Errorf("%d requests; answers (-want +got):\n%s", len(w.model.Requests()), diff)
	}
}
