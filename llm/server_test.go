package llm

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"leather/api"
)

// A site is a server that has a fixed answer for each path, and notes what it is asked.
type site struct {
	mu     sync.Mutex
	pages  map[string]http.HandlerFunc // "" answers every other path
	asked  []string
	posted string
}

func newSite(pages map[string]string) *site {
	s := &site{pages: map[string]http.HandlerFunc{"": http.NotFound}}
	for path, body := range pages {
		s.pages[path] = answering(http.StatusOK, body)
	}
	return s
}

func (s *site) set(path string, handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pages[path] = handler
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := must(io.ReadAll(r.Body))
	s.mu.Lock()
	s.asked, s.posted = append(s.asked, r.RequestURI), string(body)
	page := s.pages[r.RequestURI]
	if page == nil {
		page = s.pages[""]
	}
	s.mu.Unlock()
	if r.Header.Get("Authorization") != "Bearer "+testKey && r.Header.Get("X-Api-Key") != testKey {
		page = answering(http.StatusUnauthorized, "")
	}
	page(w, r)
}

// take returns the paths that were asked for since it was last called, and the last body.
func (s *site) take() (paths, body string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	paths, s.asked = strings.Join(s.asked, " "), nil
	return paths, s.posted
}

func hangUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func llamaCppSite(caps string) *site {
	return newSite(map[string]string{
		"/props": `{"default_generation_settings":{"n_ctx":4096},"total_slots":4,"modalities":{"vision":false},
			"chat_template_caps":{` + caps + `}}`,
		"/v1/chat/completions": saying("ok", "stop"),
	})
}

func ollamaSite() *site {
	return newSite(map[string]string{
		"/api/version": `{"version":"0.24.0"}`,
		"/api/show":    shown("", 32768),
		"/api/ps":      `{"models":[{"name":"other:latest","context_length":30000}]}`,
		"/api/chat":    `{"message":{"content":"ok"},"done":true,"done_reason":"stop"}`,
	})
}

func shown(parameters string, trained int) string {
	return string(encode(map[string]any{
		"parameters": parameters, "capabilities": []string{"completion", "tools"},
		"model_info": map[string]any{"general.architecture": "llama", "llama.context_length": trained},
	}))
}

func TestDescribe(t *testing.T) {
	yes, no := new(true), new(false)
	ollamaWith := func(path, body string) *site {
		s := ollamaSite()
		s.set(path, answering(http.StatusOK, body))
		return s
	}
	ollama := func(window, trained int) Capabilities {
		return Capabilities{Server: "Ollama", Window: window, MaxWindow: trained, Tools: yes, Images: no}
	}
	listing := func(path, fields string) *site {
		return newSite(map[string]string{path: `{"data":[{"id":"other","max_model_len":1},{"id":"m",` + fields + `}]}`})
	}
	for name, c := range map[string]struct {
		spec api.ModelSpec
		site *site
		want Capabilities
	}{
		"llama.cpp": {
			site: llamaCppSite(`"supports_tools":true`),
			want: Capabilities{Server: "llama.cpp", Window: 4096, MaxWindow: 4096, Slots: 4, Tools: yes, Images: no},
		},
		"llama.cpp as a router": {
			site: newSite(map[string]string{
				"/props":         `{"role":"router","default_generation_settings":{"n_ctx":0}}`,
				"/props?model=m": `{"default_generation_settings":{"n_ctx":512}}`,
			}),
			want: Capabilities{Server: "llama.cpp", Window: 512, MaxWindow: 512},
		},
		"Ollama":                  {site: ollamaSite(), want: ollama(8192, 32768)},
		"Ollama, trained on less": {site: ollamaWith("/api/show", shown("num_ctx 9000", 2048)), want: ollama(2048, 2048)},
		"Ollama, with a parameter": {
			site: ollamaWith("/api/show", shown("stop \"x\"\nnum_ctx    9000", 32768)), want: ollama(9000, 32768),
		},
		"Ollama, loaded": {
			site: ollamaWith("/api/ps", `{"models":[{"name":"m:latest","context_length":16384}]}`), want: ollama(16384, 32768),
		},
		"vLLM": {
			site: listing("/v1/models", `"owned_by":"vllm","max_model_len":7000`),
			want: Capabilities{Server: "vLLM", Window: 7000, MaxWindow: 7000},
		},
		"OpenRouter": {
			spec: api.ModelSpec{Endpoint: api.Value{Text: "/api/v1"}},
			site: listing("/api/v1/models",
				`"context_length":9,"supported_parameters":["seed"],"architecture":{"input_modalities":["text","image"]}`),
			want: Capabilities{Window: 9, MaxWindow: 9, Tools: no, Images: yes},
		},
		"the loaded window comes before the largest": {
			site: listing("/v1/models", `"max_context_length":9,"loaded_context_length":5,"capabilities":["odd"]`),
			want: Capabilities{Window: 5, MaxWindow: 5},
		},
		"Anthropic": {
			spec: api.ModelSpec{Provider: api.ProviderAnthropic},
			site: newSite(map[string]string{
				"/v1/models/m": `{"type":"model","max_input_tokens":200000,"capabilities":{"image_input":{"supported":true}}}`,
			}),
			want: Capabilities{Server: "Anthropic", Window: 200000, MaxWindow: 200000, Tools: yes, Images: yes},
		},
		"a Messages API that tells nothing": {spec: api.ModelSpec{Provider: api.ProviderAnthropic}, site: newSite(nil)},
		"a web page everywhere":             {site: newSite(map[string]string{"": "<html>"})},
	} {
		t.Run(name, func(t *testing.T) {
			check(t, c.want, must(Describe(t.Context(), connect(t, c.spec, c.site), "")))
		})
	}
}

