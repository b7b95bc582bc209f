package agent_test

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/dev/modeltest"
	"leather/llm"
)

var (
	lineMark   = regexp.MustCompile(`line-\d{6} +is in order\n`)
	pageHeader = regexp.MustCompile(`\[HIDE id=(\S+) [^\]]*page=(\d+)/(\d+)`)
)

// ledger returns lines of 100 bytes.
func ledger(lines int) []byte { return ledgerFrom(0, lines) }

func ledgerFrom(first, lines int) (text []byte) {
	for i := range lines {
		text = fmt.Appendf(text, "line-%06d %87s\n", first+i, "is in order")
	}
	return text
}

// reader is a model with a hard window, which looks once and turns the page whenever it can.
type reader struct {
	window, bytesPerToken int
	// refusal is how it words an overflow, and note is what it says to a page.
	refusal string
	note    response

	seen                   map[string]bool
	calls, refused, tokens int
	looked                 bool
	hide, page, pages      string
}

func newReader(window, bytesPerToken int) *reader {
	return &reader{
		window: window, bytesPerToken: bytesPerToken, seen: map[string]bool{},
		refusal: fmt.Sprintf("This model's maximum context length is %d tokens.", window),
		note:    say(strings.Repeat("All is in order. ", 12)),
	}
}

func (m *reader) answer(req modeltest.Request) response {
	usage := api.Usage{PromptTokens: int64(len(req.Body) / m.bytesPerToken), CompletionTokens: 50}
	if int(usage.PromptTokens)+req.MaxTokens > m.window {
		m.refused++
		return response{Status: 400, Content: m.refusal}
	}
	m.calls, m.tokens = m.calls+1, m.tokens+int(usage.PromptTokens)
	last := req.Last().Content
	for _, line := range lineMark.FindAllString(last, -1) {
		m.seen[line] = true
	}
	if header := pageHeader.FindStringSubmatch(last); header != nil && !strings.HasPrefix(req.System(), "You condense") {
		m.hide, m.page, m.pages = header[1], header[2], header[3]
	}
	reply := say("final")
	switch tools := offered(req); {
	case strings.HasSuffix(last, "Your notes on this page:"):
		reply = m.note
	case strings.Contains(tools, "hide_next") && m.page != m.pages:
		reply = call("hide_next", fmt.Sprintf(`{"hide_id":%q,"current_page":%s}`, m.hide, m.page))
	case strings.Contains(tools, "look") && !m.looked:
		reply, m.looked = use("look", "ledger"), true
	}
	reply.Usage = usage
	return reply
}

// described is a model whose server tells of itself.
type described struct {
	agent.Model
	told llm.Capabilities
}

func (d described) Capabilities(context.Context, string) llm.Capabilities { return d.told }

func fixedWindow(tokens int) llm.Capabilities {
	return llm.Capabilities{Window: tokens, MaxWindow: tokens}
}

func TestEveryLineIsSeenInFewCalls(t *testing.T) {
	unworded := newReader(8192, 2)
	unworded.refusal = "prompt is too long"
	longWinded := newReader(8192, 4)
	longWinded.note = response{Content: strings.Repeat("and ", 1024), Finish: "length"}
	for name, c := range map[string]struct {
		spec api.AgentSpec
		// lines has the length of each input.
		lines          []int
		pageSize       int
		told           llm.Capabilities
		model          *reader
		calls, refused int
	}{
		"6 KB":                          {lines: []int{60}, calls: 1},
		"24 KB":                         {lines: []int{245}, calls: 1},
		"24 KB after a turn":            {spec: api.AgentSpec{Turns: turns("Check it.")}, lines: []int{245}, calls: 1},
		"24 KB in a fan-in":             {lines: []int{80, 80, 80}, calls: 1},
		"100 KB":                        {lines: []int{1024}, calls: 5},
		"100 KB after a turn":           {spec: api.AgentSpec{Turns: turns("Check it.")}, lines: []int{1024}, calls: 5},
		"100 KB in a fan-in":            {lines: []int{3, 1000, 20}, calls: 5},
		"many short inputs":             {lines: slices.Repeat([]int{4}, 200), calls: 6},
		"100 KB in a window that large": {lines: []int{1024}, told: fixedWindow(32768), model: newReader(32768, 4), calls: 1},
		"a budget above the window": {
			spec: api.AgentSpec{Tuning: api.Tuning{MaxTokens: 32768}}, lines: []int{1024}, told: fixedWindow(8192), calls: 5,
		},
		"5 MB":                            {lines: []int{50_000}, calls: 205},
		"pages of the size set":           {lines: []int{400}, pageSize: 4000, calls: 10},
		"pages that were set too large":   {lines: []int{1024}, pageSize: 200_000, calls: 5},
		"text that is dense in tokens":    {lines: []int{1024}, model: newReader(8192, 2), calls: 10, refused: 2},
		"and a refusal with no numbers":   {lines: []int{1024}, told: fixedWindow(8192), model: unworded, calls: 10, refused: 2},
		"a window that is not as told":    {lines: []int{1024}, model: newReader(4096, 4), calls: 11, refused: 1},
		"and an input that seemed to fit": {lines: []int{200}, model: newReader(4096, 4), calls: 2, refused: 1},
		"a reserve that is all of it":     {spec: api.AgentSpec{Tuning: api.Tuning{Model: "qwen3"}}, lines: []int{1024}, calls: 8},
		"a model that never stops":        {lines: []int{1024}, model: longWinded, calls: 8},
		"an agent that turns the pages":   {spec: api.AgentSpec{Turns: turns("Read on with hide_next.")}, lines: []int{400}, calls: 4},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			if c.model == nil {
				c.model = newReader(8192, 4)
			}
			r.model.Reply(c.model.answer)
			req := r.request(c.spec)
			req.Model, req.PageSize, req.FanIn = described{req.Model, c.told}, c.pageSize, len(c.lines) > 1
			total := 0
			for _, lines := range c.lines {
				req.Inputs = append(req.Inputs, agent.Input{Source: "cli", Content: ledgerFrom(total, lines)})
				total += lines
			}
			same(t, "final", r.run(req).Output)
			same(t, total, len(c.model.seen))
			if c.model.calls > c.calls || c.model.refused > c.refused {
				t.Errorf("%d calls and %d refusals, want at most %d and %d", c.model.calls, c.model.refused, c.calls, c.refused)
			}
			_, err := agent.Replay(t.Context(), resumed(req))
			must(t, err)
		})
	}
}

