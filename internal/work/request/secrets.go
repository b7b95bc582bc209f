package request

import (
	"context"

	"leather/api"
	"leather/internal/base/expr"
	"leather/internal/base/secret"
)

// Secrets says what stands for the secrets of a request: [Resolved] in one that is sent, and [AsWritten] in one that is shown.
type Secrets interface {
	env(ctx context.Context, name string) (string, error)
	read(ctx context.Context, v api.Value) (string, error)
	// protect keeps the credentials in h, which was filled in from spec, from being shown.
	protect(h head, spec api.Request)
}

// Filler returns one that takes environment variables from secrets.
func Filler(ctx context.Context, values expr.Source, secrets Secrets) expr.Filler {
	return expr.Filler{Source: values, Env: func(name string) (string, error) { return secrets.env(ctx, name) }}
}

// Resolved gives each secret its value.
type Resolved struct {
	Resolver *secret.Resolver
	// BaseDir is where the files of secrets are read from.
	BaseDir string
	// UnsetIsEmpty lets an environment variable be unset.
	UnsetIsEmpty bool
}

func (s Resolved) env(ctx context.Context, name string) (string, error) {
	if s.UnsetIsEmpty {
		return s.Resolver.Env(name), nil
	}
	return s.Resolver.Required(ctx, api.Value{Text: envPlaceholder(name)}, "")
}

func (s Resolved) read(ctx context.Context, v api.Value) (string, error) {
	return s.Resolver.Resolve(ctx, v.Secret, s.BaseDir)
}

// protect has the credentials that the file or the environment gives scrubbed from now on. A value from data is left out:
// it would be blotted out of the results of later runs, such as that of the step which fetches a token.
func (s Resolved) protect(h head, _ api.Request) {
	leaveOut := func(string) string { return "~" }
	s.Resolver.RememberCredentials(expr.Join(h.address, leaveOut))
	s.Resolver.RememberCredentials(withQuery("http://host", h.query, leaveOut))
	for name, parts := range h.headers {
		if secret.LooksSecret(name) {
			s.Resolver.Remember(expr.Join(parts, leaveOut))
		}
	}
}

// AsWritten leaves each secret as the file spells it.
type AsWritten struct{}

func (AsWritten) env(_ context.Context, name string) (string, error) {
	return envPlaceholder(name), nil
}

func (AsWritten) read(_ context.Context, v api.Value) (string, error) { return v.String(), nil }

// protect puts back the template of each header that is named like a credential, as an earlier step may have fetched its value.
func (AsWritten) protect(h head, spec api.Request) {
	for name, value := range spec.Headers {
		if secret.LooksSecret(name) {
			h.headers[name] = []expr.Part{{Text: value.String()}}
		}
	}
}

func envPlaceholder(name string) string { return "{{env:" + name + "}}" }
