package llm

import (
	"bufio"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"leather/api"
)

func TestLimits(t *testing.T) {
	for name, body := range map[string]string{
		"as calls": `{"choices":[{"message":{"tool_calls":[{}` + strings.Repeat(`,{}`, maxCalls) + `]}}]}`,
		"as text": `{"choices":[{"message":{"content":"` + strings.Repeat(`<tool_call>{\"name\":\"a\"}</tool_call>`, maxCalls+1) +
			`"}}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			_, err := serve(t, api.ModelSpec{Provider: api.ProviderOpenAI}, answering(http.StatusOK, body)).Complete(t.Context(),
				withATool)
			checkError(t, err, "more tool calls than the limit of 1000")
		})
	}
	_, err := newFixture("/dev/zero", Options{})
	checkError(t, err, "limit of 64 MiB")
}

var withATool = Request{Tools: []Tool{{
	Name: "a", Schema: json.RawMessage(`{"properties":{"q":{"type":["integer","array"]},"r":{"$ref":"#"}},"type":"object"}`),
}}}

// checkCallsAreSound holds a reply to the promises of [ToolCall].
func checkCallsAreSound(t *testing.T, reply *Reply) {
	t.Helper()
	seen := map[string]bool{"": true}
	for _, c := range reply.Message.ToolCalls {
		if seen[c.ID] || c.Name == "" || !json.Valid(c.Arguments) || c.Arguments[0] != '{' || !utf8.Valid(c.Arguments) {
			t.Errorf("call %q of %q with %q", c.ID, c.Name, c.Arguments)
		}
		seen[c.ID] = true
	}
	if _, err := json.Marshal(reply); err != nil {
		t.Errorf("the reply cannot be journalled: %v", err)
	}
}

// Whatever a server sends is an error, or a reply that can be acted on and stored.
func FuzzWire(f *testing.F) {
	f.Add(`{"choices":[{"message":{"content":[{"type":"text","text":"a"}],` +
		`"tool_calls":[{"id":"1","function":{"name":"a","arguments":"{}"}},{"id":"1"}]}}]}`)
	f.Add(stream(`{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"name":"a","arguments":"{\"q"}}]}}]}`,
		`{"choices":[{"finish_reason":"length"}]}`))
	f.Add(`{"content":[{"type":"thinking","thinking":"t"},{"type":"tool_use","name":"a","input":{"q":1}}],"stop_reason":"tool_use"}`)
	f.Add(`{"content":[{"type":"tool_use","name":"a","input":{"q":"` + "\xff" + `"}}]}`)
	f.Add(stream(`{"type":"content_block_start","content_block":{"type":"tool_use"}}`,
		`{"type":"content_block_delta","delta":{"partial_json":"["}}`, `{"type":"message_stop"}`))
	f.Add(`{"message":{"tool_calls":[{"function":{"name":"a","arguments":[]}}]},"done":true}`)
	f.Add(`error: {"message":"prompt is too long: 9 > 8"}`)
	f.Fuzz(func(t *testing.T, body string) {
		for _, answer := range []interface {
			decoder
			reply(Request, origin) *Reply
		}{new(chatAnswer), new(messagesAnswer), new(ollamaAnswer)} {
			if new(endpoint).read(bufio.NewReader(strings.NewReader(body)), answer) == nil {
				checkCallsAreSound(t, answer.reply(withATool, "here"))
			}
		}
	})
}

// A reply is the same wherever a stream cuts it, and the calls that are repaired from its text are sound.
func FuzzStream(f *testing.F) {
	f.Add("<think>a</think> é", `{"q":"é"}`, uint8(0))
	f.Add(`x<tool_call>{"name":"a","parameters":"{\"q\":1}"}</tool_call><tool_call><function=b>`, "", uint8(3))
	f.Add(`[a(q='1', r={"q":"[1]"})]`, "", uint8(2))
	f.Add("`x` [TOOL_CALLS]a[ARGS]{}<function=a><parameter=q>1</parameter>", "", uint8(2))
	f.Add("plan</think>", `"{\"q\":1}"`, uint8(1))
	f.Fuzz(func(t *testing.T, text, arguments string, size uint8) {
		read := func(size int) *Reply {
			var a chatAnswer
			send := func(text, before, after string) {
				for piece := range slices.Chunk([]rune(text), size) {
					if _, err := a.event(slices.Concat([]byte(`{"choices":[{"delta":`+before), must(json.Marshal(string(piece))),
						[]byte(after+`}]}`))); err != nil {
						t.Fatal(err)
					}
				}
			}
			send(text, `{"content":`, `}`)
			send(arguments, `{"tool_calls":[{"index":0,"function":{"arguments":`, `}}]}`)
			answerSoFar(text, anyTags, newCallFinder(withATool))
			reply := a.reply(withATool, "here")
			checkCallsAreSound(t, reply)
			for i := range reply.Message.ToolCalls {
				reply.Message.ToolCalls[i].ID = "" // made up at random
			}
			return reply
		}
		check(t, read(1<<30), read(int(size)+1))
	})
}