func TestALongInputCostsLittleMoreThanItsText(t *testing.T) {
	r := newRig(t)
	model := newReader(8192, 4)
	r.model.Reply(model.answer)
	req := r.request(api.AgentSpec{SystemPrompt: "Audit the ledger."})
	req.Inputs = []agent.Input{{Content: ledger(1024)}}
	r.run(req)
	if text := 1024 * 100 / 4; model.tokens > text*11/10 {
		t.Errorf("%d prompt tokens for a text of %d", model.tokens, text)
	}
}

func TestAToolResultIsReadPageByPage(t *testing.T) {
	r := newRig(t)
	model := newReader(8192, 4)
	r.model.Reply(model.answer)
	r.onTool(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(ledger(1000)) })
	r.run(r.request(api.AgentSpec{Tuning: desk}))
	same(t, []int{1000, 0}, []int{len(model.seen), model.refused})
}

func TestNotesKnowTheTaskAndTheAnswerHasTheTools(t *testing.T) {
	r := newRig(t)
	r.script(say("n1"), say("n2"), use("look", "a"), say("final"))
	req := r.request(api.AgentSpec{SystemPrompt: "S", Turns: turns("Count them."), Tuning: api.Tuning{Tools: []string{"look"}}})
	req.Inputs, req.PageSize = []agent.Input{{ID: "h", Content: []byte("AAAABBBBCC")}}, 4
	same(t, "final", r.run(req).Output)
	var tools []string
	for _, q := range r.model.Requests() {
		tools = append(tools, offered(q))
		same(t, "S", q.System())
		contains(t, q.LastUser(), "Count them.")
	}
	const all = "look hide_next hide_jump hide_search"
	same(t, []string{"", "", all, all}, tools)
	contains(t, r.model.Requests()[1].LastUser(), "page=2/3", "BBBB")
	contains(t, r.lastRequest().LastUser(), "page 1:\nn1", "page 2:\nn2", "CC\n[END page 3/3]")
}

func TestNotesAreNotTakenTwice(t *testing.T) {
	r := newRig(t)
	r.script(say("n1"), say("n2"), response{Status: 503}, say("n3"), say("final"))
	req := r.request(api.AgentSpec{})
	req.Inputs, req.PageSize = []agent.Input{{Content: []byte("AAAABBBBCCCCDD")}}, 4
	same(t, "wait", verdict(r.fail(req, "503")))
	same(t, "final", r.run(resumed(req)).Output)
	same(t, 5, len(r.model.Requests()))
	contains(t, r.lastRequest().LastUser(), "n1", "n2", "n3", "DD")
}

func TestNotesThatNeedMoreRoomGetSmallerPages(t *testing.T) {
	r := newRig(t)
	r.model.Reply(func(req modeltest.Request) response {
		if strings.HasSuffix(req.LastUser(), "page:") && len(req.LastUser()) > 15_000 {
			return response{Content: "half of the no", Finish: "length"}
		}
		return say("whole")
	})
	req := r.request(api.AgentSpec{})
	req.Inputs = []agent.Input{{Content: ledger(1000)}}
	r.run(req)
	same(t, false, strings.Contains(r.lastRequest().LastUser(), "half of the no"))
}

