package agent_test

import (
	"encoding/json"
	"testing"

	"leather/api"
	"leather/internal/agent"
)

func TestARetryRepeatsNoSideEffect(t *testing.T) {
	for name, bad := range map[string]response{
		"an empty answer": say(" "), "one that is cut off": {Content: "[1,", Finish: "length"}, "one of the wrong shape": say("{}"),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.script(use("send", "a"), bad)
			req := r.request(api.AgentSpec{Tuning: desk, OutputSchema: json.RawMessage(`{"type":"array"}`)})
			for range 2 {
				before := len(r.model.Requests())
				err := r.fail(resumed(req), "")
				same(t, "resume", verdict(err))
				same(t, true, len(r.model.Requests()) > before)
				_, replayed := agent.Replay(t.Context(), resumed(req))
				same(t, err.Error(), replayed.Error())
			}
			r.script(say("[]"))
			same(t, "[]", r.run(resumed(req)).Output)
			sent := lines(r.lastRequest())
			same(t, "tool: did send a", sent[len(sent)-1])
			same(t, []string{"send a"}, r.calls())
			_, err := agent.Replay(t.Context(), resumed(req))
			must(t, err)
		})
	}
}

func TestARunThatCouldOnlyRepeatItsSideEffectsGivesUp(t *testing.T) {
	t.Run("out of rounds", func(t *testing.T) {
		r := newRig(t)
		r.script(use("send", "a"), use("look", "b"))
		req := r.request(api.AgentSpec{Tuning: api.Tuning{Skills: desk.Skills, ToolRounds: 2}})
		same(t, "give up", verdict(r.fail(req, "after 2 tool rounds")))
	})
	t.Run("with a journal that it cannot follow", func(t *testing.T) {
		r := newRig(t)
		r.script(use("send", "a"), response{Status: 503})
		req := r.request(api.AgentSpec{Tuning: desk})
		_ = r.fail(req, "503")
		req = resumed(req)
		req.History.Past[0].Kind = "unknown"
		same(t, "give up", verdict(r.fail(req, "would repeat its tool calls")))
	})
}

func TestDiscardedRepliesCountAgainstTheBudget(t *testing.T) {
	r := newRig(t)
	r.script(use("send", "a"), response{Content: " ", Usage: api.Usage{PromptTokens: 4000, CompletionTokens: 1}})
	req := r.request(api.AgentSpec{Tuning: desk, Budget: api.AgentBudget{TokensPerRun: 10000}})
	_ = r.fail(req, "empty")
	same(t, "give up", verdict(r.fail(resumed(req), "tokensPerRun")))
}
