package agent_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/dev/modeltest"
	"leather/llm"
	"leather/mcp"
)

func kinds(steps []agent.Step) string {
	var names []string
	for _, s := range steps {
		names = append(names, s.Kind)
	}
	return strings.Join(names, " ")
}

func count(steps []agent.Step, kinds ...string) (n int) {
	for _, s := range steps {
		if slices.Contains(kinds, s.Kind) {
			n++
		}
	}
	return n
}

// errand is a run with a read, an approved write, a page turn, a summary and hooks.
// Its model answers from the request alone, so it cannot tell one attempt from another.
func errand(t *testing.T) (*rig, agent.Request) {
	r := newRig(t)
	r.model.Reply(func(req modeltest.Request) response {
		switch last := req.Last().Content; {
		case strings.HasPrefix(req.System(), "You condense"):
			return say("so far")
		case strings.HasPrefix(last, "Go "):
			return use("look", "<a>")
		case last == "did look <a>":
			return call("hide_next", `{"hide_id":"h","current_page":1}`)
		case strings.Contains(last, "[END page 2/2]"):
			return response{Content: "read", Usage: api.Usage{PromptTokens: 7000, CompletionTokens: 1}}
		case last == "Send <a>.":
			return use("send", "<a>")
		default:
			return say("after: " + last)
		}
	})
	req := r.request(api.AgentSpec{SystemPrompt: "S", Turns: turns("Go on with hide_next.", "Send {{found}}."), Tuning: api.Tuning{
		Toolsets: []string{"guarded"}, Hooks: api.Hooks{PreRun: "printf a >> hooks", PostSuccess: "printf b >> hooks"},
	}})
	req.Inputs, req.PageSize = []agent.Input{{ID: "h", Content: []byte("0123456789")}}, 5
	req.Guards.Approve = func(context.Context, agent.Call) (agent.Decision, error) { return agent.Decision{Approved: true}, nil }
	return r, req
}

func TestResumeFromEveryStep(t *testing.T) {
	r, req := errand(t)
	want := r.run(req)
	whole := journalOf(req).steps
	same(t, "hook system tools prompt reply start result reply result reply "+
		"prompt summary reply approval start result reply hook", kinds(whole))
	for n := 1; n <= len(whole); n++ {
		t.Run(fmt.Sprint(n, " ", whole[n-1].Kind), func(t *testing.T) {
			t.Parallel()
			r, req := errand(t)
			req.History.Past, journalOf(req).steps = whole[:n], slices.Clone(whole[:n])
			got := r.run(req)

			rest := whole[n:]
			same(t, count(rest, agent.StepReply, agent.StepSummary), len(r.model.Requests()))
			hooks, _ := os.ReadFile(filepath.Join(r.dir, "hooks"))
			same(t, count(rest, agent.StepHook), len(hooks))
			toolCalls, cut := count(rest, agent.StepStart), whole[n-1]
			switch {
			case cut.Kind == agent.StepStart && cut.Name == "send":
				contains(t, got.Output, "outcome is unknown")
			case cut.Kind == agent.StepStart:
				toolCalls++
				fallthrough
			default:
				same(t, []any{want.Output, want.Usage}, []any{got.Output, got.Usage})
			}
			same(t, toolCalls, len(r.calls()))
			_, err := agent.Replay(t.Context(), resumed(req))
			must(t, err)
		})
	}
}

func TestNothingHappensThatTheJournalCouldNotRecord(t *testing.T) {
	for limit := 1; limit <= 18; limit++ {
		r, req := errand(t)
		j := journalOf(req)
		j.limit = limit
		if _, err := r.runner.Run(t.Context(), req); !errors.Is(err, errPowerCut) {
			t.Fatalf("cut at step %d: %v", limit, err)
		}
		j.limit = 0
		r.run(resumed(req))
		if sent := strings.Count(strings.Join(r.calls(), ","), "send"); sent > 1 || len(r.model.Requests()) > 7 {
			t.Errorf("cut at step %d: %d sends and %d model calls", limit, sent, len(r.model.Requests()))
		}
	}
}

func TestApproval(t *testing.T) {
	r := newRig(t)
	r.script(use("look", "a"), use("send", "b"), use("send", "c"), say("done"))
	req := r.request(api.AgentSpec{Tuning: api.Tuning{Toolsets: []string{"guarded"}}})
	decisions := map[string]agent.Decision{}
	var asked []string
	req.Guards.Approve = func(_ context.Context, c agent.Call) (agent.Decision, error) {
		asked = append(asked, fmt.Sprint(c.Key, " ", c.Tool, " ", c.Timeout))
		if d, ok := decisions[c.Key]; ok {
			return d, nil
		}
		return agent.Decision{}, agent.ErrParked
	}
	for i, d := range []agent.Decision{{Reason: "not today"}, {Approved: true}} {
		if _, err := r.runner.Run(t.Context(), resumed(req)); !errors.Is(err, agent.ErrParked) {
			t.Fatal(err)
		}
		decisions[fmt.Sprint(i+2)] = d
	}
	r.run(resumed(req))
	same(t, []string{"2 send 24h0m0s", "2 send 24h0m0s", "3 send 24h0m0s", "3 send 24h0m0s"}, asked)
	same(t, []string{"did look a", "error: the call was denied and did not run: not today", "did send c"}, r.results())
	same(t, 4, len(r.model.Requests()))

	r.script(use("send", "d"), say("done"))
	req.Guards.Approve = nil
	r.run(req)
	same(t, []string{"look a", "send c"}, r.calls())
}

