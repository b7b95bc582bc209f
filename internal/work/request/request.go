// Package request fills in the HTTP request of a step or an output. Data stays data in each part of it,
// and cannot take its secrets to another host.
package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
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
	Values expr.Source
	// Secrets is nil for a request that is only shown. Its secrets then stay as the file spells them.
	Secrets *secret.Resolver
	// BaseDir is where the files of secrets are read from.
	BaseDir string
	// UnsetIsEmpty lets an environment variable be unset.
	UnsetIsEmpty bool
}

// Build fills in a request. fallback may be nil.
func (b Builder) Build(ctx context.Context, spec api.Request, fallback *Body) (r Request, err error) {
	f := Filler(ctx, b.Values, b.Secrets)
	if b.UnsetIsEmpty && b.Secrets != nil {
		f.Env = func(name string) (string, error) { return b.Secrets.Env(name), nil }
	}
	if b.Secrets != nil {
		b.rememberCredentials(f, spec)
	}
	r.URL, r.HostIsData, err = b.address(ctx, f, spec)
	if err != nil {
		return r, fmt.Errorf("url: %w", err)
	}
	r.PlainAddress = !(&api.Request{URL: spec.URL, Query: spec.Query}).HoldsSecret()
	r.Headers = make(map[string]string, len(spec.Headers))
	for name, value := range spec.Headers {
		text, err := b.fill(ctx, value, f.Line)
		if err != nil {
			return r, fmt.Errorf("header %s: %w", name, err)
		}
		if b.Secrets == nil && secret.LooksSecret(name) {
			text = value.String() // An earlier step may have fetched it.
		}
		r.Headers[http.CanonicalHeaderKey(name)] = text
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

// rememberCredentials has those that the file or the environment gives scrubbed from now on. A value from data is left out:
// it would be blotted out of the results of later runs, such as that of the step which fetches a token.
func (b Builder) rememberCredentials(f expr.Filler, spec api.Request) {
	withoutData := func(v api.Value) string {
		parts, _ := f.Parts(v.Text) // Filling in the request reports a fault.
		return expr.Join(parts, func(string) string { return "~" })
	}
	query := url.Values{}
	for name, value := range spec.Query {
		query.Set(name, withoutData(value))
	}
	b.Secrets.RememberCredentials(withoutData(spec.URL))
	b.Secrets.RememberCredentials(withQuery("http://host", query))
	for name, value := range spec.Headers {
		if secret.LooksSecret(name) {
			b.Secrets.Remember(withoutData(value))
		}
	}
}

// Filler returns one in which an unset environment variable is an error. With no secrets, it leaves the variables as written.
func Filler(ctx context.Context, values expr.Source, secrets *secret.Resolver) expr.Filler {
	f := expr.Filler{Source: values}
	if secrets != nil {
		f.Env = func(name string) (string, error) {
			return secrets.Required(ctx, api.Value{Text: "{{env:" + name + "}}"}, "")
		}
	}
	return f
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

// fill reads a secret, or else fills in the text with escape.
func (b Builder) fill(ctx context.Context, v api.Value, escape func(string) (string, error)) (string, error) {
	switch {
	case v.Secret.IsZero():
		return escape(v.Text)
	case b.Secrets == nil:
		return v.String(), nil
	}
	return b.Secrets.Resolve(ctx, v.Secret, b.BaseDir)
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
