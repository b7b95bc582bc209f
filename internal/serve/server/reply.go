package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/internal/serve/wire"
	"leather/internal/spec/plan"
	"leather/internal/work/intake"
	"leather/store"
)

const (
	maxRequestBytes   = 64 << 20
	retryAfterSeconds = "30"
)

// OpenAIRoot starts the path of every route of the OpenAI-compatible endpoint.
const OpenAIRoot = "/v1"

// refusal is an error with the status code that it is answered by.
type refusal struct {
	code    int
	message string
}

func (e *refusal) Error() string { return e.message }

// Refuse returns an error that is answered with a status code.
func Refuse(code int, format string, args ...any) error {
	return &refusal{code, fmt.Sprintf(format, args...)}
}

// StatusCode returns the status code that answers an error.
func StatusCode(err error) int {
	var (
		refused  *refusal
		conflict *plan.Refusal
	)
	switch {
	case errors.As(err, &refused):
		return refused.code
	case errors.As(err, &conflict), errors.Is(err, store.ErrDecided), errors.Is(err, store.ErrEnded),
		errors.Is(err, store.ErrRunning), errors.Is(err, store.ErrExists), errors.Is(err, store.ErrNotEnded):
		return http.StatusConflict
	case errors.Is(err, store.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, intake.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, intake.ErrFull), store.IsFull(err), errors.Is(err, store.ErrUnavailable):
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}

var reasons = map[int]metav1.StatusReason{
	http.StatusBadRequest:            metav1.StatusReasonBadRequest,
	http.StatusUnauthorized:          metav1.StatusReasonUnauthorized,
	http.StatusForbidden:             metav1.StatusReasonForbidden,
	http.StatusNotFound:              metav1.StatusReasonNotFound,
	http.StatusMethodNotAllowed:      metav1.StatusReasonMethodNotAllowed,
	http.StatusRequestTimeout:        metav1.StatusReasonTimeout,
	http.StatusConflict:              metav1.StatusReasonConflict,
	http.StatusRequestEntityTooLarge: metav1.StatusReasonRequestEntityTooLarge,
	http.StatusUnprocessableEntity:   metav1.StatusReasonInvalid,
	http.StatusInternalServerError:   metav1.StatusReasonInternalError,
	http.StatusServiceUnavailable:    metav1.StatusReasonServiceUnavailable,
}

func (s *Server) status(err error) *metav1.Status {
	code := StatusCode(err)
	return &metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: int32(code), Reason: reasons[code],
		Message: s.opts.Secrets.Scrub(err.Error()),
	}
}

// handler answers the error that handle returns, which it does before it writes.
func (s *Server) handler(handle route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := handle(w, r); err != nil {
			s.fail(w, r, err)
		}
	})
}

// fail answers with a Status on the resource routes, as OpenAI does on its routes, and with {"error": message} elsewhere.
func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	status := s.status(err)
	switch code := int(status.Code); {
	case code == http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", retryAfterSeconds)
	case code == http.StatusInternalServerError && r.Context().Err() == nil:
		s.opts.Log.Error("request failed", "method", r.Method, "path", r.URL.Path, "error", status.Message)
	}
	var body any = status
	if under(r, OpenAIRoot) {
		body = wire.NewOpenAIError(int(status.Code), status.Message)
	} else if !kubernetesRoute(r) {
		body = map[string]string{"error": status.Message}
	}
	_ = reply(w, int(status.Code), body) // both bodies always encode
}

// reply writes compact JSON. It fails only before it has written: a caller that has gone cannot be told.
func reply(w http.ResponseWriter, code int, body any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(code)
	_, _ = w.Write(append(data, '\n'))
	return nil
}

// readJSON reads a request's body, and refuses keys that into lacks.
func readJSON(w http.ResponseWriter, r *http.Request, into any) error {
	decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	decoder.DisallowUnknownFields()
	return bodyError(decoder.Decode(into))
}

// ReadBody reads a request's body to its end. Only after that does its context end when the caller goes away.
func ReadBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	return body, bodyError(err)
}

// bodyError says why a body could not be read, or is nil if err is.
func bodyError(err error) error {
	var tooLarge *http.MaxBytesError
	switch {
	case err == nil:
		return nil
	case errors.As(err, &tooLarge):
		return Refuse(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d MiB", tooLarge.Limit>>20)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return Refuse(http.StatusRequestTimeout, "the body took too long to arrive")
	}
	return Refuse(http.StatusBadRequest, "read the body: %v", err)
}

func noRoute(_ http.ResponseWriter, r *http.Request) error {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		return Refuse(http.StatusMethodNotAllowed, "resources are only read here; change them with leather apply and leather delete")
	}
	return Refuse(http.StatusNotFound, "nothing is served at %s", r.URL.Path)
}
