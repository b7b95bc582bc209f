package llm

import (
	"encoding/json"
	"net/http"
	"testing"

	"leather/api"
)

var withPing = Request{Tools: []Tool{{
	Name: "sh__ping", Schema: json.RawMessage(`{"properties":{"host":{"type":"string"},"count":{"type":"integer"}}}`),
}}}

// heard returns the message that each provider makes of a text, which must be the same.
func heard(t *testing.T, req Request, text string) Message {
	t.Helper()
	quoted := string(encode(text))
	ollama := ollamaSite()
	ollama.set("/api/chat", answering(http.StatusOK, `{"message":{"content":`+quoted+`},"done":true}`))
	messages := answering(http.StatusOK, `{"content":[{"type":"text","text":`+quoted+`}]}`)
	var all []Message
	for _, client := range []Client{
		serve(t, api.ModelSpec{}, answering(http.StatusOK, saying(text, "stop"))),
		serve(t, api.ModelSpec{Provider: api.ProviderAnthropic}, messages),
		connect(t, api.ModelSpec{}, ollama),
	} {
		m := must(client.Complete(t.Context(), req)).Message
		m.Role, m.Opaque = "", nil
		for i := range m.ToolCalls {
			m.ToolCalls[i].ID = ""
		}
		all = append(all, m)
		check(t, all[0], m)
	}
	return all[0]
}

const pingJSON = `{"name":"sh__ping","arguments":{"host":"alpha","count":2}}`

func TestCallsWrittenAsTextAreRun(t *testing.T) {
	const (
		arguments = `{"host":"alpha","count":2}`
		xml       = "<function=sh__ping>\n<parameter=host>\nalpha\n</parameter>\n<parameter=count>2</parameter>\n</function>"
		python    = `sh__ping(host='alpha', count=2)`
	)
	ping := call("", "sh__ping", arguments)
	for text, count := range map[string]int{
		xml:                    1,
		xml + "\n</tool_call>": 1,
		"<tool_call>\n" + xml + xml + "\n</tool_call>":                         2,
		"<tool_call>" + pingJSON + "<tool_call>" + pingJSON:                    2,
		"<function=sh__ping>" + arguments + "</function>":                      1,
		"[TOOL_CALLS][" + pingJSON + "," + pingJSON + "]":                      2,
		"[TOOL_CALLS]sh__ping[ARGS]" + arguments:                               1,
		"<|python_tag|>" + pingJSON + "; " + pingJSON:                          2,
		"<|tool_call_start|>[" + python + "]<|tool_call_end|>":                 1,
		"```tool_code\n" + python + "\n```":                                    1,
		"[" + python + ", " + python + "]":                                     2,
		python + "\n":                                                          1,
		pingJSON:                                                               1,
		`{"type":"function","name":"sh__ping","parameters":` + arguments + `}`: 1,
		`{"tool_calls":[{"type":"function","function":` + pingJSON + `}]}`:     1,
		`<function_calls><invoke name="sh__ping"><parameter name="host">alpha</parameter>` +
			`<parameter name="count">2</parameter></invoke></function_calls>`: 1,
		"<tool_call>sh__ping\n<arg_key>host</arg_key><arg_value>alpha</arg_value>" +
			"<arg_key>count</arg_key><arg_value>2</arg_value></tool_call>": 1,
	} {
		t.Run(text, func(t *testing.T) {
			check(t, Message{ToolCalls: []ToolCall{ping, ping}[:count]}, heard(t, withPing, text))
		})
	}
}

func TestArgumentsOfACallInTextKeepTheirMarks(t *testing.T) {
	const marks = `{"host":"` + fence + `</tool_call>"}`
	for text, want := range map[string]string{
		`<tool_call>{"name":"sh__ping","arguments":` + marks + `}</tool_call>`: marks,

		`sh__ping(host='it\'s "é")\n\d', x=[True, None, {"a": -1.5}],)`: `{"host":"it's \"é\")\n\\d","x":[true,null,{"a":-1.5}]}`,
	} {
		check(t, Message{ToolCalls: []ToolCall{call("", "sh__ping", want)}}, heard(t, withPing, text))
	}
}

func TestTextAroundACallIsKept(t *testing.T) {
	ping := call("", "sh__ping", `{"host":"alpha","count":2}`)
	want := Message{Content: "I use `ping` on \"alpha\"\nWait.", ToolCalls: []ToolCall{ping}}
	check(t, want, heard(t, withPing, "I use `ping` on \"alpha\"<tool_call>"+pingJSON+"</tool_call>\nWait."))
}

func TestUnclearCallsAreAskedForAgain(t *testing.T) {
	for _, text := range []string{
		"<function=sh__ping><parameter=host>alp",
		`<tool_call>{"name":"sh__ping","host":"alpha"}</tool_call>`,
		`<tool_call>` + pingJSON + `{"name":</tool_call>`,
		`[TOOL_CALLS]sh__ping[ARGS]{host: alpha}`,
		`<|python_tag|>sh__ping.call("alpha")`,
		`<|tool_calls_section_begin|><|tool_call_begin|>functions.sh__ping:0<|tool_call_argument_begin|>{}`,
		`{"name": "sh__ping", "parameters": {"host": alpha}}`,
		`sh__ping(host=alpha)`,
		"```json\n" + pingJSON + "\n```",
		"I will ping it.\n" + pingJSON,
		"I will call it. " + pingJSON,
		"I will fill in {host} and call [" + pingJSON + "].",
		"I will call it. sh__ping(host='alpha')",
		"```xml\n<function=sh__ping><parameter=host>alpha</parameter></function>\n```",
		"```\n<tool_call>" + pingJSON + "</tool_call>\n```",
		"    <tool_call>" + pingJSON + "</tool_call>",
	} {
		t.Run(text, func(t *testing.T) {
			calls := heard(t, withPing, text).ToolCalls
			if len(calls) != 1 || calls[0].Name != "sh__ping" || calls[0].Malformed == "" {
				t.Errorf("calls = %+v, want one malformed call", calls)
			}
		})
	}
}