func TestDescribeFailsWhileThereIsNoAnswer(t *testing.T) {
	for name, c := range map[string]struct {
		site    *site
		path    string
		handler http.HandlerFunc
		want    string
	}{
		"loading":     {llamaCppSite(""), "/props", answering(503, `{"error":{"message":"Loading model"}}`), "oading"},
		"unreachable": {ollamaSite(), "/api/version", hangUp, "EOF"},
		"not pulled":  {ollamaSite(), "/api/show", answering(404, `{"error":"model 'm' not found"}`), "not found"},
	} {
		t.Run(name, func(t *testing.T) {
			client, healthy := connect(t, api.ModelSpec{}, c.site), c.site.pages[c.path]
			c.site.set(c.path, c.handler)
			_, err := Describe(t.Context(), client, "")
			checkError(t, err, c.want)
			c.site.set(c.path, healthy)
			check(t, true, must(Describe(t.Context(), client, "")).Window > 0)
		})
	}
}

func TestAnUnknownServerIsAskedOnceUnderItsOwnPath(t *testing.T) {
	const chat = "/llm/v1/chat/completions?k=1"
	for path, want := range map[string]string{"": "/llm/props?k=1", chat: "/llm/props?k=1 /llm/api/version?k=1"} {
		s := newSite(map[string]string{path: saying("ok", "stop")})
		client := connect(t, api.ModelSpec{Endpoint: api.Value{Text: "/llm/v1?k=1"}}, s)
		var calls sync.WaitGroup
		for range 3 {
			calls.Go(func() { must(client.Complete(t.Context(), hello)) })
		}
		calls.Wait()
		check(t, Capabilities{}, must(Describe(t.Context(), client, "")))
		paths, _ := s.take()
		check(t, want+strings.Repeat(" "+chat, 3)+" /llm/v1/models?k=1", paths)
	}
}

func TestAVersionAloneDoesNotMakeOllama(t *testing.T) {
	s := newSite(map[string]string{"/api/version": `{"version":"2"}`, "/v1/chat/completions": saying("ok", "stop")})
	check(t, "ok", must(connect(t, api.ModelSpec{}, s).Complete(t.Context(), hello)).Message.Content)
}

