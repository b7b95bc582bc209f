package llm

import (
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"leather/api"
)

func TestOpenAIRequest(t *testing.T) {
	const user = `"messages":[{"role":"user","content":"hello"}]`
	for name, c := range map[string]struct {
		stream bool
		req    Request
		want   string
	}{
		"nothing unset is sent": {req: Request{Messages: hello.Messages, ReasoningEffort: "none"}, want: `{"model":"m",` + user + `}`},
		"an explicit zero is set": {
			req: Request{
				Model: "own", Messages: hello.Messages, MaxTokens: 9, Temperature: new(0.0), TopP: new(0.0), Thinking: new(true),
				ReasoningEffort: "low",
			},
			want: `{"model":"own",` + user + `,"max_tokens":9,"temperature":0,"top_p":0,"reasoning_effort":"low",
				"chat_template_kwargs":{"enable_thinking":true}}`,
		},
		"a stream asks for usage": {
			stream: true, req: hello,
			want: `{"model":"m",` + user + `,"stream":true,"stream_options":{"include_usage":true}}`,
		},
		"an output schema": {
			req: Request{Messages: hello.Messages, OutputSchema: json.RawMessage(`{"type":"object","required":null}`)},
			want: `{"model":"m",` + user + `,"response_format":{"type":"json_schema",
				"json_schema":{"name":"output","schema":{"type":"object","required":[]}}}}`,
		},
		"tools": {
			req: Request{Messages: hello.Messages, Tools: []Tool{{Name: "f", Description: "Does it."}}},
			want: `{"model":"m",` + user + `,"tool_choice":"auto","parallel_tool_calls":false,"tools":[{"type":"function","function":
				{"name":"f","description":"Does it.","parameters":{"type":"object","properties":{},"additionalProperties":true}}}]}`,
		},
		"there is always a user message": {
			req: Request{Messages: []Message{{Role: System, Content: "s"}, {Role: Assistant, Content: "a"}}},
			want: `{"model":"m","messages":[{"role":"system","content":"s"},{"role":"user","content":"Proceed."},
				{"role":"assistant","content":"a"},{"role":"user","content":"Proceed."}]}`,
		},
		"history has valid arguments, and reasoning on tool turns only": {
			req: Request{Messages: []Message{
				{Role: User, Content: "u"},
				{Role: Assistant, Reasoning: "r1", ToolCalls: []ToolCall{malformed("1", "f", "{oops")}},
				{Role: ToolResult, ToolCallID: "1", Content: "error: bad", IsError: true},
				{Role: Assistant, Reasoning: "r2", Opaque: json.RawMessage(inReasoningField), ToolCalls: []ToolCall{{ID: "2", Name: "f"}}},
				{Role: Assistant, Reasoning: "r3", Content: "done"},
			}},
			want: `{"model":"m","messages":[{"role":"user","content":"u"},
				{"role":"assistant","content":"","reasoning_content":"r1",
					"tool_calls":[{"id":"1","type":"function","function":{"name":"f","arguments":"{}"}}]},
				{"role":"tool","content":"error: bad","tool_call_id":"1"},
				{"role":"assistant","content":"","reasoning":"r2",
					"tool_calls":[{"id":"2","type":"function","function":{"name":"f","arguments":"{}"}}]},
				{"role":"assistant","content":"done"},{"role":"user","content":"Proceed."}]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, body := sent(t, api.ModelSpec{Stream: c.stream}, c.req)
			check(t, "Bearer "+testKey, r.Header.Get("Authorization"))
			checkJSON(t, c.want, body)
		})
	}
}

func TestToolNamesSurviveTheWire(t *testing.T) {
	names := []string{"repo.read", "repo_read", "repo/read", "größe", strings.Repeat("n", 70) + "1", strings.Repeat("n", 70) + "2"}
	valid := regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	client := serve(t, api.ModelSpec{}, func(w http.ResponseWriter, r *http.Request) {
		var req chatRequest
		_ = json.NewDecoder(r.Body).Decode(&req)
		calls := slices.Concat(req.Messages[1].ToolCalls, req.Tools)
		for _, c := range calls {
			if !valid.MatchString(c.Function.Name) {
				t.Errorf("sent the name %q", c.Function.Name)
			}
		}
		_, _ = io.WriteString(w, `{"choices":[{"message":{"tool_calls":`+string(must(json.Marshal(calls)))+`}}]}`)
	})
	req := Request{Messages: []Message{{Role: Assistant, ToolCalls: []ToolCall{call("1", names[0], "{}")}}, hello.Messages[0]}}
	for _, name := range names[1:] {
		req.Tools = append(req.Tools, Tool{Name: name})
	}
	var got []string
	for _, c := range must(client.Complete(t.Context(), req)).Message.ToolCalls {
		got = append(got, c.Name)
	}
	check(t, names, got)
}

func whole(message, finish string) string {
	return `{"choices":[{"message":` + message + `,"finish_reason":"` + finish + `"}]}`
}

func saying(content, finish string) string {
	return whole(`{"content":`+string(must(json.Marshal(content)))+`}`, finish)
}

func callDeltas(deltas ...string) string {
	for i, d := range deltas {
		deltas[i] = `{"choices":[{"delta":{"tool_calls":[` + d + `]}}]}`
	}
	return stream(append(deltas, "[DONE]")...)
}

func TestOpenAIText(t *testing.T) {
	checkReplies(t, api.ProviderOpenAI, map[string]replyCase{
		"usage, and a null error": {
			body: "\uFEFF\n\n{\n" +
				`"error":null,"choices":[{"message":{"content":" hi\n"}}],"usage":{"prompt_tokens":3,"completion_tokens":4}}`,
			want: Message{Content: " hi\n"}, finish: "stop", usage: api.Usage{PromptTokens: 3, CompletionTokens: 4},
		},
		"content in parts": {
			body: whole(`{"content":[{"type":"text","text":"a"},{"type":"text","text":"b"}]}`, "stop"),
			want: Message{Content: "ab"}, finish: "stop",
		},
		"a refusal": {body: whole(`{"content":null,"refusal":"no"}`, "stop"), want: Message{Content: "no"}, finish: "refusal"},
		"a noisy stream": {
			body: ": wait\r\n\r\n" + stream(`{"choices":[]}`, `{"choices":[{"delta":{"content":"a"},"finish_reason":""}]}`,
				`{"choices":[{"delta":{"content":"b"},"finish_reason":"length"}]}`, `{"choices":[],"usage":{"prompt_tokens":7}}`, "[DONE]"),
			want: Message{Content: "ab"}, finish: "length", usage: api.Usage{PromptTokens: 7},
		},
		"a finish reason without DONE": {
			body: `data:{"choices":[{"delta":{"content":"a"},"finish_reason":"stop"}]}`, want: Message{Content: "a"},
			finish: "stop",
		},
		"reasoning_content": {
			body: whole(`{"content":"","reasoning_content":"r"}`, "length"), want: Message{Reasoning: "r"}, finish: "length",
		},
		"reasoning": {
			body: whole(`{"content":"a","reasoning":"r"}`, "stop"),
			want: Message{Content: "a", Reasoning: "r"}, finish: "stop", attached: attachment{InReasoningField: true},
		},
		"think tags": {
			body: saying("\n<think>r</think>\n\na", "stop"), want: Message{Content: "a", Reasoning: "r"}, finish: "stop",
		},
		"only the closing tag": {body: saying("r\n</think>\na", "stop"), want: Message{Content: "a", Reasoning: "r"}, finish: "stop"},
		"only the opening tag": {body: saying("<think>r", "length"), want: Message{Reasoning: "r"}, finish: "length"},
		"an answer about tags": {
			body: saying("Use <think>x</think>.", "stop"), want: Message{Content: "Use <think>x</think>."}, finish: "stop",
		},
		"a tag inside JSON": {body: saying(`{"a":"</think>"}`, "stop"), want: Message{Content: `{"a":"</think>"}`}, finish: "stop"},
	})
}

func TestOpenAICalls(t *testing.T) {
	calling := func(body string, calls ...ToolCall) replyCase {
		return replyCase{body: body, tools: true, want: Message{ToolCalls: calls}, finish: "tool_calls"}
	}
	const block = `<tool_call>{"name":"f","arguments":{"a":1}}</tool_call>`
	checkReplies(t, api.ProviderOpenAI, map[string]replyCase{
		"arguments in every form": calling(whole(`{"tool_calls":[
			{"id":"c1","function":{"name":"f","arguments":"{\"a\": 1}"}}, {"id":"c1","function":{"name":"f","arguments":{"a": 2}}},
			{"function":{"name":"f","arguments":"{\"a\":"}}, {"function":{"name":"f","arguments":"[1]"}},
			{"function":{"name":"f","arguments":null}}, {"function":{"name":"f","arguments":"\"{\\\"a\\\":3}\""}}]}`, "stop"),
			call("c1", "f", `{"a":1}`), call(invented, "f", `{"a":2}`), malformed(invented, "f", `{"a":`), malformed(invented, "f", "[1]"),
			call(invented, "f", "{}"), call(invented, "f", `{"a":3}`)),
		"deltas interleaved by index": calling(callDeltas(
			`{"index":0,"function":{"name":"f","arguments":"{\"a\""}}`, `{"index":1,"function":{"name":"g"}}`,
			`{"index":0,"function":{"arguments":":1}"}}`, `{"index":1,"function":{"arguments":"{}"}}`),
			call(invented, "f", `{"a":1}`), call(invented, "g", "{}")),
		"a new id starts a call at index 0": calling(callDeltas(
			`{"index":0,"id":"c1","function":{"name":"f"}}`, `{"index":0,"id":"c2","function":{"name":"f","arguments":"{"}}`,
			`{"index":0,"function":{"arguments":"}"}}`),
			call("c1", "f", "{}"), call("c2", "f", "{}")),
		"id and name repeated on each delta": calling(callDeltas(
			`{"id":"c1","function":{"name":"f","arguments":"{"}}`, `{"id":"c1","function":{"name":"f","arguments":"}"}}`,
			`{"id":"c1","function":{"name":"f","arguments":""}}`),
			call("c1", "f", "{}")),
		"neither ids nor indexes": calling(callDeltas(
			`{"function":{"name":"f","arguments":"{"}}`, `{"function":{"arguments":"}"}}`,
			`{"function":{"name":"f","arguments":{"a":1}}}`),
			call(invented, "f", "{}"), call(invented, "f", `{"a":1}`)),
		"a call at the token limit is not whole": {
			body: whole(`{"tool_calls":[{"id":"c1","function":{"name":"f","arguments":"{\"a\":1}"}}]}`, "length"),
			want: Message{ToolCalls: []ToolCall{malformed("c1", "f", `{"a":1}`)}}, finish: "length",
		},
		"a block in the text": {
			body: saying("Looking.\n"+block, "stop"), tools: true,
			want: Message{Content: "Looking.", ToolCalls: []ToolCall{call(invented, "f", `{"a":1}`)}}, finish: "tool_calls",
		},
		"an unclosed block": calling(saying(strings.TrimSuffix(block, "</tool_call>"), "stop"), call(invented, "f", `{"a":1}`)),
		"a broken block with tools": calling(saying(`<tool_call>{"name":"f",</tool_call>`, "stop"),
			malformed(invented, "f", `{"name":"f",`)),
		"a broken block without": {
			body: saying("<tool_call>x</tool_call>", "stop"), want: Message{Content: "<tool_call>x</tool_call>"},
			finish: "stop",
		},
		"a block in the reasoning": {
			body: saying("<think>"+block+"</think>a", "stop"), tools: true, want: Message{Content: "a", Reasoning: block},
			finish: "stop",
		},
	})
}

func TestArgumentsAreAlwaysAnObject(t *testing.T) {
	texts := rapid.StringMatching(`(\{|\}|"|"a":|1|\[|\]|null|,| |\\){0,6}`)
	for seed := range 2000 {
		text := texts.Example(seed)
		got := newCall("1", "f", text)
		var object map[string]any
		if json.Unmarshal(got.Arguments, &object) != nil || object == nil || got.Malformed != "" && len(object) > 0 {
			t.Fatalf("%q became %+v", text, got)
		}
	}
}
