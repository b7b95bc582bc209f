package api

import (
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// Request is an HTTP request of a step or an output. Its fields are templates.
type Request struct {
	URL     Value            `json:"url,omitzero" doc:"The address."`
	Method  string           `json:"method,omitempty" doc:"The method. Default: POST, and GET for a step with neither body nor input."`
	Headers map[string]Value `json:"headers,omitempty" doc:"Request headers."`
	Query   map[string]Value `json:"query,omitempty" doc:"Parameters to add to the address."`
	Body    JSONTemplate     `json:"body,omitempty" doc:"The body. A map or a list is sent as JSON, or as a form if the Content-Type header says so."`
}

// SendsInput reports whether the method is one that has a body, so that a step without one sends its input.
func (r *Request) SendsInput() bool {
	return slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch}, strings.ToUpper(r.Method))
}

var (
	httpMethod = regexp.MustCompile(`^[A-Za-z]*$`)
	envOnly    = regexp.MustCompile(`\{\{\s*env[:.]\s*\w+\s*\}\}`)
)

// holdsData reports whether a template has a placeholder that is not an environment variable.
func holdsData(template string) bool {
	return strings.Contains(envOnly.ReplaceAllString(template, ""), "{{")
}

func (r *Request) check(c *checker, at string) {
	c.url(at+".url", r.URL.Text)
	if !httpMethod.MatchString(r.Method) {
		c.fail(at+".method", "%q is not an HTTP method", r.Method)
	}
	if r.HostIsData() && r.HoldsSecret() {
		c.fail(at+".url", "data chooses its host, and the request holds a secret; write the host in the file, with a / after it")
	}
}

// HostIsData reports whether a placeholder in the URL has a say in where the request goes, whatever the environment holds.
func (r *Request) HostIsData() bool {
	before, _, hasData := strings.Cut(envOnly.ReplaceAllString(r.URL.Text, "\x00"), "{{")
	if _, afterScheme, ok := strings.Cut(before, "://"); ok {
		before = afterScheme
	}
	return hasData && !strings.ContainsAny(before, "/?#\x00")
}

// HoldsSecret reports whether any part of the request is read from the environment or from a secret.
func (r *Request) HoldsSecret() bool {
	isSecret := func(v Value) bool { return !v.Secret.IsZero() || envOnly.MatchString(v.Text) }
	values := slices.Concat([]Value{r.URL}, slices.Collect(maps.Values(r.Headers)), slices.Collect(maps.Values(r.Query)))
	return slices.ContainsFunc(values, isSecret) || envOnly.Match(r.Body)
}

func (r *Request) expressions(list *expressionList, at string) {
	list.addWithEnv(at+".url", r.URL.Text)
	for _, name := range sortedKeys(r.Headers) {
		list.addWithEnv(at+".headers."+name, r.Headers[name].Text)
	}
	for _, name := range sortedKeys(r.Query) {
		list.addWithEnv(at+".query."+name, r.Query[name].Text)
	}
	for _, text := range r.Body.strings() {
		list.addWithEnv(at+".body", text)
	}
}

// JSONTemplate is a JSON value in which each string is a template.
type JSONTemplate json.RawMessage

// MarshalJSON implements [json.Marshaler].
func (t JSONTemplate) MarshalJSON() ([]byte, error) { return json.RawMessage(t).MarshalJSON() }

// UnmarshalJSON implements [json.Unmarshaler].
func (t *JSONTemplate) UnmarshalJSON(data []byte) error {
	return (*json.RawMessage)(t).UnmarshalJSON(data)
}

func (t JSONTemplate) decode() (value any) {
	_ = json.Unmarshal(t, &value) // One that is unset is nil.
	return value
}

// strings returns the templates that it holds, at any depth.
func (t JSONTemplate) strings() (all []string) {
	var visit func(any)
	visit = func(value any) {
		switch v := value.(type) {
		case string:
			all = append(all, v)
		case []any:
			for _, element := range v {
				visit(element)
			}
		case map[string]any:
			for _, key := range sortedKeys(v) {
				visit(v[key])
			}
		}
	}
	visit(t.decode())
	return all
}

// object checks a template that may be unset, and must give a map.
func (c *checker) object(at string, t JSONTemplate) {
	switch v := t.decode().(type) {
	case nil, map[string]any:
		return
	case string:
		if strings.HasPrefix(v, "{{") && strings.HasSuffix(v, "}}") {
			return
		}
	}
	c.fail(at, "must be a map of names to values")
}

var bareField = regexp.MustCompile(`^(input|item|vars|steps|each|output|state|body)(\.\w+)+$`)

// vars checks the vars of a Route or of an output.
func (c *checker) vars(at string, t JSONTemplate) {
	c.object(at, t)
	var fields map[string]json.RawMessage
	if json.Unmarshal(t, &fields) == nil && fields[VarMail] != nil {
		c.fail(at, "the name %s is kept for the mail that an item came from; choose another", VarMail)
	}
	for _, text := range t.strings() {
		if bareField.MatchString(text) {
			c.fail(at, `%[1]s would be taken as text; write "{{%[1]s}}" for its value, or '{{"%[1]s"}}' for the text`, text)
		}
	}
}