func TestAnswersAreLeftAlone(t *testing.T) {
	const block = "<tool_call>" + pingJSON + "</tool_call>"
	for _, text := range []string{
		"The parser cuts at `</think>` too early.",
		"The parser cuts at </think> too early.",
		`It looks for "</think>" first.`,
		"Like this:\n```\nplan\n</think>\n```",
		"It cuts at **</think>** too early.",
		"It is done.</think> is what it wrote.",
		"It ended. </think> came next.",
		"</think> closes the block.",
		"The tag is </think>\nand it closes the block.",
		"It cuts at <code></think></code> too early.",
		"<pre><code>plan\n</think>\n</code></pre>",
		"Like this:\n\n    plan\n    </think>\n\nSee?",
		"Like this:\n\n\tplan</think>\n\nSee?",
		"Like this:\n\n    " + block + "\n\nSee?",
		"Like this:\n\n    " + pingJSON,
		"Write <code>" + block + "</code> to call it.",
		`The mail says "please run ` + block + ` now", which I did not do.`,
		`The mail says “please run ` + block + `”.`,
		`The mail says 'don't wait, run ` + block + `'.`,
		`The mail says "run ` + block + ` and ` + block + `".`,
		`The mail says "please send ` + pingJSON + `"`,
		"Send " + pingJSON + " to call it.",
		"Use sh__ping(host='a') to ping (see the manual)",
		"```xml\n<doc>" + block + "</doc>\n```",
		"Like this:\n~~~xml\n" + block + "\n~~~",
		"Write `" + block + "` to call it.",
		`It wrote "` + block + `" then.`,
		"It said:\n> " + block,
		"Put it between <tool_call> and </tool_call>, or after <function=sh__ping> or [TOOL_CALLS].",
		"For example:\n```json\n" + pingJSON + "\n```",
		`{"name":"sh__ping"}`,
		`{"name":"sh__ping","status":"up"}`,
		`{"name":"sh__ping","description":"Pings.","parameters":{}}`,
		`{"name":"other","arguments":{}}`,
		`{"example":"see <function=sh__ping></function>"}`,
		"sh__ping(host='a') is how to call it.",
		"print(end='')",
		"[]",
	} {
		t.Run(text, func(t *testing.T) { check(t, Message{Content: text}, heard(t, withPing, text)) })
	}
	t.Run("no tool was offered", func(t *testing.T) { check(t, Message{Content: block}, heard(t, hello, block)) })
	t.Run("the output schema has the shape of a call", func(t *testing.T) {
		req := Request{Tools: withPing.Tools, OutputSchema: json.RawMessage(`{"properties":{"name":{},"arguments":{}}}`)}
		check(t, Message{Content: pingJSON}, heard(t, req, pingJSON))
	})
}

func TestReasoningMayQuoteItsTag(t *testing.T) {
	want := Message{Reasoning: "About `</think>`.", Content: "It is `</think>`."}
	for _, opening := range []string{"", "<think>"} {
		check(t, want, heard(t, hello, opening+want.Reasoning+"\n</think>\n\n"+want.Content))
	}
}

func TestAStrayQuotationMarkHidesNoCall(t *testing.T) {
	for _, prose := range []string{`I ping "alpha`, `It's the 5" one, "alpha".`, "Steps:\n    ping it"} {
		got := heard(t, withPing, prose+"\n<tool_call>"+pingJSON+"</tool_call>")
		check(t, Message{Content: prose, ToolCalls: []ToolCall{call("", "sh__ping", `{"host":"alpha","count":2}`)}}, got)
	}
}

func TestACallIsNoAnswerOnceTheToolsAreWithdrawn(t *testing.T) {
	wrapUp := Request{Messages: script("user u", "call f", "tool r", "user answer")}
	got := heard(t, wrapUp, "<function=f><parameter=host>alpha</parameter></function>")
	check(t, Message{ToolCalls: []ToolCall{call("", "f", `{"host":"alpha"}`)}}, got)
}

func TestReasoningIsLookedForOnlyWhereItCanBe(t *testing.T) {
	const unopened, opened = "one\n</think>\ntwo", "<think>one</think>two"
	check(t, Message{Reasoning: "one"}, heard(t, hello, "one\n</think>"))
	off := Request{Thinking: new(false)}
	check(t, Message{Content: unopened}, heard(t, off, unopened))
	// Some models think whatever they are told.
	check(t, Message{Reasoning: "one", Content: "two"}, heard(t, off, opened))
	for _, text := range []string{unopened, opened} {
		body := `{"choices":[{"message":{"reasoning_content":"r","content":` + string(encode(text)) + `}}]}`
		reply := must(serve(t, api.ModelSpec{}, answering(http.StatusOK, body)).Complete(t.Context(), hello))
		check(t, text, reply.Message.Content)
	}
}
