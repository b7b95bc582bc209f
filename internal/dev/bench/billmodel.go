package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"

	"leather/internal/dev/modeltest"
)

// bytesPerToken is how the metered model counts.
const bytesPerToken = 4

// meteredReply stands for a page's notes or an answer. It is 100 tokens long.
var meteredReply = strings.Repeat("A disk was found full. ", 20)[:100*bytesPerToken]

// A bill is what a job cost. Cached tokens are among the prompt's.
type bill struct {
	calls, promptTokens, cachedTokens int
}

func (b bill) cachedPercent() float64 { return 100 * float64(b.cachedTokens) / float64(b.promptTokens) }

// A meteredModel is an OpenAI-compatible server that keeps the bill. Like a
// slot of llama.cpp, it has cached what a prompt's start shares with the last one.
type meteredModel struct {
	*httptest.Server
	window int

	mu      sync.Mutex
	bill    bill
	prompts []string
}

func startMeteredModel(window int) *meteredModel {
	m := &meteredModel{window: window}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/models", m.describe)
	mux.HandleFunc("POST /v1/chat/completions", m.chat)
	m.Server = httptest.NewServer(mux)
	return m
}

func (m *meteredModel) describe(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"data":[{"id":%q,"max_model_len":%d}]}`, meteredModelID, m.window)
}

func (m *meteredModel) chat(w http.ResponseWriter, r *http.Request) {
	req, err := modeltest.ReadRequest(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	prompt := render(req)
	size := len(prompt) / bytesPerToken
	if size+req.MaxTokens > m.window {
		m.chargeRefusal()
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"error":{"message":"This model's maximum context length is %d tokens."}}`, m.window)
		return
	}
	cached := m.charge(prompt)
	fmt.Fprintf(w, `{"choices":[{"message":{"role":"assistant","content":%q},"finish_reason":"stop"}],`, meteredReply)
	fmt.Fprintf(w, `"usage":{"prompt_tokens":%d,"completion_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d}}}`,
		size, len(meteredReply)/bytesPerToken, cached)
}

// render lays a request out as chat templates do, with the tools at the start.
func render(req modeltest.Request) string {
	var prompt strings.Builder
	for _, tool := range req.Tools {
		fmt.Fprintf(&prompt, `{"type":"function","function":{"name":%q,"description":%q,"parameters":%s}}`+"\n",
			tool.Name, tool.Description, tool.Parameters)
	}
	for _, message := range req.Messages {
		fmt.Fprintf(&prompt, "<%s>\n%s\n", message.Role, message.Content)
		for _, call := range message.ToolCalls {
			fmt.Fprintf(&prompt, "%s %s\n", call.Name, call.Arguments)
		}
	}
	return prompt.String()
}

// charge adds a call to the bill, and returns its cached tokens.
func (m *meteredModel) charge(prompt string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	cached := 0
	if len(m.prompts) > 0 {
		cached = commonPrefix(m.prompts[len(m.prompts)-1], prompt) / bytesPerToken
	}
	m.prompts = append(m.prompts, prompt)
	m.bill.calls++
	m.bill.promptTokens += len(prompt) / bytesPerToken
	m.bill.cachedTokens += cached
	return cached
}

// chargeRefusal adds a call that cost no tokens.
func (m *meteredModel) chargeRefusal() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.bill.calls++
}

func commonPrefix(a, b string) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

func (m *meteredModel) total() bill {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.bill
}

// readPercent returns the share of a text's lines that were whole in some prompt.
func (m *meteredModel) readPercent(text string) float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := strings.Join(m.prompts, "\x00")
	lines := strings.Split(strings.TrimSpace(text), "\n")
	read := 0
	for _, line := range lines {
		if strings.Contains(all, line) {
			read++
		}
	}
	return 100 * float64(read) / float64(len(lines))
}
