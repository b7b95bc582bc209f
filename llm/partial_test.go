package llm_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"leather/api"
	"leather/llm"
)

// trickle returns a client whose server streams text a character at a time.
func trickle(t *testing.T, provider, text string) llm.Client {
	t.Helper()
	start, piece, end := `{"choices":[{"delta":{"role":"assistant"}}]}`, `{"choices":[{"delta":{"content":%s}}]}`, "[DONE]"
	if provider == api.ProviderAnthropic {
		start = `{"type":"content_block_start","content_block":{"type":"text"}}`
		piece, end = `{"type":"content_block_delta","delta":{"text":%s}}`, `{"type":"message_stop"}`
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			http.NotFound(w, r)
			return
		}
		var asked struct{ Stream bool }
		if json.NewDecoder(r.Body).Decode(&asked) != nil || !asked.Stream {
			t.Error("no stream was asked for")
		}
		fmt.Fprintf(w, "data: %s\n\n", start)
		for _, c := range text {
			quoted, _ := json.Marshal(string(c))
			fmt.Fprintf(w, "data: "+piece+"\n\n", quoted)
		}
		fmt.Fprintf(w, "data: %s\n\n", end)
	}))
	t.Cleanup(server.Close)
	client, err := llm.New(api.ModelSpec{Provider: provider, Endpoint: api.Value{Text: server.URL}}, llm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func wantGrowth(t *testing.T, client llm.Client, want string) {
	t.Helper()
	var last string
	_, err := client.Complete(t.Context(), llm.Request{Tools: []llm.Tool{{Name: "ping"}}, OnText: func(soFar string) {
		last = soFar
		if !strings.HasPrefix(want, soFar) {
			t.Errorf("showed %q, which does not start %q", soFar, want)
		}
	}})
	if err != nil || last != want {
		t.Errorf("ended on %q, %v; want %q", last, err, want)
	}
}

func TestOnlyTheAnswerIsStreamed(t *testing.T) {
	for _, provider := range []string{api.ProviderOpenAI, api.ProviderAnthropic} {
		for text, want := range map[string]string{
			"a < b, <thin ice>":                                              "a < b, <thin ice>",
			"\n<think>a plan</think>\n\nHéllo":                               "Héllo",
			"<think>cut off":                                                 "",
			`Looking. <tool_call>{"name":"x"}</tool_call>`:                   "Looking.",
			"Looking.\n<function=ping><parameter=a>1</parameter></function>": "Looking.",
			`Looking.[TOOL_CALLS]ping[ARGS]{}`:                               "Looking.",
			"Looking.\n" + `{"name":"ping","parameters":{}}`:                 "Looking.",
			`{"name":"ping","parameters":{}}`:                                "",
			`<|python_tag|>{"name":"ping","parameters":{}}`:                  "",
			`[ping(host="a")]`:                                               "",
			"```tool_code\nping(host='a')\n```":                              "",
			`Looking. {"name":"ping","parameters":{}}`:                       "Looking.",
			"Fill in {host} first.":                                          "Fill in {host} first.",
			"ping is up":                                                     "ping is up",
			"It cuts at `</think>` too early.":                               "It cuts at `</think>` too early.",
			"The <tool_call> tag opens a call.":                              "The <tool_call> tag opens a call.",
			"So:\n```\n<tool_call>{}</tool_call>\n```\nSee?":                 "So:\n```\n<tool_call>{}</tool_call>\n```\nSee?",
		} {
			t.Run(provider+" "+text, func(t *testing.T) { wantGrowth(t, trickle(t, provider, text), want) })
		}
	}
}

func TestReasoningWithoutAnOpeningTagIsHeldBackOnceKnown(t *testing.T) {
	client := trickle(t, api.ProviderOpenAI, "a plan</think>\nHello")
	if _, err := client.Complete(t.Context(), llm.Request{OnText: func(string) {}}); err != nil {
		t.Fatal(err)
	}
	wantGrowth(t, client, "Hello")
}
