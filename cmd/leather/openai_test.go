package main

import (
	"bufio"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
)

// asked is a server with the agent helper and the curing triage exposed, and a token that may ask them.
type asked struct {
	*workspace
	server     *process
	url, token string
}

func serveAsked(w *workspace, helper string, more ...string) *asked {
	w.t.Helper()
	w.write("ws/all.yaml", manifests(append(more, "Agent helper {expose: true, systemPrompt: Help., "+helper+"}",
		"Agent sorter {systemPrompt: Sort.}", "Curing triage {agent: sorter, queue: inbox, maxAttempts: 1, expose: true}")...))
	a := &asked{workspace: w, token: strings.TrimSpace(w.run("token", "create", "webui", "--scope", "ask"))}
	a.restart("127.0.0.1:0")
	return a
}

func (a *asked) restart(addr string) {
	a.t.Helper()
	a.server = a.serve("-f", "ws", "--api", "--api-addr", addr)
	a.url = a.server.url()
}

// complete posts a chat completion. The test's end closes its reply.
func (a *asked) complete(body string) (status int, id string, reply io.ReadCloser) {
	a.t.Helper()
	req, err := http.NewRequestWithContext(a.t.Context(), http.MethodPost, a.url+"/v1/chat/completions", strings.NewReader(body))
	must(a.t, err)
	req.Header.Set("Authorization", "Bearer "+a.token)
	resp, err := (&http.Client{Timeout: patience}).Do(req)
	must(a.t, err)
	a.t.Cleanup(func() { _ = resp.Body.Close() })
	return resp.StatusCode, resp.Header.Get("X-Request-Id"), resp.Body
}

// expect checks that a completion gets a status, and that its reply holds each of the texts.
func (a *asked) expect(status int, body string, texts ...string) {
	a.t.Helper()
	got, _, sent := a.complete(body)
	reply, err := io.ReadAll(sent)
	must(a.t, err)
	for _, text := range texts {
		if got != status || !strings.Contains(string(reply), text) {
			a.t.Errorf("%s\ngot %d %s\nwant %d with %s", body, got, reply, status, text)
		}
	}
}

// chunks is a streamed completion.
type chunks struct {
	t     testing.TB
	body  io.Closer
	lines *bufio.Scanner
	// id is the completion's, and text its content so far.
	id, text string
}

func (a *asked) stream(text string) *chunks {
	a.t.Helper()
	_, id, body := a.complete(`{"model": "helper", "stream": true, "messages": [{"role": "user", "content": "` + text + `"}]}`)
	return &chunks{t: a.t, body: body, lines: bufio.NewScanner(body), id: id}
}

// until reads up to the first line that holds a text.
func (c *chunks) until(want string) {
	c.t.Helper()
	for c.lines.Scan() {
		var chunk struct {
			Choices []struct{ Delta struct{ Content string } }
		}
		if json.Unmarshal([]byte(strings.TrimPrefix(c.lines.Text(), "data: ")), &chunk) == nil && len(chunk.Choices) > 0 {
			c.text += chunk.Choices[0].Delta.Content
		}
		if strings.Contains(c.lines.Text(), want) {
			return
		}
	}
	c.t.Fatalf("the stream ended without %q, after the text %q", want, c.text)
}

func TestACompletionBringsItsHistoryAndItsOptions(t *testing.T) {
	t.Parallel()
	a := serveAsked(newWorkspace(t), "cache: {enabled: true}")
	file := `{"type": "file", "file": {"filename": "%s", "file_data": "data:text/plain;base64,%s"}}`
	conversation := `[{"role": "system", "content": "Be {{brief}}."},
		{"role": "user", "content": [` + fmt.Sprintf(file, "old.txt", base64.StdEncoding.EncodeToString([]byte("plums"))) + `]},
		{"role": "assistant", "content": "Noted.", "refusal": null},
		{"role": "user", "content": [{"type": "text", "text": "And these?"}, ` +
		fmt.Sprintf(file, "new.txt", base64.StdEncoding.EncodeToString([]byte("pears"))) + `]}]`
	for i, model := range []string{"helper", "triage"} {
		a.expect(200, `{"model": "`+model+`", "n": 1, "presence_penalty": 0.0, "seed": null, "messages": `+conversation+`}`,
			"Be {{brief}}.|", "And these?", "pears", `"finish_reason":"stop"`)
		if sent := a.model.Requests()[i].Messages; len(sent) != 4 || !strings.Contains(sent[1].Content, "plums") {
			t.Errorf("%s sent the model %+v", model, sent)
		}
	}

	a.model.Reply(func(r modeltest.Request) modeltest.Response {
		return modeltest.Response{Content: fmt.Sprint("at ", *r.Temperature, " within ", r.MaxTokens), Finish: "length"}
	})
	a.expect(200, `{"model": "helper", "temperature": 0.25, "max_tokens": 7, "messages": `+conversation+`}`,
		`"at 0.25 within 7"`, `"finish_reason":"length"`)
	for _, run := range items[api.Run](a.workspace, "runs") {
		if run.AskedBy != "webui" {
			t.Errorf("%s was asked by %q", run.Name, run.AskedBy)
		}
	}
}

