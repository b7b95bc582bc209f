package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"leather/api"
	"leather/internal/dev/modeltest"
)

func (w *workspace) writeSkill(dir, name, description, body string) {
	w.t.Helper()
	w.write(dir+"/"+name+"/SKILL.md", fmt.Sprintf("---\nname: %s\ndescription: %s\n---\n%s\n", name, description, body))
}

func wantPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is not in:\n%s", phrase, text)
		}
	}
}

// callsInTurn makes one call, written as "tool arguments", in each reply, and then answers with the last result.
func callsInTurn(calls ...string) func(modeltest.Request) modeltest.Response {
	return func(r modeltest.Request) modeltest.Response {
		if n := repliesIn(r); n < len(calls) {
			name, args, _ := strings.Cut(calls[n], " ")
			return modeltest.Response{ToolCalls: []modeltest.ToolCall{{Name: name, Arguments: args}}}
		}
		return modeltest.Response{Content: r.Last().Content}
	}
}

func TestSkillsExample(t *testing.T) {
	t.Parallel()
	w := tanneryExample(t, "skills")
	w.dir = w.path("ws")
	w.shows(`^word-count +pack +Count the words`, "skills", "list", "--skill-source", "pack")
	w.shows(`^Bundled: +scripts/count.sh`, "skills", "show", "word-count", "--skill-source", "pack")
	wantPhrases(t, w.run("run", "editor.agent.md", "-f", "model.yaml", "--skill-source", "pack"), "export any table")
	log := w.run("logs", "run/"+items[api.Run](w, "runs")[0].Name)
	wantPhrases(t, log, "- word-count: Count", "Never estimate it", "in the present tense", "## Before you upgrade", "15 words")
}

func TestALargePackFitsASmallWindow(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	for i := range 500 {
		w.writeSkill("pack", fmt.Sprintf("routine-%03d", i), strings.Repeat("Handle a routine chore. ", 20),
			strings.Repeat("Step. ", 1000))
	}
	w.writeSkill("more", "zebra", "Count stripes.", "Start at the tail.")
	w.write("pack/RESOLVER.md", strings.Repeat("Route. ", 3000))
	w.write("pack/conventions/tone.md", "Be brief.")
	w.write("a.agent.md", "---\nname: a\nskills: ['*']\n---\nHelp.")
	w.model.Reply(callsInTurn(`list_skills {"query":"a chore about stripes"}`, `read_skill {"name":"zebra"}`))
	wantPhrases(t, w.run("run", "a.agent.md", "--max-tokens", "4096", "--skill-source", "pack", "--skill-source", "more"),
		"Start at the tail.")

	requests := w.model.Requests()
	wantPhrases(t, requests[0].System(), "There are 501", "Be brief.", "read_skill: pack.RESOLVER")
	wantPhrases(t, requests[1].Last().Content, "- zebra [more]: Count stripes.\n- routine-000", "Page 1 of 42")
	for _, r := range requests {
		if tokens := len(r.Body)/4 + r.MaxTokens; tokens > 4096 {
			t.Errorf("a request and its reply take %d tokens", tokens)
		}
	}
	st, err := w.location().Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	if recipe, err := st.Read(t.Context()).Definition(items[api.Run](w, "runs")[0].Name); err != nil || len(recipe) > 4096 {
		t.Errorf("the run is stored with %d bytes; error %v", len(recipe), err)
	}
}