func TestAPageWithoutNotesFailsTheRun(t *testing.T) {
	for name, reply := range map[string]response{
		"only thinking": {Content: "<think>on and on", Finish: "length"},
		"blank":         say(" "),
		"filtered":      {Content: "The first", Finish: "content_filter"},
		"a tool call":   {Content: "Let me look.", ToolCalls: []modeltest.ToolCall{{Name: "look", Arguments: "{}"}}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.script(reply)
			req := r.request(api.AgentSpec{})
			req.Inputs = []agent.Input{{ID: "h", Content: ledger(1000)}}
			_ = r.fail(req, "wrote no notes on page 1 of h")
			same(t, 2, len(r.model.Requests()))
		})
	}
}

func TestPromptsThatFillTheWindowFailAtOnce(t *testing.T) {
	r := newRig(t)
	r.model.Reply(newReader(8192, 4).answer)
	req := r.request(api.AgentSpec{SystemPrompt: strings.Repeat("word ", 9000)})
	req.Inputs = []agent.Input{{Content: ledger(100)}}
	_ = r.fail(req, "the agent's own prompts take about 11")
	same(t, 1, len(r.model.Requests()))
}

func TestAToolResultThatIsLeftUnreadGetsNotes(t *testing.T) {
	for name, second := range map[string]response{
		"after an answer":           say("early"),
		"after a search that fails": call("hide_search", `{"hide_id":"result_1","query":"absent"}`),
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			model := newReader(8192, 4)
			r.model.Reply(func(req modeltest.Request) response {
				reply := model.answer(req)
				if len(r.model.Requests()) == 2 {
					return second
				}
				if len(reply.ToolCalls) > 0 && reply.ToolCalls[0].Name == "hide_next" {
					return say("done")
				}
				return reply
			})
			r.onTool(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(ledger(1000)) })
			req := r.request(api.AgentSpec{Tuning: desk, Turns: turns("One.", "Two.")})
			r.run(req)
			same(t, []int{1000, 0}, []int{len(model.seen), model.refused})
			same(t, "Two.", r.lastRequest().LastUser())
			_, err := agent.Replay(t.Context(), resumed(req))
			must(t, err)
		})
	}
}

func TestWhatEveryItemSharesComesFirst(t *testing.T) {
	r := newRig(t)
	r.script(say(`{"label":"bug"}`))
	req := r.request(api.AgentSpec{
		Turns: turns("Label it."), OutputSchema: []byte(`{"properties":{"label":{"enum":["bug","idea"]}}}`),
	})
	req.Inputs = []agent.Input{{ID: "h", Content: []byte("It crashes.")}}
	r.run(req)
	shared, item, _ := strings.Cut(r.lastRequest().LastUser(), "[HIDE id=h")
	contains(t, shared, "Label it.", `["bug","idea"]`)
	contains(t, item, "It crashes.")
	contains(t, string(r.lastRequest().Body), `"response_format"`)
}

func TestAnAgentThatTurnsPagesGetsNotesOnThoseItLeft(t *testing.T) {
	r := newRig(t)
	r.script(call("hide_next", `{"hide_id":"h","current_page":1}`), say("early"), say("n3"), say("final"))
	req := r.request(api.AgentSpec{Turns: turns("Read on with hide_next.")})
	req.Inputs, req.PageSize = []agent.Input{{ID: "h", Content: []byte("AAAABBBBCC")}}, 4
	same(t, "final", r.run(req).Output)
	contains(t, r.model.Requests()[2].LastUser(), "CC\n[END page 3/3]")
	contains(t, r.lastRequest().LastUser(), "page 3:\nn3")
}

func TestAFixtureThatTurnsPagesKeepsItsOrder(t *testing.T) {
	next := call("hide_next", `{"hide_id":"h","current_page":1}`)
	for name, c := range map[string]struct {
		turns   []api.Turn
		replies []response
	}{
		"with calls":       {nil, []response{say("n1"), next, say("n2"), next, say("n3")}},
		"without them":     {nil, []response{say("n1"), say("no"), say("n2"), say("no"), say("n3")}},
		"that read page 1": {turns("Check it."), nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.script(append(c.replies, say("final"), say("too many"))...)
			req := r.request(api.AgentSpec{Turns: c.turns})
			req.Model = described{req.Model, llm.Capabilities{TurnsPages: true}}
			req.Inputs = []agent.Input{{ID: "h", Content: []byte(strings.Repeat(strings.Repeat("x", 2499)+"\n", 4))}}
			same(t, "final", r.run(req).Output)
		})
	}
}

