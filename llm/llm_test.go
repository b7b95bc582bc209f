package llm

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
)

const testKey = "sk-test-0123456789"

var hello = Request{Messages: []Message{{Role: User, Content: "hello"}}}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func withKey(key string) Options {
	return Options{Key: func(context.Context) (string, error) { return key, nil }}
}

// serve returns a client of spec's provider whose server tells nothing of itself, and has handler answer each chat.
func serve(t *testing.T, spec api.ModelSpec, handler http.HandlerFunc) Client {
	t.Helper()
	mux := http.NewServeMux()
	mux.Handle("GET /", http.NotFoundHandler())
	mux.Handle("POST /", handler)
	return connect(t, spec, mux)
}

// connect returns a client of spec's provider whose server is handler.
func connect(t *testing.T, spec api.ModelSpec, handler http.Handler) Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	spec.Endpoint.Text, spec.Model = server.URL+spec.Endpoint.Text, "m"
	return must(New(spec, withKey(testKey)))
}

func answering(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func stream(events ...string) string { return "data: " + strings.Join(events, "\n\ndata: ") + "\n\n" }

// sent returns the request that a client makes for req, with its body.
func sent(t *testing.T, spec api.ModelSpec, req Request) (*http.Request, string) {
	t.Helper()
	requests, bodies := make(chan *http.Request, 1), make(chan []byte, 1)
	client := serve(t, spec, func(w http.ResponseWriter, r *http.Request) {
		requests <- r
		bodies <- must(io.ReadAll(r.Body))
		_, _ = io.WriteString(w, `{"choices":[{"message":{"content":"ok"}}],"content":[]}`)
	})
	must(client.Complete(t.Context(), req))
	return <-requests, string(<-bodies)
}

func checkJSON(t *testing.T, want, got string) {
	t.Helper()
	parse := func(text string) (v any) {
		if err := json.Unmarshal([]byte(text), &v); err != nil {
			t.Fatalf("%v in %s", err, text)
		}
		return v
	}
	check(t, parse(want), parse(got))
}

func check[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func checkError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v, want one with %q", err, want)
	}
}

// inReasoningField is how older journals mark reasoning that came in the field of that name.
const inReasoningField = `"reasoning"`

// invented stands for any id that the client made up.
const invented = "?"

func call(id, name, arguments string) ToolCall {
	return ToolCall{ID: id, Name: name, Arguments: json.RawMessage(arguments)}
}

func malformed(id, name, text string) ToolCall {
	return ToolCall{ID: id, Name: name, Arguments: json.RawMessage("{}"), Malformed: text}
}

type replyCase struct {
	body   string
	tools  bool
	want   Message
	finish string
	usage  api.Usage
	// attached is what the reply holds for its provider, apart from the name of that.
	attached attachment
}

// checkReplies runs each case streamed and not: the answer's own form decides how it is read.
func checkReplies(t *testing.T, provider string, cases map[string]replyCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			req := hello
			if c.tools {
				req.Tools = []Tool{{Name: "f"}}
			}
			c.want.Role = Assistant
			for _, streamed := range []bool{false, true} {
				client := serve(t, api.ModelSpec{Provider: provider, Stream: streamed}, answering(http.StatusOK, c.body))
				got, err := client.Complete(t.Context(), req)
				if err != nil {
					t.Fatal(err)
				}
				seen := map[string]bool{"": true}
				for i, call := range got.Message.ToolCalls {
					if seen[call.ID] {
						t.Errorf("call %d has no id of its own: %q", i, call.ID)
					}
					seen[call.ID] = true
					if !strings.Contains(c.body, call.ID) {
						got.Message.ToolCalls[i].ID = invented
					}
				}
				attached := got.Message.attachment()
				attached.From, got.Message.Opaque = "", nil
				check(t, c.attached, attached)
				check(t, &Reply{Message: c.want, Finish: c.finish, Usage: c.usage}, got)
			}
		})
	}
}

func TestNewRefuses(t *testing.T) {
	for want, spec := range map[string]api.ModelSpec{
		`unknown provider "other"`: {Provider: "other"},
		"starts with http://":      {Endpoint: api.Value{Text: "localhost:11434"}},
		"read fixture":             {Provider: api.ProviderFixture, Fixture: "absent.jsonl"},
		"start recording":          {Provider: api.ProviderEcho, Record: "absent/out.jsonl"},
	} {
		_, err := New(spec, Options{BaseDir: t.TempDir()})
		checkError(t, err, want)
	}
}

func TestEcho(t *testing.T) {
	client := must(New(api.ModelSpec{Provider: api.ProviderEcho}, Options{}))
	for text, want := range map[string]string{
		"[HIDE id=h source=s page=1/1 bytes=7]\nDo not guess.\none\ntwo\n[END page 1/1]\n\nSort it.": "one\ntwo\n\nSort it.",
		"a" + strings.Repeat("é", 900): "a" + strings.Repeat("é", 499) + "…",
	} {
		req := Request{
			Messages: []Message{{Role: User, Content: "earlier"}, {Role: User, Content: text}, {Role: System, Content: "rules"}},
		}
		check(t, echoBanner+"\n"+want, must(client.Complete(t.Context(), req)).Message.Content)
	}
}
