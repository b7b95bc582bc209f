package llm

import (
	"encoding/json"
	"testing"

	"leather/api"
)

const thinkingBlocks = `[{"signature":"sig","thinking":"hm","type":"thinking"},{"type":"redacted_thinking","data":"xyz"}]`

func TestAnthropicRequest(t *testing.T) {
	const user = `"messages":[{"role":"user","content":[{"type":"text","text":"hello"}]}]`
	const cached = `"cache_control":{"type":"ephemeral"}`
	const proceed = `{"role":"user","content":[{"type":"text","text":"Proceed."}]}`
	for name, c := range map[string]struct {
		req  Request
		want string
	}{
		"nothing unset is sent": {hello, `{"model":"m","max_tokens":4096,` + user + `}`},
		"every option": {
			Request{
				Messages: hello.Messages, MaxTokens: 9, Temperature: new(0.0), TopP: new(0.5), Thinking: new(true), ReasoningEffort: "low",
				OutputSchema: json.RawMessage(`{"type":"string"}`),
				Tools:        []Tool{{Name: "f", Description: "d", Schema: json.RawMessage(`{"properties":{}}`)}},
			},
			`{"model":"m","max_tokens":9,"temperature":0,"top_p":0.5,"thinking":{"type":"adaptive"},
			"messages":[{"role":"user","content":[{"type":"text","text":"hello",` + cached + `}]}],
			"output_config":{"effort":"low","format":{"type":"json_schema","schema":{"type":"string"}}},
			"tools":[{"name":"f","description":"d","input_schema":{"type":"object","properties":{}},` + cached + `}]}`,
		},
		"results lead the next turn, thinking goes back, empty text does not": {
			Request{Messages: []Message{
				{Role: System, Content: "s1"},
				{Role: User, Content: "u"},
				{
					Role: Assistant, Content: "\n", Opaque: json.RawMessage(thinkingBlocks),
					ToolCalls: []ToolCall{call("1", "f", `{"a":1}`), malformed("2", "f", "{")},
				},
				{Role: ToolResult, ToolCallID: "1"},
				{Role: User, Content: "more"},
				{Role: System, Content: "s2"},
				{Role: ToolResult, ToolCallID: "2", Content: "error: bad", IsError: true},
				{Role: Assistant},
			}},
			`{"model":"m","max_tokens":4096,"system":[{"type":"text","text":"s1",` + cached + `}],"messages":[
			{"role":"user","content":[{"type":"text","text":"u"}]},
			{"role":"assistant","content":[` + thinkingBlocks[1:len(thinkingBlocks)-1] + `,
				{"type":"tool_use","id":"1","name":"f","input":{"a":1}},{"type":"tool_use","id":"2","name":"f","input":{}}]},
			{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":"(no output)"},
				{"type":"tool_result","tool_use_id":"2","content":"error: bad","is_error":true}]},
			{"role":"assistant","content":[{"type":"text","text":"I have the results."}]},
			{"role":"user","content":[{"type":"text","text":"more\n\ns2",` + cached + `}]}]}`,
		},
		"the user starts and ends, and another provider's data stays behind": {
			Request{Messages: []Message{{Role: Assistant, Content: "a", Opaque: json.RawMessage(inReasoningField)}}},
			`{"model":"m","max_tokens":4096,"messages":[` + proceed + `,{"role":"assistant","content":[{"type":"text","text":"a"}]},
			{"role":"user","content":[{"type":"text","text":"Proceed.",` + cached + `}]}]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, body := sent(t, api.ModelSpec{Provider: api.ProviderAnthropic}, c.req)
			check(t, []string{"/v1/messages", testKey, "2023-06-01", ""},
				[]string{r.URL.Path, r.Header.Get("X-Api-Key"), r.Header.Get("Anthropic-Version"), r.Header.Get("Authorization")})
			checkJSON(t, c.want, body)
		})
	}
}

func TestAnthropicReply(t *testing.T) {
	full := replyCase{
		want:   Message{Content: "ab", Reasoning: "hm", ToolCalls: []ToolCall{call("t1", "f", `{"a":1}`), call("t2", "f", "{}")}},
		finish: "tool_calls", usage: api.Usage{PromptTokens: 15, CompletionTokens: 7, CachedTokens: 5},
		attached: Message{Opaque: json.RawMessage(thinkingBlocks)}.attachment(),
	}
	streamed := full
	full.body = `{"content":[` + thinkingBlocks[1:len(thinkingBlocks)-1] + `,{"type":"text","text":"ab"},
		{"type":"tool_use","id":"t1","name":"f","input":{"a":1}},{"type":"tool_use","id":"t2","name":"f","input":{}}],
		"stop_reason":"tool_use","usage":{"input_tokens":10,"cache_read_input_tokens":5,"output_tokens":7}}`
	streamed.body = "event: message_start\n" + stream(
		`{"type":"message_start","message":{"usage":{"input_tokens":10,"cache_read_input_tokens":5,"output_tokens":1}}}`,
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"hm"}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"sig"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"redacted_thinking","data":"xyz"}}`,
		`{"type":"ping"}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"text","text":"a"}}`,
		`{"type":"content_block_delta","index":2,"delta":{"type":"text_delta","text":"b"}}`,
		`{"type":"content_block_start","index":3,"content_block":{"type":"tool_use","id":"t1","name":"f","input":{}}}`,
		`{"type":"content_block_delta","index":3,"delta":{"type":"input_json_delta","partial_json":"{\"a\""}}`,
		`{"type":"content_block_start","index":4,"content_block":{"type":"tool_use","id":"t2","name":"f","input":{}}}`,
		`{"type":"content_block_delta","index":3,"delta":{"type":"input_json_delta","partial_json":":1}"}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":7}}`,
		`{"type":"message_stop"}`)
	cases := map[string]replyCase{
		"whole": full, "streamed": streamed,
		"a call at the token limit is not whole": {
			body: `{"content":[{"type":"tool_use","id":"t1","name":"f","input":{}}],"stop_reason":"max_tokens"}`,
			want: Message{ToolCalls: []ToolCall{malformed("t1", "f", "{}")}}, finish: "length",
		},
	}
	for reason, finish := range map[string]string{
		"end_turn": "stop", "stop_sequence": "stop", "model_context_window_exceeded": "length", "refusal": "refusal",
		"pause_turn": "pause_turn",
	} {
		cases[reason] = replyCase{body: `{"content":[],"stop_reason":"` + reason + `"}`, finish: finish}
	}
	checkReplies(t, api.ProviderAnthropic, cases)
}
