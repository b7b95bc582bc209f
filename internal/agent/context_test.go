package agent_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/modeltest"
)

var (
	lineMark   = regexp.MustCompile(`line-\d{6}`)
	pageHeader = regexp.MustCompile(`\[HIDE id=(\S+) [^\]]*page=(\d+)/(\d+)`)
)

func ledger(lines int) []byte {
	var text []byte
	for i := range lines {
		text = fmt.Appendf(text, "line-%06d %87s\n", i, "is in order")
	}
	return text
}

// reader is a model with a hard window, which turns the page whenever it can.
type reader struct {
	window, bytesPerToken int
	seen                  map[string]bool
	refused               int
	hide, page, pages     string
}

func (m *reader) answer(req modeltest.Request) response {
	usage := api.Usage{PromptTokens: int64(len(req.Body) / m.bytesPerToken), CompletionTokens: 50}
	if int(usage.PromptTokens)+req.MaxTokens > m.window {
		m.refused++
		return response{Status: 400, Content: fmt.Sprintf("This model's maximum context length is %d tokens.", m.window)}
	}
	last := req.Last().Content
	if header := pageHeader.FindStringSubmatch(last); header != nil && !strings.HasPrefix(req.System(), "You condense") {
		m.hide, m.page, m.pages = header[1], header[2], header[3]
		for _, line := range lineMark.FindAllString(last, -1) {
			m.seen[line] = true
		}
	}
	reply := say("Notes up to page " + m.page + strings.Repeat(": all is in order", 12))
	switch tools := offered(req); {
	case strings.Contains(tools, "hide_next") && m.page != m.pages:
		reply = call("hide_next", fmt.Sprintf(`{"hide_id":%q,"current_page":%q}`, m.hide, m.page))
	case strings.Contains(tools, "look") && m.page == "":
		reply = use("look", "ledger")
	}
	reply.Usage = usage
	return reply
}

func TestEveryLineIsSeenInASmallWindow(t *testing.T) {
	for name, c := range map[string]struct {
		spec            api.AgentSpec
		lines, pageSize int
		model           reader
		refused         int
	}{
		"5 MB by reflection":              {lines: 50_000, pageSize: 4000, model: reader{window: 8192, bytesPerToken: 4}},
		"in a turn":                       {spec: api.AgentSpec{Turns: turns("Check it.")}, lines: 1000, pageSize: 4000, model: reader{window: 8192, bytesPerToken: 4}},
		"when text is dense in tokens":    {lines: 3000, pageSize: 4000, model: reader{window: 8192, bytesPerToken: 2}},
		"when the window is not as told":  {lines: 3000, pageSize: 4000, model: reader{window: 4096, bytesPerToken: 4}, refused: 1},
		"when the reserve is all of it":   {spec: api.AgentSpec{Tuning: api.Tuning{Model: "qwen3"}}, lines: 3000, pageSize: 4000, model: reader{window: 8192, bytesPerToken: 4}, refused: 1},
		"when pages were set too large":   {lines: 1000, pageSize: 100_000, model: reader{window: 8192, bytesPerToken: 4}},
		"when it is the result of a tool": {spec: api.AgentSpec{Tuning: desk}, lines: 1000, model: reader{window: 8192, bytesPerToken: 4}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			c.model.seen = map[string]bool{}
			r.model.Reply(c.model.answer)
			req := r.request(c.spec)
			if req.PageSize = c.pageSize; c.pageSize > 0 {
				req.Inputs = []agent.Input{{ID: "h", Source: "cli", Content: ledger(c.lines)}}
			}
			r.onTool(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(ledger(c.lines)) })
			r.run(req)
			same(t, []any{c.refused, c.model.pages}, []any{c.model.refused, c.model.page})
			// Unless pages end with lines, a boundary can fall inside a mark.
			if missed := c.lines - len(c.model.seen); missed > 0 && (c.pageSize == 4000 || missed > c.lines/100) {
				t.Errorf("%d lines were not seen", missed)
			}
			_, err := agent.Replay(t.Context(), resumed(req))
			must(t, err)
		})
	}
}

