package agent_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/base/secret"
	"leather/llm"
)

func TestOnePageTakesOneCallAndOneAppend(t *testing.T) {
	r := newRig(t)
	r.script(response{Content: "bug", Usage: api.Usage{PromptTokens: 40, CompletionTokens: 2}})
	req := r.request(api.AgentSpec{SystemPrompt: "Label it, {{agent_name}}."})
	req.Inputs = []agent.Input{{ID: "h1", Source: "cli", Content: []byte("{{now}}")}}
	result := r.run(req)
	same(t, []string{"system: Label it, clerk.", "user: [HIDE id=h1 source=cli page=1/1 bytes=7]\n" +
		"This is the only page; nothing is left unseen.\n{{now}}\n[END page 1/1]"}, lines(r.lastRequest()))
	same(t, "bug 42 1 1024 []", fmt.Sprint(result.Output, " ", result.Usage.Total(), journalOf(req).appends,
		r.lastRequest().MaxTokens, r.lastRequest().Tools))
}

func TestTurnsScopesAndVariables(t *testing.T) {
	r := newRig(t)
	first := use("look", "{{who}}")
	first.Content = "Looking."
	r.script(first, say("one"), use("look", "b"), say("two"), say("three"))
	req := r.request(api.AgentSpec{
		SystemPrompt: "At {{when}}.",
		Tuning:       api.Tuning{Tools: []string{"look"}, Parameters: map[string]string{"when": "{{now}}", "who": "nobody"}},
		Turns: []api.Turn{
			{Prompt: "Find {{who}}."},
			{Prompt: "Got {{.found}}.", Tools: []string{}},
			{Prompt: "Still {{found}} {{unknown}}.", Clear: true, Skills: []string{"desk"}},
		},
	})
	req.Vars = map[string]string{"who": "{{now}}"}
	req.Message = "Hi {{who}}"
	req.Started = time.Date(2026, 1, 2, 3, 4, 5, 0, time.Local)
	result := r.run(req)

	requests := r.model.Requests()
	same(t, []string{"look", "", "look send"}, []string{offered(requests[0]), offered(requests[2]), offered(requests[4])})
	same(t, []string{
		"system: At 2026-01-02 03:04:05.", "user: Find {{now}}.\n\nHi {{who}}", "assistant: Looking.", "tool: did look {{who}}",
		"assistant: one",
		"user: Got {{who}}.", "assistant: ", `tool: error: tool "look" is not available on this turn`,
	}, lines(requests[3]))
	same(t, []string{"system: At 2026-01-02 03:04:05.\n\nUse the desk.", "user: Still {{who}} {{unknown}}."}, lines(requests[4]))
	same(t, []string{"Looking.\none", "three"}, []string{result.Turns[0].Response, result.Output})
	same(t, []string{"look {{who}}"}, r.calls())
}

func TestRepeatsAreReplayedAndFailuresAreNot(t *testing.T) {
	r := newRig(t)
	r.onTool(func(w http.ResponseWriter, _ *http.Request) {
		if len(r.calls()) == 1 {
			w.WriteHeader(http.StatusBadRequest)
		}
		fmt.Fprint(w, "result ", len(r.calls()))
	})
	r.script(call("send", `{"q":"a","n":1}`), call("send", `{"q":"a","n":1}`), call("send", `{"n":1, "q":"a"}`),
		call("send", `{"q":`), say("done"))
	var log bytes.Buffer
	req := r.request(api.AgentSpec{Tuning: desk})
	r.runner.Log = slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	r.run(req)
	results := r.results()
	contains(t, results[0], "error: ", "400")
	same(t, []string{
		"result 2", "[replay: identical call completed earlier this run; result repeated below]\nresult 2",
	}, results[1:3])
	contains(t, results[3], "error: this call could not be read")
	same(t, 2, len(r.calls()))
	contains(t, log.String(), `INFO msg="executing tool" agent=clerk tool=send`,
		`ERROR msg="tool execution failed" agent=clerk tool=send error=`,
		`INFO msg="agent completed" agent=clerk tokens=`, `INFO msg="agent response content" agent=clerk content=done`,
		`DEBUG msg="calling LLM" agent=clerk model=small messages=2 round=0`)
}

