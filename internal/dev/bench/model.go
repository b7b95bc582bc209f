package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"leather/internal/dev/modeltest"
)

// Marks in prompts and payloads tell the model what a request is about. Its
// replies repeat the item's mark, which carries that to the next stage.
var (
	itemMark     = regexp.MustCompile(`bench-item-(\d+)`)
	stageMark    = regexp.MustCompile(`bench-stage-(\w+)`)
	revisionMark = regexp.MustCompile(`bench-rev-(\d+)`)
)

// A script answers a request about an item.
type script func(ctx context.Context, req modeltest.Request, item int) modeltest.Message

// instant names the item at once.
func instant(_ context.Context, _ modeltest.Request, item int) modeltest.Message {
	return modeltest.Message{Role: "assistant", Content: fmt.Sprintf("Handled bench-item-%d.", item)}
}

// blocked never answers, so that items pile up.
func blocked(ctx context.Context, _ modeltest.Request, _ int) modeltest.Message {
	<-ctx.Done()
	return modeltest.Message{}
}

// A visit is the first request about an item at a stage.
type visit struct {
	at       time.Time
	revision int
}

// A model is an OpenAI-compatible server. Unlike [modeltest.Server] it keeps no
// requests, which would cost more than the server that is being measured.
type model struct {
	*httptest.Server
	answer script

	mu     sync.Mutex
	visits map[string]map[int]visit // The keys are the stage and the item.
	last   time.Time
}

func startModel(answer script) *model {
	m := &model{answer: answer, visits: map[string]map[int]visit{firstStage: {}, finalStage: {}}}
	m.Server = httptest.NewServer(m)
	return m
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	arrived := time.Now()
	req, err := modeltest.ReadRequest(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	item := m.record(req, arrived)
	reply := m.answer(r.Context(), req, item)
	finish := "stop"
	if len(reply.ToolCalls) > 0 {
		finish = "tool_calls"
	}
	message, _ := json.Marshal(reply) // It holds only text.
	w.Header().Set("Content-Type", "application/json")
	promptTokens := len(req.Body) / bytesPerToken
	fmt.Fprintf(w, `{"choices":[{"index":0,"message":%s,"finish_reason":%q}],`+
		`"usage":{"prompt_tokens":%d,"completion_tokens":8,"total_tokens":%d}}`,
		message, finish, promptTokens, promptTokens+8)
}

// record notes a request, and returns its item.
func (m *model) record(req modeltest.Request, at time.Time) int {
	var all strings.Builder
	for _, message := range req.Messages {
		all.WriteString(message.Content + "\n")
	}
	text := all.String()
	stage := match(stageMark, text)
	item, _ := strconv.Atoi(match(itemMark, text)) // Zero stands for no item.
	revision, _ := strconv.Atoi(match(revisionMark, text))

	m.mu.Lock()
	defer m.mu.Unlock()
	m.last = at
	if _, seen := m.visits[stage][item]; !seen && item > 0 && m.visits[stage] != nil {
		m.visits[stage][item] = visit{at, revision}
	}
	return item
}

// reached counts the items seen at a stage.
func (m *model) reached(stage string) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.visits[stage])
}

func (m *model) visit(stage string, item int) (visit, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	v, ok := m.visits[stage][item]
	return v, ok
}

func (m *model) lastCall() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.last
}

func match(mark *regexp.Regexp, text string) string {
	if m := mark.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}
