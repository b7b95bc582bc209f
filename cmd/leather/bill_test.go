package main

import (
	"slices"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
)

func TestADefaultCuringReadsWhatFitsInOneCall(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.model.Reply(func(modeltest.Request) modeltest.Response {
		return modeltest.Response{Content: "read", Usage: api.Usage{PromptTokens: 6400, CachedTokens: 1600, CompletionTokens: 1}}
	})
	w.declare("Curing read {agent: a, queue: inbox}")
	w.serve("-f", "ws")
	text := strings.Repeat("a line of the log\n", 1365) + "the end"
	w.ingest("read", text)
	w.answersOf("read", 1)

	requests := w.model.Requests()
	if len(requests) != 1 || !strings.Contains(requests[0].LastUser(), text) || len(requests[0].Tools) > 0 {
		t.Errorf("24 KB took %d calls, of which the first had %d bytes and the tools %v",
			len(requests), len(requests[0].Body), requests[0].Tools)
	}
	w.shows(`(?m)^a +1 +0 +6400 .* 25%$`, "top")
}

func TestTheAssistantHearsOfToolsWhenItCanUseThem(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.answersBack()
	w.run("run", "say hi")
	want := []string{"create_subagent", "fetch_page", "list_files", "read_file", "web_search"}
	if !slices.Equal(want, slices.Sorted(slices.Values(w.newestTools()))) {
		t.Errorf("the first request offers %v", w.newestTools())
	}
	if size := len(w.newestRequest().Body); size > 2200 {
		t.Errorf("the first request has %d bytes", size)
	}
	w.run("run", `call create_subagent {"question":"count"}`)
	w.wantSaid(string(w.newestRequest().Body), `"await_subagent"`, `"overflow_mode"`)
}

func TestAFixtureThatTurnsPagesStillPlays(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	next := `{"tool_calls":[{"name":"hide_next","arguments":{"hide_id":"h","current_page":1}}]}`
	w.write("ws/replies.jsonl", `{"content":"facts 1"}`+"\n"+next+"\n"+`{"content":"facts 2"}`+"\n"+`{"content":"the answer"}`+"\n")
	w.declare("Model played {provider: fixture, fixture: replies.jsonl}", "Agent reader {modelRef: played, systemPrompt: Read.}",
		"Curing read {agent: reader, queue: inbox}")
	w.serve("-f", "ws")
	w.ingest("read", strings.Repeat("a line of the log\n", 300))
	wantParts(t, w.answersOf("read", 1)[0], "the answer")
}
