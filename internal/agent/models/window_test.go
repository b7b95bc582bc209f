package models

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"leather/api"
	"leather/llm"
)

// planned returns a request of about so many tokens, that was sized for a window.
func planned(tokens, window int) llm.Request {
	req := asking(strings.Repeat("word", tokens))
	req.Window, req.MaxTokens = window, 1024
	return req
}

// sizing makes a call, and returns "overflow" and the window that it names, or else its [outcome].
func sizing(t *testing.T, line *Client, req llm.Request) string {
	reply, err := line.Complete(t.Context(), req, nil)
	if overflow, ok := errors.AsType[*llm.OverflowError](err); ok {
		return fmt.Sprint("overflow ", overflow.Window)
	}
	return outcome(reply, err)
}

// mirror is a model that answers with the window and the reply size that it was asked for.
type mirror struct{}

func (mirror) Complete(_ context.Context, req llm.Request) (*llm.Reply, error) {
	return &llm.Reply{Message: llm.Message{Content: fmt.Sprint(req.Window, " ", req.MaxTokens)}}, nil
}

func TestARequestThatWasSizedForAnotherModel(t *testing.T) {
	ollama := llm.Capabilities{Server: "Ollama", Window: 8192, MaxWindow: 131072}
	runWithPool(t, "is not sent to a fallback that it does not fit", func(t *testing.T, b *rig) {
		b.add("a", api.ModelSpec{Model: "big", Fallback: "b"}).failWith(unreachable)
		f := b.add("b", api.ModelSpec{Model: "small"})
		f.tell(window(4096))
		line := b.Client("a", Caller{})
		check(t, "overflow 4096", sizing(t, line, planned(6000, 32768)))
		check(t, "", f.seen())
		check(t, "small", sizing(t, line, planned(3000, 4096)))
	})
	runWithPool(t, "gets the fallback's window if it fits", func(t *testing.T, b *rig) {
		b.add("a", api.ModelSpec{Model: "big", Fallback: "b"}).failWith(unreachable)
		b.add("b", api.ModelSpec{Model: "small"}).tell(ollama)
		b.models["b"].conn.client = mirror{}
		line, wordy := b.Client("a", Caller{}), planned(300, 200000)
		check(t, "8192 1024", sizing(t, line, wordy))
		check(t, "8192 1024", sizing(t, line, planned(300, 4096)))
		wordy.MaxTokens = 16000
		check(t, "8192 7784", sizing(t, line, wordy))
	})
	runWithPool(t, "is checked on its way back too", func(t *testing.T, b *rig) {
		b.add("a", api.ModelSpec{Model: "m"}).tell(window(4096))
		check(t, "overflow 4096", sizing(t, b.Client("a", Caller{}), planned(6000, 8192)))
	})
	runWithPool(t, "is not planned for more than the first Model has", func(t *testing.T, b *rig) {
		f := b.add("a", api.ModelSpec{Model: "m", Fallback: "b"})
		f.tell(ollama)
		f.failWith(unreachable)
		b.add("b", api.ModelSpec{Model: "hosted"}).tell(window(200000))
		<-b.ask("x")
		check(t, llm.Capabilities{Window: 8192, MaxWindow: 200000}, b.capabilities())
	})
}

// serving returns a pool whose Model "a" is a server that the handler scripts.
func serving(t *testing.T, handler http.HandlerFunc) *Pool {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	p := NewPool(Options{})
	t.Cleanup(p.Close)
	check(t, nil, p.Set(resource("a", api.ModelSpec{Endpoint: api.Value{Text: server.URL}, Model: "m"})))
	return p
}

// smallOllama is an Ollama whose machine has memory for a window of some size. It answers with the window of each call.
type smallOllama struct {
	mu     sync.Mutex
	memory int
}

func (o *smallOllama) setMemory(window int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.memory = window
}

func (o *smallOllama) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var asked struct {
		Messages []llm.Message
		Options  struct {
			Window int `json:"num_ctx"`
		}
	}
	_ = json.NewDecoder(r.Body).Decode(&asked) // some requests have no body
	switch window := asked.Options.Window; {
	case r.URL.Path == "/api/version":
		fmt.Fprint(w, `{"version":"0.24.0"}`)
	case r.URL.Path == "/api/show":
		fmt.Fprint(w, `{"model_info":{"general.architecture":"x","x.context_length":131072}}`)
	case r.URL.Path != "/api/chat":
		http.NotFound(w, r)
	case window > o.memory:
		http.Error(w, `{"error":"llama runner process has terminated: signal: killed"}`, http.StatusInternalServerError)
	case len(asked.Messages[0].Content)/4 > window:
		http.Error(w, `{"error":"the input length exceeds the context length"}`, http.StatusBadRequest)
	default:
		fmt.Fprintf(w, `{"message":{"content":"%d"},"done":true}`, window)
	}
}

