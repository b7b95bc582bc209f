package llm

import (
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"leather/api"
)

// A habit is a server's refusal of any request that matches a pattern, unless it matches another too.
type habit struct {
	of, unless string
	status     int
	message    string
}

func (h habit) refuses(body string) bool {
	excused := h.unless != "" && regexp.MustCompile(h.unless).MatchString(body)
	return !excused && regexp.MustCompile(h.of).MatchString(body)
}

const okReply = `{"choices":[{"message":{"content":"ok"}}],"content":[{"type":"text","text":"ok"}]}`

// picky returns a client whose server has habits and otherwise gives reply, and the bodies that the server receives.
func picky(t *testing.T, provider, reply string, habits ...habit) (Client, chan string) {
	t.Helper()
	bodies := make(chan string, 100)
	return serve(t, api.ModelSpec{Provider: provider}, func(w http.ResponseWriter, r *http.Request) {
		body := string(must(io.ReadAll(r.Body)))
		bodies <- body
		for _, h := range habits {
			if h.refuses(body) {
				answering(h.status, `{"error":{"message":`+string(encode(h.message))+`}}`)(w, r)
				return
			}
		}
		answering(http.StatusOK, reply)(w, r)
	}), bodies
}

// lastBody empties bodies, and returns the last one and their number.
func lastBody(bodies chan string) (body string, count int) {
	for count = 0; len(bodies) > 0; count++ {
		body = <-bodies
	}
	return body, count
}

func checkHas(t *testing.T, body string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(body, part) {
			t.Errorf("no %s in %s", part, body)
		}
	}
}

var (
	noMaxTokens = habit{`"max_tokens"`, "", 400,
		"Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."}
	noTemplateOptions = habit{`chat_template_kwargs`, "", 400, "Unknown parameter: 'chat_template_kwargs'."}
	noTopChoice       = habit{`"(parameters|input_schema)":\{"(any|one|all)Of`, "", 400, "no anyOf at the top level"}
)

