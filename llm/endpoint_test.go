package llm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"sync"
	"testing"
	"time"

	"leather/api"
	"leather/internal/dev/modeltest"
)

func TestEndpointForms(t *testing.T) {
	for base, want := range map[string]string{
		"": "/v1/chat/completions", "/": "/v1/chat/completions", "/v1/": "/v1/chat/completions",
		"/v1/chat/completions":        "/v1/chat/completions",
		"/api":                        "/api/v1/chat/completions",
		"/v1beta/openai":              "/v1beta/openai/chat/completions",
		"/d/chat/completions?api=new": "/d/chat/completions?api=new",
	} {
		r, _ := sent(t, api.ModelSpec{Endpoint: api.Value{Text: base}}, hello)
		check(t, want, r.RequestURI)
	}
}

// kind names what a caller would branch on.
func kind(err error) string {
	if outage, ok := errors.AsType[*OutageError](err); ok {
		return outage.Reason
	}
	if overflow, ok := errors.AsType[*OverflowError](err); ok {
		return fmt.Sprint("overflow ", overflow.Window)
	}
	return "plain"
}

func TestFailures(t *testing.T) {
	const anthropic = api.ProviderAnthropic
	const begun = `{"choices":[{"delta":{"tool_calls":[{"id":"1","function":{"name":"f","arguments":"{}"}}]},"finish_reason":""}]}`
	for name, c := range map[string]struct {
		provider         string
		status           int
		body, kind, text string
	}{
		"a bad request":       {"", 400, `{"error":{"message":"no such\nmodel"}}`, "plain", "status 400: no such model"},
		"a server error":      {"", 500, "", "plain", "status 500: Internal Server Error"},
		"an error under 200":  {"", 200, `{"error":"Unexpected endpoint"}`, "plain", "status 200: Unexpected endpoint"},
		"a web page":          {"", 200, "<html>rate limit</html>", "plain", "<html>"},
		"no choices":          {"", 200, `{"choices":[]}`, "plain", "no choices"},
		"another API":         {anthropic, 200, `{"choices":[]}`, "plain", "no content"},
		"an error mid-stream": {"", 200, stream(begun, `{"error":{"code":502,"message":"gone"}}`, "[DONE]"), Unreachable, "gone"},
		"an error field":      {"", 200, `error: {"code":500,"message":"broke"}`, "plain", "broke"},
		"finish reason error": {"", 200, stream(`{"choices":[{"finish_reason":"error"}]}`, "[DONE]"), "plain", "partway"},
		"a garbled event":     {"", 200, stream("{oops", "[DONE]"), "plain", "{oops"},
		"a stream that stops": {"", 200, stream(begun), Unreachable, "stopped before its end"},
		"a torn event":        {"", 200, stream(begun) + `data: {"cho`, Unreachable, "stopped before its end"},
		"Anthropic stops":     {anthropic, 200, stream(`{"type":"message_start"}`), Unreachable, "stopped before its end"},
		"Anthropic error event": {
			anthropic, 200, stream(`{"type":"error","error":{"type":"overloaded_error","message":"Busy"}}`), Overloaded,
			"Busy",
		},
		"529":                   {anthropic, 529, "busy", Overloaded, "status 529"},
		"502":                   {"", 502, "", Unreachable, "status 502"},
		"503":                   {"", 503, `{"error":{"message":"Loading model"}}`, Overloaded, "Loading model"},
		"504":                   {"", 504, "", Unreachable, "status 504"},
		"401 quoting the key":   {"", 401, `{"error":{"message":"bad key ` + testKey + `"}}`, KeyRejected, "bad key [REDACTED]"},
		"403":                   {"", 403, strings.Repeat("x", 490) + testKey, KeyRejected, "x[REDACTED]"},
		"429 worded as size":    {"", 429, "prompt is too long for your plan", Overloaded, "status 429"},
		"400 that is throttled": {"", 400, "ThrottlingException: prompt is too long, wait", Overloaded, "status 400"},
		"llama.cpp overflow": {
			"", 400, `{"error":{"code":400,"message":"big","type":"exceed_context_size_error","n_ctx":4096}}`,
			"overflow 4096", "status 400",
		},
		"vLLM overflow": {
			"", 400, `{"object":"error","message":"This model's maximum context length is 8192 tokens."}`, "overflow 8192",
			"status 400",
		},
		"OpenAI overflow": {"", 400, `{"error":{"message":"big","code":"context_length_exceeded"}}`, "overflow 0", "status 400"},
		"LM Studio overflow": {
			"", 400, `{"error":"Trying to keep the first 9000 tokens, but loaded with context length of only 2048 tokens"}`,
			"overflow 2048", "status 400",
		},
		"Anthropic overflow": {
			anthropic, 400, `{"type":"error","error":{"message":"prompt is too long: 210000 tokens > 200000 maximum"}}`,
			"overflow 200000", "status 400",
		},
		"a reply past the limit": {"", 200, strings.Repeat(" ", maxReplyBytes+1), "plain", "limit of 32 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := serve(t, api.ModelSpec{Provider: c.provider}, answering(c.status, c.body)).Complete(t.Context(), hello)
			checkError(t, err, c.text)
			check(t, c.kind, kind(err))
		})
	}
}

