// Package modeltest is a scripted OpenAI-compatible model server for tests.
package modeltest

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Server answers chat requests as its script says, and records them.
type Server struct {
	// URL is the endpoint to give a Model.
	URL string

	http *httptest.Server

	mu        sync.Mutex
	script    func(Request) Response
	requests  []Request
	down      int
	props     *Props
	questions int
	// held is nil unless replies are held. Closing it releases them.
	held chan struct{}
	// arrived is closed and replaced at each request.
	arrived chan struct{}
}

// New starts a server that stops with the test.
func New(t testing.TB) *Server {
	s := Start()
	t.Cleanup(s.Close)
	return s
}

// Start starts a server that answers "<system prompt>|<last user message>".
func Start() *Server {
	s := &Server{
		script:  func(r Request) Response { return Response{Content: r.System() + "|" + r.LastUser()} },
		arrived: make(chan struct{}),
	}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.http.URL
	return s
}

// Close releases held replies and stops the server.
func (s *Server) Close() {
	s.Release()
	s.http.Close()
}

// Reply replaces the script. It is called concurrently when requests overlap.
func (s *Server) Reply(script func(Request) Response) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = script
}

// Requests returns what has arrived so far, including requests that were
// refused or are being held.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Await returns the requests once at least n have arrived.
func (s *Server) Await(n int) []Request {
	for {
		s.mu.Lock()
		count, arrived := len(s.requests), s.arrived
		s.mu.Unlock()
		if count >= n {
			return s.Requests()
		}
		<-arrived
	}
}

// SetDown makes the server answer everything with an HTTP status; 0 ends that.
func (s *Server) SetDown(status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.down = status
}

// Hold blocks the replies to later requests until [Server.Release].
func (s *Server) Hold() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held == nil {
		s.held = make(chan struct{})
	}
}

// Release ends a [Server.Hold].
func (s *Server) Release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.held != nil {
		close(s.held)
		s.held = nil
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet && r.URL.Path == "/props" {
		s.serveProps(w, r)
		return
	}
	if r.Method != http.MethodPost || r.URL.Path != "/v1/chat/completions" {
		http.NotFound(w, r)
		return
	}
	req, err := ReadRequest(r)
	if err != nil {
		Response{Status: http.StatusBadRequest, Content: err.Error()}.write(w, 0)
		return
	}

	s.mu.Lock()
	s.requests = append(s.requests, req)
	number, held := len(s.requests), s.held
	close(s.arrived)
	s.arrived = make(chan struct{})
	s.mu.Unlock()
	if held != nil {
		select {
		case <-held:
		case <-r.Context().Done():
			return
		}
	}

	s.mu.Lock()
	script, down := s.script, s.down
	s.mu.Unlock()
	if down != 0 {
		Response{Status: down, Content: http.StatusText(down)}.write(w, number)
		return
	}
	script(req).write(w, number)
}
