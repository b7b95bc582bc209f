package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/dev/modeltest"
)

// answersBack makes the model answer "re: MESSAGE". The message "call TOOL ARGS" makes it call that, and report the result.
func (w *workspace) answersBack() {
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		last := r.Last()
		if call := strings.SplitN(last.Content, " ", 3); last.Role == "user" && call[0] == "call" {
			return modeltest.Response{Content: "One moment.", ToolCalls: []modeltest.ToolCall{{Name: call[1], Arguments: call[2]}}}
		}
		if last.Content == "fail" {
			return modeltest.Response{Status: http.StatusServiceUnavailable, Content: "out of order"}
		}
		return modeltest.Response{Content: "re: " + last.Content, Usage: api.Usage{PromptTokens: 10, CompletionTokens: 2}}
	})
}

func (w *workspace) newestRequest() modeltest.Request {
	requests := w.model.Requests()
	return requests[len(requests)-1]
}

// wantDialogue compares the newest request, its system prompt aside.
func (w *workspace) wantDialogue(want ...string) {
	w.t.Helper()
	var got []string
	for _, m := range w.newestRequest().Messages[1:] {
		got = append(got, m.Content)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		w.t.Errorf("the model was sent (-want +got):\n%s", diff)
	}
}

func (w *workspace) wantSaid(text string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func (w *workspace) newestTools() (names []string) {
	for _, tool := range w.newestRequest().Tools {
		names = append(names, tool.Name)
	}
	slices.Sort(names)
	return names
}

func chatWorkspace(t *testing.T) *workspace {
	t.Parallel()
	w := newWorkspace(t)
	w.answersBack()
	w.write("note.txt", "the note\n")
	w.write(".agents/skills/review/SKILL.md", "---\nname: review\ndescription: Reviews code.\n---\nBe strict.\n")
	return w
}

func TestChatPiped(t *testing.T) {
	w := chatWorkspace(t)
	stdout, stderr, code := w.try("one\r\n\nfail\n/nope\ntwo \x1b[2J\n/stats\n/show\n/quit\nunread\n",
		"chat", "--system", "Be brief.", "--stats", "--dev")
	if code != 0 || !strings.HasPrefix(stdout, "re: one\nre: two \\u001b[2J\n") || !strings.HasSuffix(stdout, "\nbye\n") {
		t.Errorf("exit %d with:\n%s", code, stdout)
	}
	w.wantSaid(stdout, "turns:   2", "prompt=20 response=4", "[system] Be brief.", "[assistant] re: one")
	w.wantSaid(stderr, "out of order", "no command or skill /nope", "tokens: prompt=10", "request: 2 messages")
	w.wantDialogue("one", "re: one", "two \x1b[2J")

	w.pipe("one\n/reset\n/review main.go\n", "chat")
	w.wantDialogue("Be strict.\n\nArguments: main.go")
}

func TestChatCompactsResumesAndReplays(t *testing.T) {
	w := chatWorkspace(t)
	const key = "sk-0123456789abcdef"
	w.env = append(w.env, "LEATHER_LLM_API_KEY="+key)
	w.pipe("my key is "+key+"\n"+`call read_file {"path":"note.txt"}`+"\n", "chat", "--system", "Be brief.", "--allow-tool", "shell")
	saved, err := os.ReadFile(w.path("state/chat/last.json"))
	info, _ := os.Stat(w.path("state/chat/last.json"))
	if err != nil || info.Mode().Perm() != 0o600 || strings.Contains(string(saved), key) {
		t.Fatalf("saved %s as %v: %v", saved, info, err)
	}

	w.pipe("three\n", "chat", "--resume")
	r := w.newestRequest()
	if len(r.Messages) != 8 || !strings.HasPrefix(r.System(), "Be brief.") || slices.Contains(w.newestTools(), "shell") {
		t.Errorf("resumed with %s", r.Body)
	}

	w.model.Reply(func(modeltest.Request) modeltest.Response { return modeltest.Response{Content: "in short"} })
	w.wantSaid(w.pipe("/compact\nfour\n", "chat", "--resume"), "compacted from")
	w.wantDialogue("Summarise our conversation so far.", "in short", "four")

	runs := items[api.Run](w, "runs")
	if len(runs) != 5 {
		t.Errorf("%d runs, want one for each of 5 turns", len(runs))
	}
	for _, run := range runs {
		w.run("replay", "run/"+run.Name)
	}
}

func TestChatWithADeclaredAgent(t *testing.T) {
	w := chatWorkspace(t)
	w.write("ws/clerk.yaml", "apiVersion: leather/v1\nkind: Agent\nmetadata: {name: clerk}\n"+
		"spec: {systemPrompt: File things., tools: [list_files], reasoningEffort: high, turns: [{prompt: Scheduled.}]}\n")
	if got := w.pipe("hello\n", "chat", "-f", "ws", "--agent", "clerk", "--allow-tool", "write_file"); got != "clerk: re: hello\n" {
		t.Errorf("printed %q", got)
	}
	w.wantDialogue("hello")
	w.wantSaid(string(w.newestRequest().Body), `"reasoning_effort":"high"`, "File things.")
	if diff := cmp.Diff([]string{"list_files", "write_file"}, w.newestTools()); diff != "" {
		t.Error(diff)
	}
	w.wantSaid(w.pipe("hello\n", "chat", "ws/clerk.yaml"), "clerk: re: hello")
	w.run("run", "--agent", "ws/clerk.yaml", "--reasoning-effort", "none", "--yolo", "a task")
	if body := string(w.newestRequest().Body); strings.Contains(body, "reasoning_effort") || len(w.newestTools()) != 1 {
		t.Errorf("sent %s", body)
	}
}

func TestTheAdHocAgentHasMCPToolsUnderTheirToolsetsRules(t *testing.T) {
	w := chatWorkspace(t)
	w.write("shell.json", `{"tools":[{"name":"greet","description":"d","command":"echo",`+
		`"args":["hi"]},{"name":"wipe","description":"d","command":"echo"}]}`)
	w.write("ws/tools.yaml",
		fmt.Sprintf(`{apiVersion: leather/v1, kind: MCPServer, metadata: {name: sh}, spec: {command: leather, args: [shell-mcp, %q]}}
---
{apiVersion: leather/v1, kind: MCPServer, metadata: {name: gone}, spec: {command: no-such-program}}
---
{apiVersion: leather/v1, kind: Toolset, metadata: {name: risky}, spec: {tools: [sh__wipe], requireApproval: [sh__wipe]}}
`, w.path("shell.json")))
	stdout, stderr, _ := w.try("call sh__greet {}\ncall sh__wipe {}\ny\n", "chat", "-f", "ws")
	w.wantSaid(stdout+stderr, "re: hi\n", "re: error: the call was denied", "→ sh__greet {}", "going without mcpserver/gone")
}

func TestTaskPrintsOnlyItsAnswer(t *testing.T) {
	w := chatWorkspace(t)
	const write = `call write_file {"path":"new.txt","content":"x"}`
	if stdout, stderr, _ := w.try("", "run", write); stderr != "" ||
		stdout != "re: error: tool \"write_file\" is not available on this turn\n" {
		t.Errorf("printed %q and %q", stdout, stderr)
	}
	w.write("sub/keep", "")
	stdout, stderr, _ := w.try("", "run", "-o", "json", "--verbose", "--allow-tool", "write_file", "--workdir", "sub", write)
	var got struct {
		Run, Answer string
		ToolCalls   []struct{ Name string }
	}
	if err := json.Unmarshal([]byte(stdout), &got); err != nil || got.Run == "" ||
		!strings.HasPrefix(got.Answer, "re: ") || len(got.ToolCalls) != 1 {
		t.Errorf("printed %s: %v", stdout, err)
	}
	if _, err := os.Stat(w.path("sub/new.txt")); err != nil {
		t.Error(err)
	}
	w.wantSaid(stderr, "← write_file")
	w.wantSaid(w.run("run", "/review it"), "Arguments: it")

	for want, args := range map[string][]string{
		"there is no file":          {"summarise notes.md"},
		"no such file":              {"absent.yaml"},
		`did you mean "write_file"`: {"--allow-tool", "wrte_file", "task"},
		"in quotes":                 {"two", "words"},
		"not a directory":           {"--workdir", "absent", "task"},
		`"error":"call the model`:   {"-o", "json", "fail"},
	} {
		stdout, stderr, code := w.try("", append([]string{"run"}, args...)...)
		w.wantSaid(stdout+stderr, want)
		if code == 0 {
			t.Errorf("run %q succeeded", args)
		}
	}
}

func TestTaskReadsStdin(t *testing.T) {
	w := chatWorkspace(t)
	w.wantSaid(w.pipe("\xff\xfeh\x00i\x00!\x00", "run", "sum up"), "hi!", "sum up")

	w.model.Reply(func(modeltest.Request) modeltest.Response { return modeltest.Response{Content: "noted"} })
	w.pipe(strings.Repeat("a line of the log\n", 3000)+"the end\n", "run", "sum up")
	w.wantSaid(w.newestRequest().LastUser(), "noted", "the end")
	if len(w.newestTools()) == 0 || len(w.newestRequest().Body) > 30_000 {
		t.Errorf("after the pages came %s", w.newestRequest().Body)
	}
	for _, run := range items[api.Run](w, "runs") {
		w.run("replay", "run/"+run.Name)
	}
}

func TestTaskIsNotAnsweredWithoutASlowStdin(t *testing.T) {
	start := func(t *testing.T) (*workspace, *exec.Cmd, io.WriteCloser) {
		w := chatWorkspace(t)
		cmd := w.command("run", "hello")
		producer, err := cmd.StdinPipe()
		if err != nil {
			t.Fatal(err)
		}
		return w, cmd, producer
	}
	t.Run("a script is told to choose", func(t *testing.T) {
		w, cmd, _ := start(t)
		output, _ := cmd.CombinedOutput()
		w.wantSaid(string(output), "nothing came on stdin", "</dev/null")
		if code := cmd.ProcessState.ExitCode(); code != 2 {
			t.Errorf("exit code %d, want 2", code)
		}
	})
	t.Run("at a terminal it is waited for", func(t *testing.T) {
		w, cmd, producer := start(t)
		screen, terminal, err := pty.Open()
		if err != nil {
			t.Fatal(err)
		}
		defer screen.Close()
		defer terminal.Close()
		go func() {
			notice, _ := bufio.NewReader(screen).ReadString('\n')
			fmt.Fprint(producer, "after "+notice)
			producer.Close()
		}()
		cmd.Stderr = terminal
		answer, _ := cmd.Output()
		w.wantSaid(string(answer), "after", "waiting for stdin")
	})
}

func TestRunFileLeavesAScriptsStdinAlone(t *testing.T) {
	w := chatWorkspace(t)
	w.write("plain.agent.md", "---\nname: plain\n---\nAnswer.\n")
	w.write("greet.agent.md", "---\nname: greet\n---\nGreet.\n")
	w.write("greet.lifecycle.yaml", "agent: greet\nschedule: once\nprompt: Hello {{who}}\nparameters:\n  who: \"\"\n")
	for _, c := range []struct{ file, answer, left string }{
		{"plain.agent.md", "re: Proceed.\n", "one\ntwo\n"},
		{"greet.agent.md", "re: Hello one\n", "two\n"},
	} {
		stdin, script, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		// The pipe stays open while leather runs, as that of a CI job does.
		fmt.Fprint(script, "one\ntwo\n")
		cmd := w.command("run", c.file)
		cmd.Stdin = stdin
		answer, err := cmd.Output()
		script.Close()
		left, _ := io.ReadAll(stdin)
		stdin.Close()
		if err != nil || string(answer) != c.answer || string(left) != c.left {
			t.Errorf("run %s printed %q and left %q, want %q and %q: %v", c.file, answer, left, c.answer, c.left, err)
		}
	}
	w.wantSaid(w.pipe("the notes\n", "run", "plain.agent.md", "-"), "the notes")
	w.wantSaid(w.pipe("the notes\n", "run", "--agent", "plain.agent.md"), "the notes")
}

func TestTaskWrapsUpWithoutTools(t *testing.T) {
	w := chatWorkspace(t)
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		if len(r.Tools) == 0 {
			return modeltest.Response{Content: "so far, this"}
		}
		return modeltest.Response{ToolCalls: []modeltest.ToolCall{{Name: "list_files", Arguments: "{}"}}}
	})
	if got := w.run("run", "--max-iterations", "2", "explore"); got != "so far, this\n" || len(w.model.Requests()) != 3 {
		t.Errorf("printed %q after %d requests", got, len(w.model.Requests()))
	}
	w.run("replay", "run/"+items[api.Run](w, "runs")[0].Name)
}

func TestTaskKeepsATimeoutThatWasSet(t *testing.T) {
	w := chatWorkspace(t)
	w.model.Hold()
	_, stderr, _ := w.try("", "run", "--llm-timeout", "50ms", "hello")
	w.wantSaid(stderr, "timed out")
}
