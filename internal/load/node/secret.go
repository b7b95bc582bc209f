package node

import (
	"errors"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"leather/api"
	"leather/internal/secret"
)

const references = "{env: NAME}, {file: PATH} or {pass: ENTRY}"

var onlyEnv = regexp.MustCompile(`^\{\{\s*env[:.]\s*(\w+)\s*\}\}$`)

func (d *Decoder) secret(path string, n *yaml.Node, s *api.Secret) error {
	if isReference(n) {
		return d.structure(path, n, reflect.ValueOf(s).Elem())
	}
	switch m := onlyEnv.FindStringSubmatch(String(n)); {
	case m != nil:
		s.Env = m[1]
	case n.Kind != yaml.ScalarNode:
		// Its keys are not named: a mistyped literal may have become one.
		return errors.New("must be " + references)
	case d.decl.Short:
		s.At = d.Place(n)
	default:
		return errors.New("a manifest cannot hold a secret's value; write " + references)
	}
	return nil
}

// isReference reports whether n is a map of nothing but the places of a secret.
func isReference(n *yaml.Node) bool {
	places := api.Fields(reflect.TypeFor[api.Secret]())
	for key := range Pairs(n) {
		if !slices.ContainsFunc(places, func(f api.Field) bool { return f.Key == key.Value }) {
			return false
		}
	}
	return IsMap(n)
}

func (d *Decoder) textOrSecret(path, key string, n *yaml.Node, v *api.Value) error {
	if n.Kind != yaml.ScalarNode {
		return d.secret(path, n, &v.Secret)
	}
	address := d.decl.Object.Head().Kind == api.KindNotifier && (path == "spec.url" || path == "spec.topic")
	credential := secret.LooksSecret(key) || holdsCredential(n.Value)
	switch {
	case n.Value == "" || strings.Contains(n.Value, "{{"):
	case d.decl.Short && (credential || address):
		v.Secret.At = d.Place(n)
		return nil
	case credential:
		d.Report.Warnf(n.Line, key, "looks like a credential, and is stored as written; to keep it out of the store, write %s", references)
	}
	v.Text = n.Value
	return nil
}

// inAddress finds a credential in text that may hold an address among other words, and templates within it.
// It knows fewer names than [secret.LooksSecret], as a tool's query has a sort_key or max_tokens.
var inAddress = regexp.MustCompile(`(?i)://[^/\s:@]*:[^/\s@{]+@|https?://[^/\s:@{]+@|` +
	`[?&](key|token|secret|password|(api|access|auth|private|client)[_-]?(key|token|secret))=[^&\s{]`)

// checkAddress warns of a credential in an address whose field takes no reference.
func (d *Decoder) checkAddress(key string, n *yaml.Node) {
	switch Snake(key) {
	case "endpoint", "api_url", "url", "args":
		// A Source's is refused outright.
		if d.decl.Object.Head().Kind != api.KindSource && inAddress.MatchString(n.Value) {
			d.Report.Warnf(n.Line, key, "seems to hold a credential, and is stored and shown as written; give it in a field that takes %s", references)
		}
	}
}

// holdsCredential reports whether text is a URL with a password, or with a
// query parameter that is named like one.
func holdsCredential(text string) bool {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return false
	}
	for name := range u.Query() {
		if secret.LooksSecret(name) {
			return true
		}
	}
	_, has := u.User.Password()
	return has
}