func TestFailures(t *testing.T) {
	cut := response{Content: "Once upon", Finish: "length"}
	spend := use("look", "a")
	spend.Usage = api.Usage{PromptTokens: 50, CompletionTokens: 10}
	for name, c := range map[string]struct {
		spec          api.AgentSpec
		script        []response
		text, verdict string
		calls         int
	}{
		"empty":          {script: []response{say(" \n")}, text: "empty", verdict: "start again", calls: 2},
		"only reasoning": {script: []response{say("<think>hm</think>")}, text: "reasoning", verdict: "start again", calls: 2},
		"cut off":        {script: []response{cut}, text: "cut off", verdict: "start again", calls: 2},
		"out of rounds": {
			script: []response{use("look", "a"), use("look", "b"), use("look", "c")}, text: "after 5 tool rounds",
			verdict: "start again", calls: 5,
		},
		"every round the same": {script: []response{use("look", "a")}, text: "without progress", verdict: "give up", calls: 5},
		"going in circles": {spec: api.AgentSpec{Tuning: api.Tuning{Skills: desk.Skills, ToolRounds: 50}},
			script: []response{use("look", "a")}, text: "without progress", verdict: "give up", calls: 6},
		"over budget": {spec: api.AgentSpec{Budget: api.AgentBudget{TokensPerRun: 100}},
			script: []response{spend}, text: "spent 120 tokens", verdict: "give up", calls: 2},
		"wrong shape": {spec: api.AgentSpec{OutputSchema: json.RawMessage(`{"type":"array"}`)},
			script: []response{say("{}")}, text: "outputSchema", verdict: "start again", calls: 3},
		"refused partway": {
			script: []response{{Content: "First,", Finish: "refusal"}, {Content: "First,", Finish: "refusal"}},
			text:   `did not finish its reply (finish reason refusal): "First,"`, verdict: "start again", calls: 2,
		},
		"server error": {script: []response{{Status: 500, Content: "oops"}}, text: "oops", verdict: "resume", calls: 1},
		"outage":       {script: []response{{Status: 503, Content: "loading"}}, text: "loading", verdict: "wait", calls: 1},
		"never fits": {
			script: []response{{Status: 400, Content: "prompt is too long"}}, text: "even compacted", verdict: "start again",
			calls: 2,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.script(c.script...)
			c.spec.Hooks.PostError = "printf %s {{error}} >> reason"
			req := r.request(c.spec)
			err := r.fail(req, c.text)
			same(t, c.verdict, verdict(err))
			if !agent.Resumable(err) {
				same(t, err.Error(), r.fail(resumed(req), c.text).Error())
			}
			same(t, c.calls, len(r.model.Requests()))
			reason, _ := os.ReadFile(filepath.Join(r.dir, "reason"))
			if c.verdict == "wait" {
				same(t, "", string(reason))
				return
			}
			same(t, err.Error(), string(reason))
			_, replayed := agent.Replay(t.Context(), resumed(req))
			same(t, err.Error(), replayed.Error())
		})
	}
}

func TestCutOffReplyIsAskedForWithMoreRoom(t *testing.T) {
	r := newRig(t)
	half := use("send", "a")
	half.Finish = "length"
	r.script(half, say("whole"))
	same(t, "whole", r.run(r.request(api.AgentSpec{Tuning: desk})).Output)
	same(t, []int{2048, 0}, []int{r.lastRequest().MaxTokens, len(r.calls())})
}

func TestOutputSchemaIsRepaired(t *testing.T) {
	r := newRig(t)
	r.script(say(`{"label": 1}`), say("```json\n{\"label\": \"bug\"}\n```"))
	schema := json.RawMessage(`{"type":"object","properties":{"label":{"type":"string"}},"required":["label"]}`)
	same(t, `{"label": "bug"}`, r.run(r.request(api.AgentSpec{OutputSchema: schema, Tuning: desk})).Output)
	first, repair := r.model.Requests()[0], r.lastRequest()
	contains(t, first.LastUser(), `"required":["label"]`)
	contains(t, repair.LastUser(), "cannot be used", "label")
	same(t, []bool{false, true}, []bool{
		bytes.Contains(first.Body, []byte("response_format")), bytes.Contains(repair.Body, []byte("response_format")),
	})
}