func TestAWindowThatIsTooLargeForTheMachineIsGivenUp(t *testing.T) {
	o := &smallOllama{memory: 65536}
	p := serving(t, o.ServeHTTP)
	line := p.Client("a", Caller{})
	check(t, "65536", sizing(t, line, planned(10, 65536)))
	o.setMemory(20000)
	check(t, "overflow 16384", sizing(t, line, planned(30000, 65536)))
	check(t, true, p.Down("a") == nil)
	check(t, 16384, line.Capabilities(t.Context(), "").WindowInUse(65536))
	check(t, "16384", sizing(t, line, planned(10, 65536)))
}

func TestAnOllamaOverflowLeavesTheLargestWindowAlone(t *testing.T) {
	line := serving(t, (&smallOllama{memory: 65536}).ServeHTTP).Client("a", Caller{})
	check(t, "overflow 8192", sizing(t, line, planned(9000, 8192)))
	check(t, 131072, line.Capabilities(t.Context(), "").MaxWindow)
	check(t, "32768", sizing(t, line, planned(9000, 32768)))
}

// crashing is an Ollama that is gone for a while after any request for a window above its memory.
type crashing struct {
	memory int
	back   time.Time
}

func (c *crashing) Complete(ctx context.Context, req llm.Request) (*llm.Reply, error) {
	if time.Now().Before(c.back) {
		return nil, unreachable
	}
	if req.Window > c.memory {
		c.back = time.Now().Add(10 * time.Second)
		return nil, unreachable
	}
	return mirror{}.Complete(ctx, req)
}

func (*crashing) Describe(context.Context, string) (llm.Capabilities, error) {
	return llm.Capabilities{Server: "Ollama", Window: 8192, MaxWindow: 131072}, nil
}

func TestOllamaAfterAnOutage(t *testing.T) {
	runWithPool(t, "comes back with a window that does not crash it, for an hour", func(t *testing.T, b *rig) {
		server := &crashing{memory: 20000}
		b.use(api.ModelSpec{Model: "m"}, server, server)
		check(t, llm.Unreachable, sizing(t, b.Client("a", Caller{}), planned(30000, 65536)))
		time.Sleep(2 * time.Minute)
		check(t, "overflow 16384", sizing(t, b.Client("a", Caller{}), planned(30000, 65536)))
		time.Sleep(refusalTTL)
		check(t, 131072, b.capabilities().MaxWindow)
	})
	runWithPool(t, "keeps its window if that was not the cause", func(t *testing.T, b *rig) {
		server := &crashing{memory: 65536, back: time.Now().Add(time.Minute)}
		b.use(api.ModelSpec{Model: "m"}, server, server)
		check(t, llm.Unreachable, sizing(t, b.Client("a", Caller{}), planned(30000, 65536)))
		time.Sleep(2 * time.Minute)
		check(t, "65536 1024", sizing(t, b.Client("a", Caller{}), planned(30000, 65536)))
	})
}

// refusing returns a pool whose server answers probes, and gives any other request a status and no known wording.
func refusing(t *testing.T, status int) *Pool {
	return serving(t, func(w http.ResponseWriter, r *http.Request) {
		var asked struct{ Messages []llm.Message }
		_ = json.NewDecoder(r.Body).Decode(&asked) // some requests have no body
		switch {
		case len(asked.Messages) == 0:
			http.NotFound(w, r)
		case asked.Messages[0].Content == "ping":
			fmt.Fprint(w, `{"choices":[{"message":{"content":"pong"}}]}`)
		default:
			http.Error(w, "no", status)
		}
	})
}

func TestARefusalThatNamesNoSize(t *testing.T) {
	large := planned(6000, 8192)
	t.Run("is taken for an overflow at half the size, once", func(t *testing.T) {
		t.Parallel()
		line := refusing(t, http.StatusBadRequest).Client("a", Caller{})
		check(t, "overflow 4027", sizing(t, line, large))
		check(t, `model "a": status 400: no`, sizing(t, line, planned(3000, 4027)))
		check(t, 0, line.Capabilities(t.Context(), "").Window)
	})
	t.Run("unless the request is small, or the fault is the server's", func(t *testing.T) {
		t.Parallel()
		check(t, `model "a": status 400: no`, sizing(t, refusing(t, 400).Client("a", Caller{}), planned(100, 8192)))
		check(t, `model "a": status 500: no`, sizing(t, refusing(t, 500).Client("a", Caller{}), large))
	})
	t.Run("is always one if its status is 413", func(t *testing.T) {
		line := refusing(t, http.StatusRequestEntityTooLarge).Client("a", Caller{})
		check(t, "overflow 4027", sizing(t, line, large))
		check(t, "overflow 2527", sizing(t, line, planned(3000, 4027)))
	})
}