func TestServeFollowsSkills(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.writeSkill("home/.agents/skills", "a", "from home", "x")
	w.writeSkill("pack", "b", "first", "x")
	w.write("ws/a.agent.md", "---\nname: a\nskills: ['*']\n---\nHelp.")
	w.serve("-f", "ws", "--skill-source", "pack")
	w.shows(`^a +True.*home`, "get", "skills", "-o", "wide")
	w.shows(`^a +True`, "get", "agents")
	revision := func() string { return items[api.Agent](w, "agents")[0].Status.Revision }
	before := revision()

	w.writeSkill("pack", "b", "first", "edited")
	w.eventually("a new revision", func() bool { return revision() != before })
	w.writeSkill("pack", "c", "Use when: asked", "x")
	w.shows(`not valid YAML`, "describe", "skill/c")

	w.writeSkill("ws/.agents/skills", "a", "from the project", "x")
	w.shows(`^a +project +from the project`, "skills", "list", "--source", "project")
	w.shows(`^b +pack +first`, "skills", "list")
	_, stderr, _ := w.try("", "skills", "list")
	wantPhrases(t, stderr, "home/.agents/skills/a/SKILL.md:1: skill/a is not loaded: it is shadowed by", "c/SKILL.md:3")

	if err := os.RemoveAll(w.path("pack/b")); err != nil {
		t.Fatal(err)
	}
	w.shows(`\Askill/a\nskill/c\n\z`, "get", "skills", "-o", "name")
	w.shows(`shadowed by`, "describe", "source/skill-dirs")
	w.run("wait", "source/ws", "source/skill-dirs", "--for", "Ready")
}

// memoryServer serves one tool over MCP. Each new connection gets other instructions.
func memoryServer(t *testing.T) string {
	var connections atomic.Int64
	server := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server {
		s := sdk.NewServer(&sdk.Implementation{Name: "memory", Version: "1"},
			&sdk.ServerOptions{Instructions: fmt.Sprint("Recall first, edition ", connections.Add(1))})
		s.AddTool(&sdk.Tool{Name: "recall", InputSchema: json.RawMessage(`{"type":"object"}`)},
			func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "nothing"}}}, nil
			})
		return s
	}, nil))
	t.Cleanup(server.Close)
	return server.URL
}

func TestInstructionsAndSkillsSurviveAResume(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("ws/all.yaml",
		officeResource("MCPServer", "brain", fmt.Sprintf("url: %q, instructions: Cite what you recall.", memoryServer(t)))+
			officeResource("Toolset", "mind", `tools: ["brain__*"], requireApproval: ["*"]`)+
			officeResource("Skill", "filing", "description: File things., instructions: Sort by date.")+
			officeResource("Agent", "a", "systemPrompt: Help., toolsets: [mind], skills: [filing]")+
			officeResource("Curing", "job", "agent: a, queue: in"))
	w.shows(`^brain +connected +1 +memory 1`, "mcp", "status", "-f", "ws")
	w.model.Reply(callsInTurn("brain__recall {}", `read_skill {"name":"filing"}`))
	server := w.serve("-f", "ws")
	w.shows(`^brain +connected +1 +memory 1`, "mcp", "status")
	w.ingest("job", "x")
	w.shows("Parked", "get", "runs")
	server.kill()
	w.serve("-f", "ws")
	w.run("approve", items[api.Approval](w, "approvals")[0].Name)
	w.shows("Succeeded", "get", "runs")

	requests := w.model.Requests()
	first, last := requests[0], requests[len(requests)-1]
	wantPhrases(t, first.System(), "- filing: File things.", "Recall first, edition", "Cite what you recall.")
	if len(requests) != 3 || last.System() != first.System() || last.Last().Content != "Sort by date." ||
		strings.Contains(first.System(), "Sort by") {
		t.Errorf("%d requests; the first had %q, and the last %+v", len(requests), first.System(), last.Messages)
	}
	w.run("replay", "run/"+items[api.Run](w, "runs")[0].Name)
}

func TestMCPStatusFailsWhenAServerIsDown(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("s.yaml", officeResource("MCPServer", "gone", "command: ./missing")+
		officeResource("MCPServer", "off", "command: ./missing, suspend: true"))
	w.run("apply", "-f", "s.yaml")
	for _, serving := range []bool{false, true} {
		if serving {
			w.serve()
		}
		w.shows(`^gone +down +0 .*missing.*\noff +suspended`, "mcp", "status")
		if _, stderr, code := w.try("", "mcp", "status"); code != 1 {
			t.Errorf("serving = %v: exit %d, %s", serving, code, stderr)
		}
	}
}