func TestToolTimeoutFailsOneCall(t *testing.T) {
	r := newRig(t)
	r.onTool(func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() })
	r.script(use("look", "a"), say("done"))
	r.run(r.request(api.AgentSpec{Tuning: api.Tuning{Skills: desk.Skills, ToolTimeout: api.Duration(10 * time.Millisecond)}}))
	same(t, []string{"error: tool look timed out after 10ms"}, r.results())
}

// queued is a model that makes each call wait for a slot, and then takes a while.
type queued struct{ wait, work time.Duration }

func (queued) Capabilities(context.Context, string) llm.Capabilities { return llm.Capabilities{} }

func (q queued) Complete(ctx context.Context, _ llm.Request, waiting func() func()) (*llm.Reply, error) {
	resume := waiting()
	time.Sleep(q.wait)
	resume()
	select {
	case <-time.After(q.work):
		return &llm.Reply{Message: llm.Message{Content: "done"}}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func TestTimeoutCountsWorkAndNotWaiting(t *testing.T) {
	r := newRig(t)
	req := r.request(api.AgentSpec{Turns: turns("a", "b"), Tuning: api.Tuning{Timeout: api.Duration(time.Minute)}})
	req.Model = queued{wait: time.Hour, work: 25 * time.Second}
	synctest.Test(t, func(t *testing.T) {
		_, err := r.runner.Run(t.Context(), req)
		must(t, err)
		req.Timeout = 40 * time.Second
		_, err = r.runner.Run(t.Context(), req)
		same(t, "the run timed out after 40s: resume", fmt.Sprint(err, ": ", verdict(err)))
	})
}

func TestCache(t *testing.T) {
	r := newRig(t)
	r.script(say("first"), say("second"), say("third"))
	req := r.request(api.AgentSpec{SystemPrompt: "S", Turns: turns("P"), Tuning: api.Tuning{
		Cache: &api.Cache{Enabled: true, TTL: api.Duration(time.Hour)},
		Hooks: api.Hooks{PreRun: "printf a >> hooks", PostSuccess: "printf b >> hooks; exit 1"},
	}})
	r.runner.CacheDir = filepath.Join(r.dir, "cache")
	answer := func() string { result := r.run(req); return fmt.Sprint(result.Output, " ", result.Cached) }
	same(t, []string{"first false", "first true"}, []string{answer(), answer()})
	hooks, _ := os.ReadFile(filepath.Join(r.dir, "hooks"))
	same(t, "abab", string(hooks))

	files, err := filepath.Glob(filepath.Join(r.runner.CacheDir, "*.json"))
	must(t, err)
	must(t, os.WriteFile(files[0], []byte(`{"value":"old","expires_at":1}`), 0o600))
	stats, err := agent.CacheStats(r.runner.CacheDir)
	must(t, err)
	same(t, agent.CacheUsage{Dir: r.runner.CacheDir, Entries: 1, Expired: 1, SizeBytes: 30}, stats)
	same(t, "second false", answer())

	req.Inputs = []agent.Input{{ID: "h1", Content: []byte("text")}}
	same(t, "third false", answer())
	req.Inputs[0].ID = "h2"
	same(t, "third true", answer())
}

func TestTheCacheKeyCoversAllThatShapesAnAnswer(t *testing.T) {
	for _, key := range []string{"", "fixed"} {
		r := newRig(t)
		cached := func(change func(*api.Tuning), override func(*agent.Definition)) bool {
			spec := api.AgentSpec{SystemPrompt: "S", Tuning: api.Tuning{Cache: &api.Cache{Enabled: true, Key: key}}}
			change(&spec.Tuning)
			req := r.request(spec)
			override(req.Definition)
			r.runner.CacheDir = filepath.Join(r.dir, "cache")
			return r.run(req).Cached
		}
		asDeclared, asResolved := func(*api.Tuning) {}, func(*agent.Definition) {}
		same(t, []bool{false, true, false, false, false}, []bool{
			cached(asDeclared, asResolved),
			cached(asDeclared, asResolved),
			cached(func(t *api.Tuning) { t.Tools = []string{"look"} }, asResolved),
			cached(asDeclared, func(d *agent.Definition) { d.Temperature = new(0.1) }),
			cached(asDeclared, func(d *agent.Definition) { d.Turns = turns("A Lifecycle's prompt.") }),
		})
	}
}

func TestARepeatRunsAgainOnceTheWorldMayHaveChanged(t *testing.T) {
	for name, c := range map[string]struct {
		maxRepeats int
		between    response
		want       []string
	}{
		"after a call that may write":     {0, use("send", "fix"), []string{"look a", "send fix", "look a"}},
		"but not after one that reads":    {0, use("look", "b"), []string{"look a", "look b"}},
		"nor after one that was not made": {0, use("absent", "b"), []string{"look a"}},
		"nor past a limit that is set":    {1, use("send", "fix"), []string{"look a", "send fix"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			api.Lookup[*api.Skill](r.catalog, api.KindSkill, "desk").Spec.Tools[0].MaxRepeats = c.maxRepeats
			// The outage makes the repeat depend on what a resumed run knows of the calls before it.
			r.script(use("look", "a"), c.between, response{Status: 503}, use("look", "a"), say("done"))
			req := r.request(api.AgentSpec{Tuning: desk})
			_ = r.fail(req, "503")
			r.run(resumed(req))
			same(t, c.want, r.calls())
		})
	}
}

func TestSecretsAreInNothingThatIsKept(t *testing.T) {
	const key = "hunter2-key"
	r := newRig(t)
	r.script(use("look", key), say("it is "+key), response{Status: 500, Content: key})
	req := r.request(api.AgentSpec{
		SystemPrompt: key, Turns: turns("a", "b"),
		Tuning: api.Tuning{Skills: desk.Skills, Hooks: api.Hooks{PreRun: "echo {{k}}; false"}},
	})
	var kept bytes.Buffer
	req.Inputs, req.Vars = []agent.Input{{Content: []byte(key)}}, map[string]string{"k": key}
	r.runner.Secrets = new(secret.Resolver)
	r.runner.Secrets.Remember(key)
	r.runner.Log = slog.New(slog.NewTextHandler(&kept, nil))
	req.Observer.OnEvent = func(e agent.Event) { must(t, json.NewEncoder(&kept).Encode(e)) }
	result, err := r.runner.Run(t.Context(), req)
	must(t, json.NewEncoder(&kept).Encode([]any{result, err.Error(), journalOf(req).steps}))
	contains(t, kept.String(), "hook failed", "it is [REDACTED]", `"Kind":"extract"`, `"Kind":"cut"`, `"Kind":"context"`)
	if strings.Contains(kept.String(), key) {
		t.Errorf("the secret is in:\n%s", &kept)
	}
}

func TestCancellingLeavesNoFailure(t *testing.T) {
	r := newRig(t)
	shutdown := errors.New("shutting down")
	ctx, cancel := context.WithCancelCause(t.Context())
	r.onTool(func(_ http.ResponseWriter, req *http.Request) { cancel(shutdown); <-req.Context().Done() })
	r.script(use("send", "a"))
	req := r.request(api.AgentSpec{Tuning: api.Tuning{Skills: desk.Skills, Hooks: api.Hooks{PostError: "true"}}})
	if _, err := r.runner.Run(ctx, req); !errors.Is(err, shutdown) {
		t.Fatal(err)
	}
	same(t, "system prompt tools reply start", kinds(journalOf(req).steps))
}

func TestARunawayTemplateEndsTheRunBeforeAnyCall(t *testing.T) {
	const runaway = "{{range 2000000000}}{{end}}"
	r := newRig(t)
	for _, spec := range []api.AgentSpec{{SystemPrompt: runaway}, {SystemPrompt: "S", Turns: turns(runaway)}} {
		same(t, "give up", verdict(r.fail(r.request(spec), "more steps than the limit")))
	}
	req := r.request(api.AgentSpec{SystemPrompt: "{{topic}}", Tuning: api.Tuning{Parameters: map[string]string{"topic": runaway}}})
	same(t, "give up", verdict(r.fail(req, `parameter "topic": the template takes more steps than the limit`)))
	same(t, 0, len(r.model.Requests()))
}

func TestACallInTheWrapUpIsNotTheAnswer(t *testing.T) {
	r := newRig(t)
	r.script(use("look", "a"), say("Let me check.\n<function=look><parameter=q>b</parameter></function>"), say("done"))
	req := r.request(api.AgentSpec{Tuning: desk})
	req.Definition.ToolRounds, req.Definition.WrapUp = 1, true
	same(t, "done", r.run(req).Output)
	same(t, []string{"look a"}, r.calls())
}