func TestAGatewayThatFailsOnOtherPathsIsUsable(t *testing.T) {
	for _, failure := range []http.HandlerFunc{answering(403, ""), answering(503, ""), hangUp} {
		s := newSite(map[string]string{"/v1/chat/completions": saying("ok", "stop")})
		s.set("", failure)
		client := connect(t, api.ModelSpec{}, s)
		must(client.Complete(t.Context(), hello))
		s.take()
		must(client.Complete(t.Context(), hello))
		paths, _ := s.take()
		check(t, "/v1/chat/completions", paths)
	}
}

func TestOllamaThatIsDownForAMomentIsStillOllama(t *testing.T) {
	for failures := range 5 {
		s, left := ollamaSite(), make(chan struct{}, failures)
		s.set("/v1/chat/completions", answering(http.StatusBadRequest, `{"error":{"message":"[] is too short"}}`))
		client := connect(t, api.ModelSpec{}, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			select {
			case left <- struct{}{}:
				w.WriteHeader(http.StatusBadGateway)
			default:
				s.ServeHTTP(w, r)
			}
		}))
		reply, err := client.Complete(t.Context(), hello)
		for err != nil {
			if kind(err) != Unreachable {
				t.Fatalf("after %d failures: %v", failures, err)
			}
			reply, err = client.Complete(t.Context(), hello)
		}
		check(t, "ok", reply.Message.Content)
	}
}

func TestAServerIsIdentifiedAgainAfterItWasGone(t *testing.T) {
	s := ollamaSite()
	s.set("/props", llamaCppSite("").pages["/props"])
	s.set("/v1/chat/completions", hangUp)
	client := connect(t, api.ModelSpec{}, s)
	_, err := client.Complete(t.Context(), hello)
	check(t, Unreachable, kind(err))
	s.set("/props", http.NotFound)
	check(t, "ok", must(client.Complete(t.Context(), hello)).Message.Content)
}

func TestLlamaCppStreamsWithProgress(t *testing.T) {
	s := llamaCppSite("")
	s.set("/v1/chat/completions", answering(http.StatusOK, ": alive\n\n"+stream(
		`{"choices":[{"delta":{"role":"assistant"}}],"prompt_progress":{"total":11,"processed":10}}`,
		`{"choices":[{"delta":{"role":"assistant","content":null}}]}`,
		`{"choices":[{"delta":{"reasoning_content":"r"}}]}`,
		`{"choices":[{"delta":{"content":"a"},"finish_reason":"stop"}]}`,
		`{"choices":[],"usage":{"prompt_tokens":11,"completion_tokens":2},"timings":{"cache_n":10}}`, "[DONE]")))
	signs := 0
	req := Request{Messages: hello.Messages, Thinking: new(false), OnProgress: func() { signs++ }}
	reply := must(connect(t, api.ModelSpec{}, s).Complete(t.Context(), req))
	check(t, 3, signs)
	check(t, api.Usage{PromptTokens: 11, CompletionTokens: 2, CachedTokens: 10}, reply.Usage)
	_, body := s.take()
	checkJSON(t, `{"model":"m","messages":[{"role":"user","content":"hello"}],"stream":true,"return_progress":true,
		"stream_options":{"include_usage":true},"chat_template_kwargs":{"enable_thinking":false}}`, body)
}

func TestLlamaCppIsNotSentWhatItsTemplateWouldDrop(t *testing.T) {
	s := llamaCppSite(`"supports_tools":false,"supports_tool_calls":false,"supports_system_role":false`)
	client := connect(t, api.ModelSpec{}, s)
	_, err := client.Complete(t.Context(), Request{Messages: hello.Messages, Tools: []Tool{{Name: "f"}}})
	check(t, ToolsUnsupported, kind(err))

	must(client.Complete(t.Context(), Request{Messages: script("system s", "user u", "call f", "tool r", "user end")}))
	_, body := s.take()
	var got struct{ Messages []Message }
	check(t, nil, json.Unmarshal([]byte(body), &got))
	check(t, script("user s\n\nu", "assistant I called f with {}.", "user The tool f returned:\nr\n\nend"), got.Messages)
}