func connect(t *testing.T, toolNames ...string) *mcp.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "box"}, nil)
	for _, name := range toolNames {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: map[string]any{"type": "object"}},
			func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "did " + name}}}, nil
			})
	}
	web := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
	t.Cleanup(web.Close)
	kept := mcp.Keep(func(context.Context) (mcp.Config, error) { return mcp.Config{URL: web.URL}, nil }, nil)
	t.Cleanup(func() { kept.Close(context.WithoutCancel(t.Context())) })
	must(t, kept.Wait(t.Context()))
	return kept
}

func TestResumeAfterAnMCPServerWasDownAndChanged(t *testing.T) {
	r := newRig(t)
	state := resource(&api.MCPServer{}, api.KindMCPServer, "box")
	r.catalog[state.Ref()] = state
	var running *mcp.Server
	r.env.Servers = func(string) *mcp.Server { return running }
	r.script(call("box__old", "{}"), call("box__kept", "{}"), say("done"))
	req := r.request(api.AgentSpec{Tuning: api.Tuning{Tools: []string{"box__*"}}})
	same(t, "wait", verdict(r.fail(req, "not ready")))

	running = connect(t, "kept", "old")
	req.Observer.OnEvent = func(e agent.Event) {
		if e.Kind == agent.EventToolResult {
			running = nil
		}
	}
	same(t, "wait", verdict(r.fail(resumed(req), "not running")))

	running, req.Observer.OnEvent = connect(t, "kept", "new"), nil
	r.run(resumed(req))
	same(t, []string{"did old", "did kept"}, r.results())
	same(t, "box__kept box__new", offered(r.lastRequest()))
	running = nil
	_, err := agent.Replay(t.Context(), resumed(req))
	must(t, err)
}

func TestReplayFindsDivergence(t *testing.T) {
	r, req := errand(t)
	r.run(req)
	for want, change := range map[string]func(*agent.Request){
		`step 2: the system differs at line 1: was "S", now "T"`: func(q *agent.Request) { q.Definition.SystemPrompt = "T" },
		`step 4: the prompt differs at line 5: was "01234"`: func(q *agent.Request) {
			q.Inputs = []agent.Input{{ID: "h", Content: []byte("abcde56789")}}
		},
		"step 5: the request differs in the tokens allowed": func(q *agent.Request) { q.Definition.Reserve = 10 },
		"step 8: the journal ends":                          func(q *agent.Request) { q.History.Past = q.History.Past[:7] },
		"step 18: the run ends":                             func(q *agent.Request) { q.Definition.Hooks.PostSuccess = "" },
	} {
		changed := resumed(req)
		changed.Definition, changed.Model = stored(req.Definition), nil
		change(&changed)
		_, err := agent.Replay(t.Context(), changed)
		if _, ok := errors.AsType[*agent.Divergence](err); !ok {
			t.Fatalf("got %v, want %s", err, want)
		}
		contains(t, err.Error(), want)
	}
}

// Store format 3 holds runs whose first prompt begins with page 1, and whose journal lists the tools after it.
func TestARunOfTheFirstLayoutReplaysAndGoesOn(t *testing.T) {
	r := newRig(t)
	r.script(say("n2"), say("final"))
	req := r.request(api.AgentSpec{Turns: turns("Go."), Tuning: api.Tuning{Tools: []string{"send"}}})
	req.Definition.Layout, req.PageSize = 0, 5
	req.Inputs = []agent.Input{{ID: "h", Content: []byte("0123456789")}}
	send := llm.ToolCall{ID: "1", Name: "send", Arguments: []byte("{}")}
	req.History.Past = []agent.Step{
		{Kind: agent.StepPrompt, Text: "01234\n\nGo."},
		{Kind: agent.StepTools, Tools: []agent.ToolDefinition{{Name: "send"}}},
		{
			Kind: agent.StepReply, Request: &agent.Outline{},
			Reply: &llm.Reply{Message: llm.Message{Role: llm.Assistant, ToolCalls: []llm.ToolCall{send}}},
		},
		{Kind: agent.StepStart}, {Kind: agent.StepResult, Text: "sent"},
		{Kind: agent.StepReply, Request: &agent.Outline{}, Reply: &llm.Reply{Message: llm.Message{Content: "early"}}},
	}
	replayed, err := agent.Replay(t.Context(), req)
	must(t, err)
	same(t, []any{"early", "final", 0}, []any{replayed.Output, r.run(req).Output, len(r.calls())})
}

func TestTranscript(t *testing.T) {
	r, req := errand(t)
	r.run(req)
	steps := journalOf(req).steps
	steps = append(steps, agent.Step{
		Kind: agent.StepResult, At: time.Date(2026, 1, 2, 3, 4, 5, 0, time.Local), Name: "a\nb", Error: "\x1b[2Jx\r\u202ey\r\nz",
	})
	var b strings.Builder
	must(t, agent.Transcript(&b, steps))
	contains(t, b.String(), "user (turn 2)\n    Send <a>.\n", "tools: look, send\n", `    calls look {"q":"<a>"}`,
		"tool send approved",
		"(7000+1 tokens", "03:04:05 tool a\\nb failed (0s)\n    \\x1b[2Jx\\r\\u202ey\n    z\n")
}

func TestNothingIsDoneWithoutConfirmation(t *testing.T) {
	r := newRig(t)
	r.script(use("send", "a"), say("done"))
	req := r.request(api.AgentSpec{Tuning: desk})
	req.Definition.Hooks.PostError = "touch hooked"
	req.Guards.Confirm = func() error { return errPowerCut }
	_ = r.fail(req, "power cut")
	_, err := os.Stat(filepath.Join(r.dir, "hooked"))
	same(t, []any{0, true}, []any{len(r.calls()), os.IsNotExist(err)})

	req.Guards.Confirm = func() error { return nil }
	r.run(resumed(req))
	same(t, []string{"did send a"}, r.results())
}