func TestAnAgentThatSearchesChoosesItsPages(t *testing.T) {
	r := newRig(t)
	r.script(call("hide_search", `{"hide_id":"b","query":"NEEDLE"}`), call("hide_jump", `{"hide_id":"a","page":9}`),
		call("hide_next", `{"hide_id":"c"}`), call("hide_next", `{"hide_id":"a"}`), say("done"), say("too many"))
	req := r.request(api.AgentSpec{Turns: turns("Use hide_search.")})
	req.FanIn, req.PageSize = true, 8
	req.Inputs = []agent.Input{
		{ID: "a", From: "left", Content: []byte("0123456789")},
		{ID: "b", From: "right", Content: []byte("01234567 needle and more")},
	}
	same(t, "done", r.run(req).Output)
	contains(t, r.lastRequest().LastUser(),
		"Use hide_search.\n\n--- ANALYSIS 1 (from: left) ---\n[HIDE id=a ",
		"[END page 1/2]\n\n--- ANALYSIS 2 (from: right) ---\n[HIDE id=b ")
	contains(t, strings.Join(r.results(), "|"),
		" needle \n[END page 2/3]|error: page 9 is out of range", `|error: there is no hide "c"; those with more pages are: a, b`)
}

func TestAModelWithoutTools(t *testing.T) {
	start := func(t *testing.T, spec api.AgentSpec) (*rig, agent.Request) {
		r := newRig(t)
		req := r.request(spec)
		req.Model = described{req.Model, llm.Capabilities{Tools: new(false)}}
		req.Inputs = []agent.Input{{Content: ledger(60)}}
		return r, req
	}
	for name, spec := range map[string]api.AgentSpec{
		"runs an agent that has none":       {Turns: []api.Turn{{Prompt: "Use hide_next.", Tools: []string{}}}},
		"runs one whose tools are optional": {Tuning: api.Tuning{Tools: []string{"look"}, OptionalTools: true}},
	} {
		t.Run(name, func(t *testing.T) {
			r, req := start(t, spec)
			r.run(req)
			same(t, "", offered(r.lastRequest()))
		})
	}
	t.Run("runs one whose skill is only text", func(t *testing.T) {
		r := newRig(t)
		style := resource(&api.Skill{Spec: api.SkillSpec{SystemPromptAppend: "Be brief."}}, api.KindSkill, "style")
		r.catalog[style.Ref()] = style
		req := r.request(api.AgentSpec{Turns: []api.Turn{{Prompt: "Write.", Skills: []string{"style"}}}})
		req.Model = described{req.Model, llm.Capabilities{Tools: new(false)}}
		r.run(req)
		contains(t, r.lastRequest().System(), "Be brief.")
	})
	t.Run("may show that only by a refusal", func(t *testing.T) {
		r := newRig(t)
		r.script(response{Status: 400, Content: "small does not support tools"}, say("done"))
		req := r.request(api.AgentSpec{Tuning: api.Tuning{Tools: []string{"look"}, OptionalTools: true}})
		same(t, "done", r.run(req).Output)
		same(t, "", offered(r.lastRequest()))
		_, err := agent.Replay(t.Context(), resumed(req))
		must(t, err)
	})
	t.Run("keeps one that needs them waiting", func(t *testing.T) {
		r, req := start(t, api.AgentSpec{Tuning: desk})
		same(t, "wait", verdict(r.fail(req, `agent "clerk" needs tools`)))
		same(t, 0, len(r.model.Requests()))
	})
}

func TestAPromptThatTheServerCutIsPagedAgain(t *testing.T) {
	for name, c := range map[string]struct {
		kept  int
		input string
		told  llm.Capabilities
	}{
		"to less than its words":    {kept: 2500, input: strings.Repeat("word ", 4000)},
		"by a third":                {kept: 4096, input: string(ledger(240))},
		"below the window it named": {kept: 2048, input: strings.Repeat("word ", 4000), told: fixedWindow(8192)},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.model.Reply(func(req modeltest.Request) response {
				if tokens := len(req.Body) / 4; tokens <= c.kept {
					return response{Content: "whole", Usage: api.Usage{PromptTokens: int64(tokens)}}
				}
				return response{Content: "cut", Usage: api.Usage{PromptTokens: int64(c.kept)}}
			})
			req := r.request(api.AgentSpec{})
			req.Model, req.Inputs = described{req.Model, c.told}, []agent.Input{{Content: []byte(c.input)}}
			same(t, "whole", r.run(req).Output)
			same(t, false, strings.Contains(r.lastRequest().LastUser(), "\ncut"))
		})
	}
}

func TestPaddedTextIsNotTakenForCut(t *testing.T) {
	r := newRig(t)
	r.script(response{Content: "whole", Usage: api.Usage{PromptTokens: 2000}})
	req := r.request(api.AgentSpec{})
	req.Inputs = []agent.Input{{Content: ledger(200)}}
	r.run(req)
	same(t, 1, len(r.model.Requests()))
}
