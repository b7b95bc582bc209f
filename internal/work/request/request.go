// Package request fills in the HTTP request of a step or an output. Data stays data in each part of it,
// and cannot take its secrets to another host.
package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"leather/api"
	"leather/internal/base/expr"
	"leather/internal/base/httpx"
	"leather/internal/base/secret"
)

// Request is one that is ready to be sent, or to be shown.
type Request struct {
	Method  string            `json:"method"`
	URL     string            `json:"url"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    string            `json:"body,omitempty"`
	// HostIsData says that data has chosen where it goes, so the address must be checked as it is dialled.
	HostIsData bool `json:"-"`
	// PlainAddress says that no part of the URL is a secret.
	PlainAddress bool `json:"-"`
}

// Body is what a request sends if it has none of its own.
type Body struct{ Content, MediaType string }

// Builder fills in requests.
type Builder struct {
	Values  expr.Source
	Secrets Secrets
}

// Build fills in a request. fallback may be nil.
func (b Builder) Build(ctx context.Context, spec api.Request, fallback *Body) (r Request, err error) {
	f := Filler(ctx, b.Values, b.Secrets)
	h, err := b.fillHead(ctx, f, spec)
	if err != nil {
		return r, err
	}
	b.Secrets.protect(h, spec)
	r.URL, r.HostIsData, err = joinAddress(h.address)
	if err != nil {
		return r, fmt.Errorf("url: %w", err)
	}
	r.URL = withQuery(r.URL, h.query, func(value string) string { return value })
	r.PlainAddress = !(&api.Request{URL: spec.URL, Query: spec.Query}).HoldsSecret()
	r.Headers = make(map[string]string, len(h.headers))
	for name, parts := range h.headers {
		r.Headers[http.CanonicalHeaderKey(name)] = expr.Join(parts, expr.OneLine)
	}
	if r.HostIsData && holdsSecret(spec) {
		return r, errors.New("data chooses the host, and the request holds a secret; write the host in the file, with a / after it")
	}
	body := fallback
	if spec.Body != nil {
		body, err = fillBody(f, spec.Body, r.Headers[contentType])
		if err != nil {
			return r, fmt.Errorf("body: %w", err)
		}
	}
	r.Method = cmp.Or(strings.ToUpper(spec.Method), http.MethodGet)
	if body != nil {
		r.Method, r.Body = cmp.Or(strings.ToUpper(spec.Method), http.MethodPost), body.Content
		r.Headers[contentType] = cmp.Or(r.Headers[contentType], body.MediaType, plainText)
	}
	return r, nil
}

// head is the URL, the query and the headers of a request, filled in but not yet escaped.
type head struct {
	address        []expr.Part
	query, headers map[string][]expr.Part
}

func (b Builder) fillHead(ctx context.Context, f expr.Filler, spec api.Request) (h head, err error) {
	h = head{query: map[string][]expr.Part{}, headers: map[string][]expr.Part{}}
	h.address, err = b.fill(ctx, f, spec.URL)
	if err != nil {
		return h, fmt.Errorf("url: %w", err)
	}
	for name, value := range spec.Query {
		h.query[name], err = b.fill(ctx, f, value)
		if err != nil {
			return h, fmt.Errorf("url: query %s: %w", name, err)
		}
	}
	for name, value := range spec.Headers {
		h.headers[name], err = b.fill(ctx, f, value)
		if err != nil {
			return h, fmt.Errorf("header %s: %w", name, err)
		}
	}
	return h, nil
}

// fill reads a secret, or else fills in the text.
func (b Builder) fill(ctx context.Context, f expr.Filler, v api.Value) ([]expr.Part, error) {
	if v.Secret.IsZero() {
		return f.Parts(v.Text)
	}
	text, err := b.Secrets.read(ctx, v)
	return []expr.Part{{Text: text}}, err
}

// holdsSecret counts a header that is named like a credential too, as an earlier step may have fetched its value.
func holdsSecret(spec api.Request) bool {
	for name := range spec.Headers {
		if secret.LooksSecret(name) {
			return true
		}
	}
	return spec.HoldsSecret()
}

// Call prepares the request. guarded is the client that checks an address which data has chosen.
func (r Request) Call(ctx context.Context, idempotencyKey string, guarded *http.Client) (*httpx.Call, error) {
	call, err := httpx.NewCall(ctx, r.Method, r.URL, r.Headers, r.Body)
	if err != nil {
		return nil, err
	}
	call.Default("Idempotency-Key", idempotencyKey)
	if r.HostIsData {
		call.Transport = guarded.Transport
	}
	return call, nil
}
