package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/creack/pty"
	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/dev/modeltest"
)

// workbench is a workspace whose agent, hand, makes some calls in turn and answers with their results.
type workbench struct{ *workspace }

// newWorkbench takes the agent's further fields, and calls written as "NAME ARGUMENTS".
func newWorkbench(t *testing.T, fields string, calls ...string) workbench {
	t.Parallel()
	w := workbench{newWorkspace(t)}
	w.write("shop/hand.yaml", officeResource("Agent", "hand", "systemPrompt: Work, toolRounds: 20, "+fields))
	w.write("shop/rest.yaml",
		officeResource("Toolset", "files", `tools: ["*_file"]`)+officeResource("Curing", "job", "agent: hand, queue: inbox")+
			officeResource("Skill", "own", fmt.Sprintf("tools: [{name: list_files, description: ours, http: {url: %q}}]", w.model.URL)))
	w.model.Reply(func(req modeltest.Request) modeltest.Response {
		var results []string
		for _, m := range req.Messages {
			if m.Role == "tool" {
				results = append(results, m.Content)
			}
		}
		if len(results) == len(calls) {
			return modeltest.Response{Content: "done|" + strings.Join(results, "|")}
		}
		name, arguments, _ := strings.Cut(calls[len(results)], " ")
		return modeltest.Response{ToolCalls: []modeltest.ToolCall{{Name: name, Arguments: arguments}}}
	})
	return w
}

func (w workbench) answers(part string, flags ...string) {
	w.t.Helper()
	if got := w.run(append([]string{"run", "-f", "shop", "agent/hand"}, flags...)...); !strings.Contains(got, part) {
		w.t.Errorf("want %q in the answer %q", part, got)
	}
}

func (w workbench) has(name string) bool {
	_, err := os.Stat(w.path(name))
	return err == nil
}

func TestADeclaredAgentHasOnlyTheBuiltinsThatItNames(t *testing.T) {
	for fields, want := range map[string][]string{
		"":                          nil,
		`tools: ["*"]`:              {"ours"},
		"tools: [list_files]":       {"ours"},
		"tools: [shell, read_file]": {"shell", "read_file"},
		"toolsets: [files]":         {"read_file", "write_file", "append_file", "edit_file"},
	} {
		t.Run(fields, func(t *testing.T) {
			w := newWorkbench(t, fields, `write_file {"path":"made","content":"x"}`)
			w.run("validate", "-f", "shop")
			w.serve("-f", "shop")
			w.ingest("job", "x")
			var got []string
			for _, tool := range w.model.Await(2)[0].Tools {
				if tool.Description == "ours" {
					tool.Name = "ours"
				}
				got = append(got, tool.Name)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
			if made := w.has("shop/made"); made != strings.Contains(fields, "toolsets") {
				t.Errorf("the file was written: %t", made)
			}
		})
	}
}

func TestValidateSuggestsABuiltin(t *testing.T) {
	w := newWorkbench(t, "tools: [raed_file]")
	stdout, stderr, code := w.try("", "validate", "-f", "shop")
	if code == 0 || !strings.Contains(stdout+stderr, `did you mean "read_file"`) {
		t.Errorf("exit %d: %s%s", code, stdout, stderr)
	}
}

func TestAReadAfterAWriteIsNotReplayed(t *testing.T) {
	const one, two, read = `write_file {"path":"f","content":"1"}`, `write_file {"path":"f","content":"2"}`, `read_file {"path":"f"}`
	w := newWorkbench(t, "toolsets: [files]", one, read, two, read, one, read)
	w.answers(fmt.Sprintf("done%[1]s1\n%[1]s2\n%[1]s1", "|wrote 1 bytes to f|1\t"))
}

const builtinDelete = `shell {"command":"rm -r scrap"}`

func TestADangerousCommandIsRefusedWithNobodyToAsk(t *testing.T) {
	w := newWorkbench(t, "tools: [shell]", `shell {"command":"mkdir -p scrap"}`, builtinDelete)
	w.answers("(dangerous command: a recursive delete)")
	if !w.has("shop/scrap") {
		t.Error("the command ran")
	}
	w.answers("done|exit code 0|exit code 0", "--dangerous-command-confirm=false")
	w.answers("it matches dir{1,2}", "--dangerous-command-patterns", "dir{1,2}", "--dangerous-command-patterns", "other")
	w.write("config.yaml", "dangerous_command_patterns:\n- default\n- 'dir{1,3}'\n")
	w.answers("it matches dir{1,3}", "--config", "config.yaml")
	w.answers("a recursive delete", "--config", "config.yaml")
}

func TestADangerousCommandAsksAtATerminal(t *testing.T) {
	w := newWorkbench(t, "tools: [shell]", builtinDelete)
	w.write("shop/scrap/f", "")
	for _, answer := range []string{"n", "y"} {
		keyboard, terminal, err := pty.Open()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _ = keyboard.Close(), terminal.Close() })
		fmt.Fprintln(keyboard, answer)
		cmd := w.command("run", "-f", "shop", "agent/hand")
		cmd.Stdin = terminal
		out, err := cmd.CombinedOutput()
		if err != nil || !strings.Contains(string(out), "a recursive delete\nAllow shell") || w.has("shop/scrap") != (answer == "n") {
			t.Errorf("after %s: %v, %s", answer, err, out)
		}
	}
}

func TestADangerousCommandParksUnderServe(t *testing.T) {
	w := newWorkbench(t, "tools: [shell]", builtinDelete)
	w.write("shop/scrap/f", "")
	w.serve("-f", "shop")
	w.ingest("job", "x")
	w.shows("Parked", "get", "runs")
	if !w.has("shop/scrap") {
		t.Error("the command ran unapproved")
	}
	w.run("approve", items[api.Approval](w.workspace, "approvals")[0].Name)
	w.shows("Succeeded", "get", "runs")
	if w.has("shop/scrap") {
		t.Error("the approved command did not run")
	}
}

func TestTheWebToolsFollowTheSettings(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"web":{"results":[{"title":"Key %s"}]}}`, r.Header.Get("X-Subscription-Token"))
	}))
	defer site.Close()
	w := newWorkbench(t, "tools: [web_search, fetch_page]", `web_search {"query":"oak"}`,
		fmt.Sprintf(`fetch_page {"url":%q}`, site.URL))
	w.env = append(w.env, "LEATHER_BRAVE_API_KEY=a-key-for-brave", "LEATHER_BRAVE_URL="+site.URL, "LEATHER_DUCKDUCKGO_URL="+site.URL)
	w.answers("setting fetch_allow_hosts can open it")
	w.answers(`done|1. Key [REDACTED]|{"web":`, "--fetch-allow-hosts", site.Listener.Addr().String())
}