func TestRetryAfter(t *testing.T) {
	for header, want := range map[string]time.Duration{
		"7": 7 * time.Second, "soon": 0, "-1": 0, "Mon, 01 Jan 2001 00:00:00 GMT": 0,
	} {
		_, err := serve(t, api.ModelSpec{}, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", header)
			w.WriteHeader(http.StatusTooManyRequests)
		}).Complete(t.Context(), hello)
		outage, _ := errors.AsType[*OutageError](err)
		check(t, want, outage.RetryAfter)
	}
}

func TestBrokenConnections(t *testing.T) {
	t.Run("refused, without showing credentials in the URL", func(t *testing.T) {
		server := httptest.NewServer(http.NotFoundHandler())
		server.Close()
		_, err := must(New(api.ModelSpec{Endpoint: api.Value{Text: server.URL + "/?key=" + testKey}},
			Options{})).Complete(t.Context(), hello)
		check(t, Unreachable, kind(err))
		check(t, false, strings.Contains(err.Error(), testKey))
	})
	t.Run("dropped mid-reply", func(t *testing.T) {
		_, err := serve(t, api.ModelSpec{}, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, `{"choices":`)
		}).Complete(t.Context(), hello)
		check(t, Unreachable, kind(err))
	})
	t.Run("a redirect is not followed", func(t *testing.T) {
		other := modeltest.New(t)
		_, err := serve(t, api.ModelSpec{}, http.RedirectHandler(other.URL+"/v1/chat/completions",
			http.StatusTemporaryRedirect).ServeHTTP).Complete(t.Context(), hello)
		checkError(t, err, "status 307: redirected to "+other.URL)
		check(t, 0, len(other.Requests()))
	})
	t.Run("the caller's own cancellation is no outage", func(t *testing.T) {
		server := modeltest.New(t)
		server.Hold()
		ctx, cancel := context.WithCancel(t.Context())
		go func() { server.Await(1); cancel() }()
		_, err := must(New(api.ModelSpec{Endpoint: api.Value{Text: server.URL}}, Options{})).Complete(ctx, hello)
		check(t, "plain", kind(err))
		check(t, true, errors.Is(err, context.Canceled))
	})
}

func TestKeyIsReadAtEachCall(t *testing.T) {
	server := modeltest.New(t)
	var key string
	var fault error
	client := must(New(api.ModelSpec{Endpoint: api.Value{Text: server.URL}}, Options{
		Key: func(context.Context) (string, error) { return key, fault },
	}))
	for i, want := range []string{"", "Bearer first", "Bearer second"} {
		key = strings.TrimPrefix(want, "Bearer") + "\n"
		must(client.Complete(t.Context(), hello))
		check(t, want, server.Requests()[i].Header.Get("Authorization"))
	}
	key = "two\nlines"
	for _, fault = range []error{nil, errors.New("not set")} {
		_, err := client.Complete(t.Context(), hello)
		check(t, KeyMissing, kind(err))
	}
}

func TestConcurrentCallsKeepTheirConnections(t *testing.T) {
	const calls = 64
	var arrived sync.WaitGroup
	var mu sync.Mutex
	connections := map[string]bool{}
	client := serve(t, api.ModelSpec{}, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		connections[r.RemoteAddr] = true
		mu.Unlock()
		arrived.Done()
		arrived.Wait()
		_, _ = io.WriteString(w, saying("ok", "stop"))
	})
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{PutIdleConn: func(err error) {
		if err != nil {
			t.Errorf("a connection was not kept: %v", err)
		}
	}})
	for range 2 {
		var done sync.WaitGroup
		mu.Lock()
		arrived.Add(calls)
		mu.Unlock()
		for range calls {
			done.Go(func() { must(client.Complete(ctx, hello)) })
		}
		done.Wait()
	}
	// net/http does not offer a connection to the pool if the goroutine that wrote to it is 50 ms behind the reply.
	if len(connections) >= calls+calls/2 {
		t.Errorf("%d connections for twice %d calls", len(connections), calls)
	}
}
