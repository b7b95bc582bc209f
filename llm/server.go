package llm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
)

// The programs that are treated in a way of their own.
const (
	serverLlamaCpp = "llama.cpp"
	serverOllama   = "Ollama"
)

// A description is what a server has said of one of its models.
type description struct {
	Capabilities
	template template
}

// A server is the program behind a chat completions endpoint. It is identified once, and again after it was gone.
type server struct {
	endpoint *endpoint
	lock     chan struct{} // held while asking, so that calls that start together ask once
	known    atomic.Pointer[identity]
}

type identity struct {
	program string   // empty for a program that needs no special treatment
	models  sync.Map // holds the latest description of each model id
}

func newServer(e *endpoint) *server { return &server{endpoint: e, lock: make(chan struct{}, 1)} }

func (s *server) forget() { s.known.Store(nil) }

// forgetIfGone forgets the server after an error that suggests that another may take its place.
func (s *server) forgetIfGone(err error) {
	outage, ok := errors.AsType[*OutageError](err)
	if ok && outage.Reason == Unreachable || StatusOf(err) == http.StatusNotFound {
		s.forget()
	}
}

// describe asks about a model afresh.
func (s *server) describe(ctx context.Context, model string) (description, error) {
	id, err := s.identify(ctx, s.askProgram)
	if unavailable(err) {
		return description{}, err
	}
	if err != nil || id.program == "" {
		return describeListed(ctx, s.endpoint, model)
	}
	return s.askModel(ctx, id, model)
}

// describeCached returns what a call to a model has to know, and asks only if that is not known yet.
func (s *server) describeCached(ctx context.Context, model string) (description, error) {
	id, err := s.identify(ctx, s.requireProgram)
	if err != nil || id.program == "" {
		return description{}, err
	}
	if d, ok := id.models.Load(model); ok {
		return d.(description), nil
	}
	return s.askModel(ctx, id, model)
}

func (s *server) askModel(ctx context.Context, id *identity, model string) (description, error) {
	describe := describeLlamaCpp
	if id.program == serverOllama {
		describe = describeOllama
	}
	d, err := describe(ctx, s.endpoint, model)
	if id.program == serverOllama && lacksPage(err) {
		// Another program keeps its version where Ollama does.
		s.known.Store(&identity{})
		return describeListed(ctx, s.endpoint, model)
	}
	if err != nil {
		return description{}, err
	}
	id.models.Store(model, d)
	return d, nil
}

// identify returns the server's identity, and calls ask if that is not known.
func (s *server) identify(ctx context.Context, ask func(context.Context) (string, error)) (*identity, error) {
	select {
	case s.lock <- struct{}{}:
		defer func() { <-s.lock }()
	case <-ctx.Done():
		return nil, fmt.Errorf("call %s: %w", s.endpoint.host, ctx.Err())
	}
	if id := s.known.Load(); id != nil {
		return id, nil
	}
	program, err := ask(ctx)
	if err != nil {
		return nil, err
	}
	id := &identity{program: program}
	s.known.Store(id)
	return id, nil
}

// askProgram asks for a page that only llama.cpp has, then for one of Ollama's. An error leaves the question open.
func (s *server) askProgram(ctx context.Context) (string, error) {
	var page struct {
		Settings json.RawMessage `json:"default_generation_settings"`
		Version  string          `json:"version"`
		Choices  json.RawMessage `json:"choices"`
	}
	err := s.endpoint.ask(ctx, s.endpoint.at("/props"), nil, &page)
	switch {
	case unavailable(err):
		return "", err
	case page.Settings != nil:
		return serverLlamaCpp, nil
	case page.Choices != nil || page.Version != "":
		return "", nil // it gives one answer to every path
	}
	propsErr := err
	err = s.endpoint.ask(ctx, s.endpoint.at("/api/version"), nil, &page)
	switch {
	case page.Version != "":
		return serverOllama, nil
	case !answered(err):
		return "", err
	case !answered(propsErr):
		return "", propsErr
	}
	return "", nil
}

// requireProgram is askProgram for a caller that cannot leave the question open. Guessing could send a long prompt to
// Ollama's /v1, which would cut it unseen. Yet some gateways fail on every path but the chat route, so that route is sent
// a request with nothing to generate from: a server that answers it, and still fails the question, is such a gateway.
func (s *server) requireProgram(ctx context.Context) (string, error) {
	program, err := s.askProgram(ctx)
	if err == nil {
		return program, nil
	}
	err = s.endpoint.ask(ctx, s.endpoint.at(s.endpoint.version+chatRoute), chatRequest{Messages: []chatMessage{}}, new(struct{}))
	if !answered(err) {
		return "", err
	}
	program, _ = s.askProgram(ctx)
	return program, ctx.Err()
}

// StatusOf returns the HTTP status of a refusal, and 0 for any other error.
func StatusOf(err error) int {
	r, ok := errors.AsType[*refusal](err)
	if !ok {
		return 0
	}
	return r.status
}

// lacksPage reports whether a server has no such page, as opposed to no such model.
func lacksPage(err error) bool {
	status := StatusOf(err)
	return status == http.StatusMethodNotAllowed || status == http.StatusNotFound && !strings.Contains(err.Error(), "model")
}

// unavailable reports whether a request failed because the server cannot be reached, or cannot answer for now.
func unavailable(err error) bool {
	switch status := StatusOf(err); status {
	case 0:
		return err != nil
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	default:
		return status >= http.StatusInternalServerError && status != http.StatusNotImplemented
	}
}

// answered reports whether a request got the server's own lasting answer, if only that it has no such page.
func answered(err error) bool {
	status := StatusOf(err)
	return !unavailable(err) && status != http.StatusUnauthorized && status != http.StatusForbidden
}