func TestRequestsAdaptToAServersHabits(t *testing.T) {
	const anthropic = api.ProviderAnthropic
	tools := []Tool{{Name: "f"}}
	choice := []Tool{{Name: "f", Schema: json.RawMessage(`{"anyOf":[{"properties":{"a":{}}},{"properties":{"b":{}}}]}`)}}
	schema := json.RawMessage(`{"type":"object","properties":{"n":{"type":"integer","minimum":1}}}`)
	history := script("system s", "user u", "call f", "tool r")
	for name, c := range map[string]struct {
		provider string
		habits   []habit
		req      Request
		want     string
	}{
		"Anthropic wants a closed schema": {
			anthropic, []habit{{`minimum`, "", 400, "no"}}, Request{OutputSchema: schema}, `"additionalProperties":false`,
		},
		"Anthropic before adaptive thinking": {
			anthropic, []habit{{`adaptive`, "", 400, "adaptive thinking is not supported on this model"}},
			Request{Thinking: new(true)}, `"thinking":{"type":"enabled","budget_tokens":2048}`,
		},
		"Anthropic without sampling": {
			anthropic, []habit{{`temperature`, "", 400, "`temperature` may only be set to 1 when thinking is enabled"}},
			Request{Temperature: new(0.0), Thinking: new(true)}, `adaptive`,
		},
		"Anthropic's cache": {anthropic, nil, Request{Messages: history}, `"content":"r","cache_control":{"type":"ephemeral"}`},
		"a Messages API without a cache": {
			anthropic, []habit{{`cache_control`, "", 400, "system.0.cache_control: Extra inputs are not permitted"}},
			Request{Messages: history}, `"system":"s"`,
		},
		"Anthropic wants tools with calls": {
			anthropic, []habit{{`tool_use`, `"tools"`, 400, "Requests which include `tool_use` blocks must define `tools`."}},
			Request{Messages: history}, `The tool f returned:\nr`,
		},
		"Anthropic and a choice at the top": {anthropic, []habit{noTopChoice}, Request{Tools: choice}, `{"a":{},"b":{}}`},
		"OpenAI and a choice at the top":    {"", []habit{noTopChoice}, Request{Tools: choice}, `{"a":{},"b":{}}`},
		"OpenAI's token limit":              {"", []habit{noMaxTokens}, Request{MaxTokens: 5}, `"max_completion_tokens":5`},
		"OpenAI without thinking": {
			"", []habit{noTemplateOptions}, Request{Thinking: new(false), ReasoningEffort: "high"}, `"reasoning_effort":"none"`,
		},
		"OpenAI with the least thinking": {
			"", []habit{noTemplateOptions, {`"none"`, "", 400, "Unsupported value: 'reasoning_effort' does not support 'none'"}},
			Request{Thinking: new(false)}, `"reasoning_effort":"minimal"`,
		},
		"OpenAI that never thinks": {
			"", []habit{noTemplateOptions, {`reasoning_effort`, "", 400, "Unrecognized request argument: reasoning_effort"}},
			Request{Thinking: new(false), Tools: tools}, `"tools"`,
		},
		"OpenAI with tools": {
			"", []habit{{`"tools"`, `"reasoning_effort":"none"`, 400, "Function tools with reasoning_effort are not supported"}},
			Request{Tools: tools}, `"tools"`,
		},
		"a least token limit": {
			"", []habit{{`"max_tokens":1\b`, "", 400, "Invalid 'max_output_tokens': integer below minimum value."}},
			Ping(""), `"max_tokens":16`,
		},
		"DeepSeek's format": {
			"", []habit{{`json_schema`, "", 400, "This response_format type is unavailable now"}},
			Request{OutputSchema: schema}, `"response_format":{"type":"json_object"}`,
		},
		"DeepSeek after another model": {
			"", []habit{{`tool_calls`, `reasoning_content`, 400, "Missing `reasoning_content` field in the assistant message"}},
			Request{Messages: history, Tools: tools}, `"reasoning_content":""`,
		},
		"Gemini after another model": {
			"", []habit{{`tool_calls`, `thought_signature`, 400, "Function call is missing a thought_signature."}},
			Request{Messages: history, Tools: tools}, noSignature,
		},
		"Mistral after another model": {
			"", []habit{{`"id":"1"`, "", 400, "Tool call id was 1 but must be a-z, A-Z, 0-9, with a length of 9."}},
			Request{Messages: history, Tools: tools}, `"tool_call_id":"6b86b273f"`,
		},
		"Mistral and an older journal": {
			"", []habit{{`reasoning_content`, "", 422, `{"type":"extra_forbidden","loc":["messages",1,"reasoning_content"]}`}},
			Request{Messages: []Message{{Role: Assistant, Reasoning: "r", ToolCalls: history[2].ToolCalls}}}, `"tool_calls"`,
		},
		"a template with no system role": {
			"", []habit{{`"system"`, "", 400, "System role not supported"}}, Request{Messages: history}, `"content":"s\n\nu"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			client, bodies := picky(t, c.provider, okReply, c.habits...)
			must(client.Complete(t.Context(), c.req))
			taken, _ := lastBody(bodies)
			checkHas(t, taken, c.want)

			must(client.Complete(t.Context(), c.req))
			again, count := lastBody(bodies)
			check(t, taken, again)
			check(t, 1, count)
		})
	}
}

func TestARefusalIsHeldOnlyAgainstItsCause(t *testing.T) {
	client, bodies := picky(t, "", okReply,
		habit{`"tools"`, "", 400, "Invalid schema for function 'f': 'temperature' is not valid"},
		habit{`"pattern"`, "", 400, "Invalid schema for response_format 'output'"},
		habit{`"model":"cold".*temperature`, "", 400, "Unsupported parameter: 'temperature'"})
	_, err := client.Complete(t.Context(), Request{Tools: []Tool{{Name: "f"}}, Temperature: new(0.5)})
	checkError(t, err, "Invalid schema for function")
	must(client.Complete(t.Context(), Request{OutputSchema: json.RawMessage(`{"pattern":"x"}`)}))
	must(client.Complete(t.Context(), Request{Model: "cold", Temperature: new(0.5)}))

	must(client.Complete(t.Context(), Request{OutputSchema: json.RawMessage(`{"type":"string"}`), Temperature: new(0.5)}))
	body, _ := lastBody(bodies)
	checkHas(t, body, `"temperature":0.5`, "json_schema")
}

func TestPingPassesWhereOneTokenIsTooFew(t *testing.T) {
	client, _ := picky(t, "", okReply, noMaxTokens, habit{`"max_completion_tokens":1\b`, "", 400,
		"Could not finish the message because max_tokens or model output limit was reached."})
	check(t, FinishLength, must(client.Complete(t.Context(), Ping(""))).Finish)
}

func TestWhatAProviderAttachedGoesBackOnlyToIt(t *testing.T) {
	const (
		extra    = `"extra_content":{"google":{"thought_signature":"private"}}`
		details  = `"reasoning_details":[{"index":0,"signature":"sig","text":"private","type":"reasoning.text"},{"data":"x"}]`
		function = `"function":{"name":"f","arguments":"{}"}`
	)
	delta := func(fields string) string { return `{"choices":[{"delta":{` + fields + `}}]}` }
	for name, c := range map[string]struct{ provider, reply, want string }{
		"Gemini":           {"", whole(`{"tool_calls":[{`+function+`,`+extra+`}]}`, "stop"), function + "," + extra},
		"Gemini, streamed": {"", callDeltas(`{`+extra+`}`, `{`+function+`}`), function + "," + extra},
		"OpenRouter":       {"", whole(`{"content":"a",`+details+`}`, "stop"), details},
		"OpenRouter, streamed": {"", stream(
			delta(`"reasoning_details":[{"type":"reasoning.text","index":0,"text":"pri","signature":""}]`),
			delta(`"reasoning_details":[{"type":"reasoning.text","index":0,"text":"vate"}]`),
			delta(`"reasoning_details":[{"type":"reasoning.text","index":0,"signature":"sig"},{"data":"x"}]`),
			delta(`"content":"a"`), "[DONE]"), details},
		"DeepSeek, on a plain answer": {
			"", whole(`{"content":"a","reasoning_content":"private"}`, "stop"), `"reasoning_content":"private"`,
		},
		"Anthropic": {
			api.ProviderAnthropic, `{"content":[{"type":"thinking","thinking":"private"},{"type":"text","text":"a"}]}`,
			`[{"type":"thinking","thinking":"private"},{"type":"text"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			client, bodies := picky(t, c.provider, c.reply)
			req := Request{Tools: []Tool{{Name: "f"}}}
			var stored Message
			check(t, nil, json.Unmarshal(encode(must(client.Complete(t.Context(), req)).Message), &stored))
			req.Messages = []Message{stored}
			must(client.Complete(t.Context(), req))
			body, _ := lastBody(bodies)
			checkHas(t, body, c.want)

			for _, provider := range []string{api.ProviderOpenAI, api.ProviderAnthropic} {
				_, body = sent(t, api.ModelSpec{Provider: provider}, req)
				check(t, false, strings.Contains(body, "private"))
			}
			req.Model = "another"
			must(client.Complete(t.Context(), req))
			body, _ = lastBody(bodies)
			check(t, false, strings.Contains(body, "private"))
		})
	}
}

func TestUsageAsProvidersReportIt(t *testing.T) {
	reporting := func(usage string, want api.Usage) replyCase {
		return replyCase{body: `{"choices":[{}],"usage":{"prompt_tokens":10,` + usage + `}}`, finish: "stop", usage: want}
	}
	checkReplies(t, api.ProviderOpenAI, map[string]replyCase{
		"xAI": reporting(`"completion_tokens":2,"total_tokens":42`, api.Usage{PromptTokens: 10, CompletionTokens: 32}),
		"OpenAI": reporting(`"completion_tokens":32,"total_tokens":42,"prompt_tokens_details":{"cached_tokens":8}`,
			api.Usage{PromptTokens: 10, CompletionTokens: 32, CachedTokens: 8}),
		"DeepSeek": reporting(`"prompt_cache_hit_tokens":8`, api.Usage{PromptTokens: 10, CachedTokens: 8}),
	})
}
