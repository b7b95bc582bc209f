package realmodel

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync"
)

// A Proxy stands before a [Server] and records the chat requests.
//
// It also ends each reply after a few tokens, and reports that as the model's
// own stop, because a model this small often writes on until it has no room.
// A reply that follows a schema is left to end by itself.
type Proxy struct {
	// URL is the endpoint to give a Model.
	URL string

	server      *Server
	replyTokens int
	http        *httptest.Server

	mu       sync.Mutex
	calls    []Call
	steering []Steering
}

// NewProxy starts a proxy that lets a reply have replyTokens.
func NewProxy(server *Server, replyTokens int) *Proxy {
	p := &Proxy{server: server, replyTokens: replyTokens}
	others := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "127.0.0.1:" + server.port})
	others.Transport = client.Transport
	mux := http.NewServeMux()
	mux.Handle("/", others)
	mux.HandleFunc("POST "+OpenAIPath, p.chat)
	mux.HandleFunc("POST "+OllamaPath, p.chat)
	p.http = httptest.NewServer(mux)
	p.URL = p.http.URL
	return p
}

// Close stops the proxy, and abandons the calls in flight.
func (p *Proxy) Close() {
	p.http.CloseClientConnections()
	p.http.Close()
}

// Calls returns the calls that the server has answered, each before the client has seen the reply's end.
func (p *Proxy) Calls() []Call {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.calls)
}

func (p *Proxy) chat(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var request object
	if err := json.Unmarshal(body, &request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	call := Call{Path: r.URL.Path, Request: body}
	steering := p.takeSteering(request)
	shortened := false
	if steering.Example {
		steering.addExamples(call.Path, request)
	} else {
		shortened = p.shorten(call, request)
	}
	if p.server.thin {
		request.set("logit_bias", map[string]int{thinWord: 100})
	}
	forwarded, _ := json.Marshal(request) // It was JSON a moment ago.
	resp, err := p.server.send(r.Context(), call.Path, forwarded)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer resp.Body.Close()
	call.Status = resp.StatusCode

	if len(steering.Calls) > 0 && !steering.Example {
		call.Reply, _ = io.ReadAll(resp.Body) // The reply is replaced, so a part of it will do.
		p.record(call)
		steering.answer(w, call)
		return
	}
	w.Header().Set("Content-Type", resp.Header.Get("Content-Type"))
	w.WriteHeader(resp.StatusCode)
	index := p.record(call)
	p.relay(w, resp.Body, index, shortened)
}

// shorten lowers a request's limit on the reply, and reports whether it did.
func (p *Proxy) shorten(call Call, request object) bool {
	if request["format"] != nil || request["response_format"] != nil {
		return false
	}
	if limit := call.ReplyLimit(); limit > 0 && limit <= p.replyTokens {
		return false
	}
	if call.Path == OllamaPath {
		setOption(request, "num_predict", p.replyTokens)
		return true
	}
	delete(request, "max_completion_tokens")
	request.set("max_tokens", p.replyTokens)
	return true
}

// setOption sets one of the options of a request in Ollama's protocol.
func setOption(request object, key string, value any) {
	options := object{}
	_ = json.Unmarshal(request["options"], &options) // A request may have none.
	options.set(key, value)
	request.set("options", options)
}

// record keeps a call, and returns its index.
func (p *Proxy) record(call Call) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls = append(p.calls, call)
	return len(p.calls) - 1
}

// relay passes a reply on line by line, so that a stream stays one, and adds each line to its call first.
func (p *Proxy) relay(w http.ResponseWriter, reply io.Reader, index int, shortened bool) {
	lines := bufio.NewReader(reply)
	for {
		line, err := lines.ReadBytes('\n')
		p.mu.Lock()
		p.calls[index].Reply = append(p.calls[index].Reply, line...)
		p.mu.Unlock()
		if shortened {
			line = bytes.ReplaceAll(line, []byte(`_reason":"length"`), []byte(`_reason":"stop"`))
		}
		_, _ = w.Write(line) // If the client has gone, the next read fails.
		_ = http.NewResponseController(w).Flush()
		if err != nil {
			return
		}
	}
}
