package agent_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
)

func TestCompactionKeepsThePromptAndWholeExchanges(t *testing.T) {
	long := strings.Repeat("x", 4000)
	r := newRig(t)
	full := use("look", "b")
	full.Usage.PromptTokens = 4000
	r.modelSpec().SummarizeThreshold = 0.4
	r.script(say(long), use("look", "a"), full, say("so far"), say("done"))
	r.run(r.request(api.AgentSpec{SystemPrompt: "S", Tuning: desk, Turns: turns("One.", "Two.")}))
	contains(t, r.model.Requests()[3].LastUser(), "One.", long, "did look a")
	contains(t, r.model.Requests()[3].System(), "Use the desk.", "Two.")
	same(t, []string{
		"system: S\n\nUse the desk.", "user: Summarise our conversation so far.", "assistant: so far",
		"user: Two.", "assistant: ", "tool: did look b",
	}, lines(r.lastRequest()))
}

func TestNothingIsDroppedWithoutASummary(t *testing.T) {
	for name, c := range map[string]struct {
		summary       response
		text, verdict string
	}{
		"that failed":     {response{Status: 400, Content: "no"}, "status 400", "resume"},
		"that is blank":   {say(""), "gave no summary", "start again"},
		"that is cut off": {response{Content: "First, the", Finish: "length"}, "gave no summary", "start again"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.script(say(strings.Repeat("x", 28_000)), c.summary)
			same(t, c.verdict, verdict(r.fail(r.request(api.AgentSpec{Turns: turns("One.", "Two.")}), c.text)))
		})
	}
}

func TestALongConversationIsSummarisedWhole(t *testing.T) {
	r := newRig(t)
	model := newReader(8192, 4)
	r.model.Reply(func(req modeltest.Request) response {
		if req.LastUser() == "One." {
			return say(string(ledger(1000)))
		}
		return model.answer(req)
	})
	r.run(r.request(api.AgentSpec{Turns: turns("One.", "Two.")}))
	same(t, []int{1000, 0}, []int{len(model.seen), model.refused})
}

func TestOverflowCompactsAndRetries(t *testing.T) {
	r := newRig(t)
	r.script(say("one"), response{Status: 400, Content: "prompt is too long"}, say("so far"), say("two"))
	same(t, "two", r.run(r.request(api.AgentSpec{Turns: turns("One.", "Two.")})).Output)
	same(t, []string{"user: Summarise our conversation so far.", "assistant: so far", "user: Two."}, lines(r.lastRequest()))
}

func TestARefusedResultIsPagedAndNotCut(t *testing.T) {
	r := newRig(t)
	model := newReader(4096, 4)
	r.model.Reply(model.answer)
	r.onTool(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(ledger(200)) })
	r.run(r.request(api.AgentSpec{Tuning: desk}))
	same(t, []int{200, 1}, []int{len(model.seen), model.refused})
}

func TestARefusedRequestIsNotSentAgain(t *testing.T) {
	r := newRig(t)
	r.script(response{Status: 400, Content: "prompt is too long"})
	_ = r.fail(r.request(api.AgentSpec{SystemPrompt: strings.Repeat("word ", 9000)}), "does not fit")
	sent := map[string]bool{}
	for _, req := range r.model.Requests() {
		same(t, false, sent[string(req.Body)])
		sent[string(req.Body)] = true
	}
}

func TestAReserveNeverMakesARequestLargerThanTheWindow(t *testing.T) {
	for _, promptBytes := range []int{10, 20_000, 30_000} {
		t.Run(fmt.Sprint(promptBytes), func(t *testing.T) {
			r := newRig(t)
			r.run(r.request(api.AgentSpec{SystemPrompt: strings.Repeat("x", promptBytes), Tuning: api.Tuning{Model: "qwen3"}}))
			if total := promptBytes/4 + r.model.Requests()[0].MaxTokens; total > 8192 {
				t.Errorf("the request may take %d tokens", total)
			}
		})
	}
}