func TestReflection(t *testing.T) {
	next := call("hide_next", `{"hide_id":"wrong","current_page":"1"}`)
	for name, script := range map[string][]response{
		"takes two calls a page":       {say("n1"), next, say("n2"), next, say("n3"), say("final")},
		"hands over a page not asked":  {say("n1"), say("made up"), say("n2"), next, say("n3"), say("final")},
		"goes back for a skipped page": {say("n1"), call("hide_jump", `{"page":"3"}`), say("n3"), next, say("n2"), say("final")},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.script(script...)
			req := r.request(api.AgentSpec{SystemPrompt: "S", Tuning: api.Tuning{Tools: []string{"look"}}})
			req.Inputs, req.PageSize = []agent.Input{{ID: "h", Content: []byte("AAAABBBBCC")}}, 4
			same(t, "final", r.run(req).Output)
			var tools, pages []string
			for _, q := range r.model.Requests() {
				tools = append(tools, offered(q))
				pages = append(pages, regexp.MustCompile("AAAA|BBBB|CC").FindAllString(string(q.Body), -1)...)
			}
			const all = "look hide_next hide_jump hide_search"
			same(t, []string{"", all, "", all, "", ""}, tools)
			slices.Sort(pages)
			same(t, []string{"AAAA", "BBBB", "CC"}, pages)
			same(t, 8, len(r.lastRequest().Messages))
			contains(t, string(r.lastRequest().Body), `"n1"`, `"n2"`, `"n3"`)
		})
	}
}

func TestFanInReachesLaterPages(t *testing.T) {
	r := newRig(t)
	r.script(call("hide_search", `{"hide_id":"b","query":"NEEDLE"}`), call("hide_jump", `{"hide_id":"a","page":9}`),
		call("hide_next", `{"hide_id":"c"}`), say("done"))
	req := r.request(api.AgentSpec{Turns: turns("Join them.")})
	req.FanIn, req.PageSize = true, 8
	req.Inputs = []agent.Input{{ID: "a", From: "left", Content: []byte("0123456789")}, {ID: "b", From: "right", Content: []byte("01234567 needle")}}
	r.run(req)
	contains(t, r.lastRequest().LastUser(), "--- ANALYSIS 1 (from: left) ---\n[HIDE id=a ", "[END page 1/2]\n\n--- ANALYSIS 2 (from: right) ---\n[HIDE id=b ", "]\n\nJoin them.")
	contains(t, strings.Join(r.results(), "|"), " needle\n[END page 2/2]|error: page 9 is out of range", `|error: there is no hide "c"; those with more pages are: a, b`)
}

func TestCompactionKeepsThePromptAndWholeExchanges(t *testing.T) {
	long := strings.Repeat("x", 4000)
	truncated := []string{"user: Two.", "assistant: ", "tool: did look a"}
	for name, c := range map[string]struct {
		summary response
		want    []string
	}{
		"by a summary":         {say("so far"), []string{"user: Summarise our conversation so far.", "assistant: so far", "user: Two."}},
		"or else by dropping":  {response{Status: 500}, truncated},
		"as after a blank one": {say(""), truncated},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			full := use("look", "b")
			full.Usage.PromptTokens = 7000
			r.script(say(long), use("look", "a"), full, c.summary, say("done"))
			r.run(r.request(api.AgentSpec{SystemPrompt: "S", Turns: []api.Turn{{Prompt: "One."}, {Prompt: "Two.", Skills: desk.Skills}}}))
			contains(t, r.model.Requests()[3].LastUser(), "One.", long, "did look a")
			same(t, slices.Concat([]string{"system: S\n\nUse the desk."}, c.want, []string{"assistant: ", "tool: did look b"}), lines(r.lastRequest()))
		})
	}
}

func TestOverflowCompactsAndRetries(t *testing.T) {
	r := newRig(t)
	r.script(say("one"), response{Status: 400, Content: "prompt is too long"}, say("so far"), say("two"))
	same(t, "two", r.run(r.request(api.AgentSpec{Turns: turns("One.", "Two.")})).Output)
	same(t, []string{"user: Summarise our conversation so far.", "assistant: so far", "user: Two."}, lines(r.lastRequest()))
}
