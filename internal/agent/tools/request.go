package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"leather/api"
	"leather/internal/base/httpx"
	"leather/internal/base/secret"
	"leather/internal/base/textx"
)

// request is an HTTP tool's template, filled in.
type request struct {
	url    *url.URL
	header http.Header
	body   []byte
}

// requestBuilder fills in the templates of one call.
type requestBuilder struct {
	tool *Tool
	args map[string]json.RawMessage
	// hostArgument names the argument that chooses the host, if one does.
	hostArgument string
	// hasSecret says that a secret has been filled in.
	hasSecret bool
}

func (f *requestBuilder) request(ctx context.Context) (*request, error) {
	spec := f.tool.spec.HTTP
	template, err := f.template(ctx, spec.URL)
	if err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	// Were it taken as empty, an argument after it would choose the host.
	if host := hostVariable.FindStringSubmatch(template); host != nil && os.Getenv(host[1]) == "" {
		return nil, fmt.Errorf("url: variable %s is not set", host[1])
	}
	if host := hostArgument.FindStringSubmatch(template); host != nil {
		f.hostArgument = cmp.Or(host[1], host[2])
	}
	if err := f.checkUndeclared(template); err != nil {
		return nil, err
	}
	address, err := f.fill(template, false, escapeInURL)
	if err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	target, ok := httpx.ParseURL(address)
	if !ok {
		return nil, fmt.Errorf("url %s does not come out as an http:// or https:// address", template)
	}
	r := &request{url: target, header: http.Header{}}
	query, queryErr := f.values(ctx, "query", spec.Query)
	body, bodyErr := f.values(ctx, "body", spec.Body)
	headers, headersErr := f.values(ctx, "headers", spec.Headers)
	if err := errors.Join(queryErr, bodyErr, headersErr); err != nil {
		return nil, err
	}
	if err := f.checkArguments(); err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		r.url.RawQuery += "&" + url.QueryEscape(name) + "=" + url.QueryEscape(query[name])
	}
	r.url.RawQuery = strings.ReplaceAll(strings.TrimPrefix(r.url.RawQuery, "&"), " ", "%20")
	if len(body) > 0 {
		r.body, _ = json.Marshal(body) // Strings always encode.
		r.header.Set("Content-Type", "application/json")
	}
	for name, value := range headers {
		if !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("headers.%s: a header cannot hold a line break or a control character", name)
		}
		r.header.Set(name, value)
	}
	return r, nil
}

// checkUndeclared refuses a call that would leave a gap in the URL because the tool's schema names no argument.
func (f *requestBuilder) checkUndeclared(template string) error {
	if f.tool.spec.DeclaresArguments() {
		return nil
	}
	for _, m := range placeholder.FindAllStringSubmatch(template, -1) {
		key := placeholderKey.FindStringSubmatch(m[1])
		if key != nil && key[2] != "" && f.args[key[2]] == nil {
			return fmt.Errorf("argument %q is required", key[2])
		}
	}
	return nil
}

// checkArguments refuses a call that lacks a required argument, or would take a secret to a host that the skill does not name.
func (f *requestBuilder) checkArguments() error {
	var schema struct {
		Required   []string
		Properties map[string]struct{ Enum []any }
	}
	_ = json.Unmarshal(f.tool.Schema, &schema) // A part that has another shape requires and allows nothing.
	for _, name := range schema.Required {
		if f.args[name] == nil {
			return fmt.Errorf("argument %q is required", name)
		}
	}
	if f.hostArgument == "" || !f.hasSecret {
		return nil
	}
	host := textx.FromJSON(f.args[f.hostArgument])
	if slices.Contains(schema.Properties[f.hostArgument].Enum, any(host)) {
		return nil
	}
	return fmt.Errorf("the request holds a secret, so argument %q can choose its host only from an enum in the tool's parameters",
		f.hostArgument)
}

// values fills in a map. Its entries are encoded whole, so arguments go in as they are.
func (f *requestBuilder) values(ctx context.Context, field string, templates map[string]api.Value) (map[string]string, error) {
	filled := make(map[string]string, len(templates))
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		v := templates[name]
		f.hasSecret = f.hasSecret || !v.Secret.IsZero()
		text, err := f.template(ctx, v)
		// A literal that was left in its file is still a template. Any other secret goes in as it is.
		if err == nil && (v.Secret.IsZero() || v.Secret.At != "") {
			text, err = f.fill(text, secret.LooksSecret(name), func(_, value, _ string) (string, error) { return value, nil })
		}
		if err != nil {
			return nil, fmt.Errorf("%s.%s: %w", field, name, err)
		}
		filled[name] = text
	}
	return filled, nil
}