func TestACompletionIsRefusedByTheFieldAtFault(t *testing.T) {
	t.Parallel()
	a := serveAsked(newWorkspace(t), "")
	const hi = `"messages": [{"role": "user", "content": "Hi"}]`
	parts := func(part string) string { return `"messages": [{"role": "user", "content": [` + part + `]}]` }
	for fields, want := range map[string]string{
		hi + `, "tools": [{"type": "function"}]`:                 `"param":"tools"`,
		hi + `, "n": 2`:                                          `"param":"n"`,
		hi + `, "stop": ["\n"]`:                                  `"param":"stop"`,
		hi + `, "top_k": 4`:                                      `"param":"top_k"`,
		hi + `, "temperature": "hot"`:                            `"param":"temperature"`,
		hi + `, "temperature": 9`:                                "temperature must be from 0 to 2",
		hi + `, "model": "triage", "top_p": 0.5`:                 `"param":"top_p"`,
		`"messages": []`:                                         `"param":"messages"`,
		`"messages": [{"role": "tool", "content": "4"}]`:         `"param":"messages[0]"`,
		`"messages": [{"role": "user", "content": 4}]`:           `"param":"messages[0].content"`,
		parts(`{"type": "input_audio"}`):                         `"param":"messages[0].content[0].type"`,
		parts(`{"type": "file", "file": {"file_id": "file-1"}}`): "keeps no uploads",

		parts(`{"type": "image_url", "image_url": {"url": "` + a.model.URL + `/cat.png"}}`): "fetches no address",

		hi + `, "response_format": {"type": "json_schema", "json_schema": {"schema":
			{"$ref": "#/$defs/a", "$defs": {"a": {"allOf": [{"$ref": "#/$defs/a"}]}}}}}`: "refers to itself",
	} {
		a.expect(400, `{"model": "helper", `+fields+`}`, want, `"type":"invalid_request_error"`)
	}
	a.expect(404, `{"model": "sorter", `+hi+`}`, `"code":"model_not_found"`)
	if stored := items[api.Hide](a.workspace, "hides"); len(stored) > 0 {
		t.Errorf("a refused request has stored %v", stored)
	}
}

// drippingModel returns the URL of a model that streams the start of its reply, and the rest once more is closed.
func drippingModel(t *testing.T, more <-chan struct{}) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			http.NotFound(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, `data: {"choices": [{"delta": {"content": "Once upon"}}]}`+"\n\n")
		w.(http.Flusher).Flush()
		select {
		case <-more:
			fmt.Fprint(w, `data: {"choices": [{"delta": {"content": " a time."}, "finish_reason": "stop"}]}`+"\n\ndata: [DONE]\n\n")
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// expectDrips checks that the start of a dripping model's reply arrives before the rest has been written.
func (a *asked) expectDrips(more chan<- struct{}) {
	a.t.Helper()
	story := a.stream("A story")
	story.until("Once")
	close(more)
	story.until("[DONE]")
	if story.text != "Once upon a time." {
		a.t.Errorf("the stream adds up to %q", story.text)
	}
}

func TestACompletionStreamsAsTheModelWritesAndEndsWithItsClient(t *testing.T) {
	t.Parallel()
	w, more := newWorkspace(t), make(chan struct{})
	w.env = append(w.env, "LEATHER_LLM_ENDPOINT="+drippingModel(t, more))
	a := serveAsked(w, "budget: {runsPerDay: 2}")

	left := a.stream("Never mind")
	left.until("Once")
	must(t, left.body.Close())
	w.shows("Cancelled", "get", "runs")

	a.expectDrips(more)

	waiting := a.stream("One too many")
	waiting.until(`"reasoning_content":"Queued: agent/helper is not ready (BudgetExhausted)`)
	must(t, waiting.body.Close())
	w.eventually("the message to be withdrawn", func() bool {
		_, _, code := w.try("", "answer", waiting.id)
		return code == 1
	})
}

func TestAParkedCompletionSaysSoAndOutlastsAKill(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		if r.Last().Role == "tool" {
			return modeltest.Response{Content: "Written."}
		}
		arguments := `{"path": "` + r.LastUser() + `", "content": "x"}`
		return modeltest.Response{ToolCalls: []modeltest.ToolCall{{Name: "write_file", Arguments: arguments}}}
	})
	a := serveAsked(w, "toolsets: [guarded]", "Toolset guarded {tools: [write_file], requireApproval: [write_file]}")
	phone := strings.TrimSpace(w.run("token", "create", "phone", "--scope", "approve"))
	approve := func() {
		pending := items[api.Approval](w, "approvals")[0].Name
		if _, stderr, code := w.try("", "approve", pending, "--server", a.url, "--token", a.token); code != 1 {
			t.Errorf("the asker's own approval: exit %d, %s", code, stderr)
		}
		if _, stderr, _ := w.try("", "approve", pending, "--server", a.url, "--token", phone); stderr != "" {
			t.Errorf("the approval: %s", stderr)
		}
	}

	first := a.stream("first.txt")
	first.until(`"reasoning_content":"Parked: its call of write_file waits for leather approve`)
	approve()
	first.until("[DONE]")
	if first.text != "Written." {
		t.Errorf("the answer is %q", first.text)
	}
	if by := items[api.Approval](w, "approvals")[0].DecidedBy; by != "token phone from 127.0.0.1" {
		t.Errorf("the approval was decided by %q", by)
	}

	second := a.stream("second.txt")
	second.until("Parked")
	a.server.kill()
	a.restart("127.0.0.1:0")
	approve()
	if answer := w.run("answer", second.id, "--wait", "--server", a.url, "--token", a.token); answer != "Written.\n" {
		t.Errorf("after the kill the answer is %q", answer)
	}
	_, err := os.Stat(w.path("ws/second.txt"))
	must(t, err)
	if calls := len(w.model.Requests()); calls != 4 {
		t.Errorf("the model was called %d times", calls)
	}
}
