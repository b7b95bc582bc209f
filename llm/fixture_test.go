package llm

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"leather/api"
	"leather/internal/dev/modeltest"
)

var replaying = api.ModelSpec{Provider: api.ProviderFixture, Fixture: "f.jsonl"}

func withFixture(t *testing.T, text string) Options {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, replaying.Fixture), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Options{BaseDir: dir}
}

func TestFixtureReplaysInOrderAcrossRebuilds(t *testing.T) {
	const clean = "# note\n\n" + `{"tool_calls":[{"name":"f","arguments":{"a": 1}}]}` + "\n" +
		`{"content":"é","prompt_tokens":2,"total_tokens":5}`
	for name, text := range map[string]string{
		"clean":        clean,
		"BOM and CRLF": "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":       must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
	} {
		t.Run(name, func(t *testing.T) {
			o := withFixture(t, text)
			for _, want := range []*Reply{
				{Message: Message{Role: Assistant, ToolCalls: []ToolCall{call("call_1_1", "f", `{"a":1}`)}}, Finish: "tool_calls"},
				{Message: Message{Role: Assistant, Content: "é"}, Finish: "stop", Usage: api.Usage{PromptTokens: 2, CompletionTokens: 3}},
			} {
				check(t, want, must(must(New(replaying, o)).Complete(t.Context(), hello)))
			}
			_, err := must(New(replaying, o)).Complete(t.Context(), hello)
			checkError(t, err, "at call 3")
			checkError(t, err, `last message (user): "hello"`)
		})
	}
}

func TestBadFixtures(t *testing.T) {
	for text, want := range map[string]string{
		"# nothing\n":            "is empty",
		"{}\n\n{oops":            "f.jsonl:3: invalid character",
		"{\"content\":\"\xe9\"}": "f.jsonl:1: this is not UTF-8 text",
		"null":                   "f.jsonl:1: a reply is a JSON object",
		`{"content":1}`:          "f.jsonl:1: content cannot be a JSON number",
		`{"tool_calls":[{}]}`:    "f.jsonl:1: tool call 1 has no name",
	} {
		_, err := New(replaying, withFixture(t, text))
		checkError(t, err, want)
	}
}

func TestRecordingReplays(t *testing.T) {
	server := modeltest.New(t)
	o := withFixture(t, "from an earlier process\n")
	var live []*Reply
	for _, response := range []modeltest.Response{
		{ToolCalls: []modeltest.ToolCall{{ID: "1", Name: "f", Arguments: `{"a":1}`}, {ID: "2", Name: "f", Arguments: "{oops"}}},
		{Content: "a<b", Usage: api.Usage{PromptTokens: 2, CompletionTokens: 3}},
	} {
		server.Reply(func(modeltest.Request) modeltest.Response { return response })
		rebuilt := must(New(api.ModelSpec{Endpoint: api.Value{Text: server.URL}, Record: replaying.Fixture}, o))
		live = append(live, must(rebuilt.Complete(t.Context(), hello)))
	}
	check(t, `{"finish_reason":"tool_calls","tool_calls":[{"id":"1","name":"f","arguments":{"a":1}},`+
		`{"id":"2","name":"f","arguments":{"_raw":"{oops"}}]}
{"content":"a<b","finish_reason":"stop","prompt_tokens":2,"completion_tokens":3,"total_tokens":5}
`, string(must(os.ReadFile(filepath.Join(o.BaseDir, replaying.Fixture)))))
	client := must(New(replaying, o))
	for _, want := range live {
		check(t, want, must(client.Complete(t.Context(), hello)))
	}
}

func TestFixtureLinesMayEndInAnyWay(t *testing.T) {
	path := filepath.Join(t.TempDir(), "replies.jsonl")
	if err := os.WriteFile(path, []byte("{}\r{}\r\n{}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	check(t, 3, len(must(newFixture(path, Options{})).(*fixture).lines))
}

func TestRecordingKeepsTheWindow(t *testing.T) {
	s := llamaCppSite("")
	s.set("/v1/chat/completions", answering(200, `{"choices":[{}],"usage":{"prompt_tokens_details":{"cached_tokens":4}}}`))
	path := filepath.Join(t.TempDir(), "replies.jsonl")
	recording := connect(t, api.ModelSpec{Record: path}, s)
	check(t, 4096, must(Describe(t.Context(), recording, "")).Window)
	for _, window := range []int{1000, 3000, 0} {
		must(recording.Complete(t.Context(), Request{Window: window}))
	}
	playing := must(newFixture(path, Options{}))
	check(t, Capabilities{Window: 3000, MaxWindow: 3000}, must(Describe(t.Context(), playing, "")))
	check(t, 4, must(playing.Complete(t.Context(), hello)).Usage.CachedTokens)
}