// template returns v's text or its secret, with nothing filled in.
func (f *requestBuilder) template(ctx context.Context, v api.Value) (string, error) {
	if v.Secret.Env != "" {
		if err := f.mayRead(v.Secret.Env); err != nil {
			return "", err
		}
	}
	return f.tool.registry.opts.Secrets.Template(ctx, v, f.tool.baseDir)
}

func (f *requestBuilder) mayRead(variable string) error {
	if allowed := f.tool.allowedEnv; len(allowed) > 0 && !slices.Contains(allowed, variable) {
		return fmt.Errorf("variable %s is not in the requiredEnv of %s", variable, f.tool.origin)
	}
	return nil
}

var (
	placeholder  = regexp.MustCompile(`\{\{(.*?)\}\}`)
	hostVariable = regexp.MustCompile(`^(?:\w+://)?\{\{\s*env[:.]\s*(\w+)`)
	// hostArgument matches an argument in the place of the host. One that a domain follows names only a part of it.
	hostArgument   = regexp.MustCompile(`^(?:\s*\{\{\s*\.?([\pL\pN_-]+)\s*\}\}|\w+://\{\{\s*\.?([\pL\pN_-]+)\s*\}\}(?:$|[^.]))`)
	placeholderKey = regexp.MustCompile(`^\s*(?:env[:.]\s*(\w+)|\.?([\pL\pN_-]+))\s*$`)
)

// fill replaces the placeholders in one pass, so that no value is read as a
// template. escape fits an argument between the text so far and the template's
// rest. With credential, the variables read are secrets whatever their names.
func (f *requestBuilder) fill(
	template string, credential bool, escape func(before, value, after string) (string, error),
) (string, error) {
	filled, done := "", 0
	for _, at := range placeholder.FindAllStringSubmatchIndex(template, -1) {
		filled, done = filled+template[done:at[0]], at[1]
		key := placeholderKey.FindStringSubmatch(template[at[2]:at[3]])
		if key == nil {
			return "", fmt.Errorf("%s is neither {{.argument}} nor {{env:NAME}}", template[at[0]:at[1]])
		}
		if variable := key[1]; variable != "" {
			if err := f.mayRead(variable); err != nil {
				return "", err
			}
			value := f.tool.registry.opts.Secrets.Env(variable)
			if credential || secret.LooksSecret(variable) {
				f.tool.registry.opts.Secrets.Remember(value)
				f.hasSecret = true
			}
			filled += value
			continue
		}
		value, err := escape(filled, textx.FromJSON(f.args[key[2]]), template[done:])
		if err != nil {
			return "", fmt.Errorf("argument %q %w", key[2], err)
		}
		filled += value
	}
	return filled + template[done:], nil
}

var (
	hostText   = regexp.MustCompile(`^[\w.:-]*$`)
	errDotPath = errors.New("cannot put . or .. in a path")
)

// escapeInURL keeps an argument inside the part of the URL where it stands.
func escapeInURL(before, value, after string) (string, error) {
	_, rest, _ := strings.Cut(before, "://")
	switch {
	case before == "", strings.HasSuffix(before, "://") && rest == "" && after == "":
		return value, nil // The skill lets the model give the address.
	case strings.ContainsAny(before, "?#"):
		return url.QueryEscape(value), nil
	case strings.Contains(rest, "/"):
		return escapePath(value)
	case rest == "" || strings.HasSuffix(rest, ":") || strings.HasPrefix(after, "."):
		if !hostText.MatchString(value) {
			return "", errors.New("must be a host name or a port")
		}
		return value, nil
	case value != "" && value[0] != '/':
		return "", errors.New("must start with /, since it follows the host")
	}
	return escapePath(value)
}

// escapePath keeps slashes, since skills take owner/repo or a file's path as one argument.
func escapePath(value string) (string, error) {
	segments := strings.Split(value, "/")
	for i, segment := range segments {
		if segment == "." || segment == ".." {
			return "", errDotPath
		}
		segments[i] = url.PathEscape(segment)
	}
	return strings.Join(segments, "/"), nil
}
