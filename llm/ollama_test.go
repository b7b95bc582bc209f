package llm

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"leather/api"
)

func TestOllamaRequest(t *testing.T) {
	const fixed = `"model":"m","stream":true,"truncate":false,"shift":false,`
	s := ollamaSite()
	client := connect(t, api.ModelSpec{Endpoint: api.Value{Text: "/v1"}}, s)
	must(client.Complete(t.Context(), hello))
	_, body := s.take()
	checkJSON(t, `{`+fixed+`"messages":[{"role":"user","content":"hello"}],"options":{"num_ctx":8192}}`, body)

	must(client.Complete(t.Context(), Request{
		Messages: script("user u", "call f", "tool r"), Tools: []Tool{{Name: "f", Schema: json.RawMessage(`{"properties":{}}`)}},
		Window: 9000, MaxTokens: 7, Temperature: new(0.0), TopP: new(0.5), Thinking: new(false),
		OutputSchema: json.RawMessage(`{"type":"string"}`),
	}))
	paths, body := s.take()
	check(t, "/api/chat", paths)
	checkJSON(t, `{`+fixed+`"think":false,"format":{"type":"string"},
		"options":{"num_ctx":9000,"num_predict":7,"temperature":0,"top_p":0.5},
		"tools":[{"type":"function","function":{"name":"f","parameters":{"type":"object","properties":{}}}}],
		"messages":[{"role":"user","content":"u"},
			{"role":"assistant","content":"","tool_calls":[{"id":"1","function":{"name":"f","arguments":{}}}]},
			{"role":"tool","content":"r","tool_name":"f","tool_call_id":"1"}]}`, body)
}

func TestOllamaWindowShrinksOnlyAfterTheServerHasFailed(t *testing.T) {
	s := ollamaSite()
	client, healthy := connect(t, api.ModelSpec{}, s), s.pages["/api/chat"]
	asked := func(model string, window int) int {
		_, _ = client.Complete(t.Context(), Request{Model: model, Window: window})
		_, body := s.take()
		var got ollamaRequest
		check(t, nil, json.Unmarshal([]byte(body), &got))
		return got.Options.Window
	}
	check(t, 2048, asked("m", 2048))
	check(t, 2048, asked("m", 0))
	check(t, 16384, asked("m", 16384))
	check(t, 16384, asked("m:latest", 4096))
	check(t, 8192, asked("other", 8192))

	s.set("/api/chat", answering(http.StatusBadRequest, `{"error":"a bad request"}`))
	check(t, 16384, asked("m", 4096))
	check(t, 16384, asked("m", 4096))

	s.set("/api/chat", answering(http.StatusInternalServerError, `{"error":"model requires more system memory"}`))
	check(t, 32768, asked("m", 99999))
	s.set("/api/chat", healthy)
	check(t, 4096, asked("m", 4096))
}

func TestOllamaReply(t *testing.T) {
	s := ollamaSite()
	s.set("/api/chat", answering(http.StatusOK, `{"message":{"thinking":"r"},"done":false}
{"message":{"content":"a"},"done":false}
{"message":{"content":""},"done":false}
{"message":{"content":"b","tool_calls":[{"id":"c1","function":{"name":"f","arguments":{"n":1}}}]},"done":false}
{"message":{},"done":true,"done_reason":"stop","prompt_eval_count":11,"eval_count":3}
`))
	signs, shown := 0, ""
	client := connect(t, api.ModelSpec{}, s)
	req := Request{OnProgress: func() { signs++ }, OnText: func(text string) { shown = text }}
	reply := must(client.Complete(t.Context(), req))
	check(t, 3, signs)
	check(t, "ab", shown)
	check(t, &Reply{
		Message: Message{
			Role: Assistant, Content: "ab", Reasoning: "r", ToolCalls: []ToolCall{call("c1", "f", `{"n":1}`)},
			Opaque: reply.Message.Opaque,
		},
		Finish: FinishToolCalls, Usage: api.Usage{PromptTokens: 11, CompletionTokens: 3},
	}, reply)

	must(client.Complete(t.Context(), Request{Messages: []Message{reply.Message}}))
	_, body := s.take()
	check(t, true, strings.Contains(body, `"thinking":"r"`))
}

func TestOllamaFailures(t *testing.T) {
	const begun = `{"message":{"content":"a"},"done":false}` + "\n"
	for body, want := range map[string]string{
		begun:                            "stopped before its end",
		begun + `{"mess`:                 "unexpected EOF",
		begun + `{"error":"it crashed"}`: "it crashed",
		"<html>":                         "<html>",
		saying("ok", "stop"):             "not a chat reply",
	} {
		s := ollamaSite()
		s.set("/api/chat", answering(http.StatusOK, body))
		_, err := connect(t, api.ModelSpec{}, s).Complete(t.Context(), hello)
		checkError(t, err, want)
	}
}

func TestOllamaOverflowNamesTheWindow(t *testing.T) {
	s := ollamaSite()
	s.set("/api/chat", answering(http.StatusBadRequest, `{"error":"the input length exceeds the context length"}`))
	_, err := connect(t, api.ModelSpec{}, s).Complete(t.Context(), Request{Window: 3000})
	overflow, ok := errors.AsType[*OverflowError](err)
	if !ok || overflow.Window != 3000 {
		t.Errorf("error = %#v, want an overflow of 3000", err)
	}
}

func TestOllamaModelThatCannotThink(t *testing.T) {
	s := ollamaSite()
	healthy := s.pages["/api/chat"]
	s.set("/api/chat", func(w http.ResponseWriter, r *http.Request) {
		if _, body := s.take(); strings.Contains(body, `"think"`) {
			answering(http.StatusBadRequest, `{"error":"\"m\" does not support thinking"}`)(w, r)
			return
		}
		healthy(w, r)
	})
	reply := must(connect(t, api.ModelSpec{}, s).Complete(t.Context(), Request{Thinking: new(true), ReasoningEffort: "high"}))
	check(t, "ok", reply.Message.Content)
}
