package node

import (
	"errors"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"leather/api"
	"leather/internal/base/secret"
)

// References is how a message spells the ways to refer to a secret.
const References = "{env: NAME}, {file: PATH} or {pass: ENTRY}"

// NoLiteral starts the message about a credential that a manifest spells out.
const NoLiteral = "a manifest cannot hold a secret's value"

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
		return errors.New("must be " + References)
	case d.decl.Short:
		s.At = d.Place(n)
	default:
		return errors.New(NoLiteral + "; write " + References)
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
	v.Text = n.Value
	literal := n.Value != "" && !strings.Contains(n.Value, "{{")
	sure := secret.IsLiteral(key, n.Value) // validation refuses it in a manifest
	possible := literal && (secret.LooksSecret(key) || mayHoldCredential(n.Value))
	address := literal && slices.Contains(api.KindOf(d.decl.Object).Sensitive, path)
	switch {
	case d.decl.Short && (sure || (possible || address) && !d.Filled(n)):
		*v = api.Value{Secret: api.Secret{At: d.Place(n)}}
	case possible && !sure:
		d.Report.Warnf(n.Line, key, "may be a credential; if it is, write %s to keep it out of the store", References)
	}
	return nil
}

// HideArguments replaces each argument that spells out a credential with the place where it stands.
func HideArguments(args []api.Value, place func(index int) string) {
	before := ""
	for i, arg := range args {
		if secret.IsLiteralArgument(before, arg.Text) {
			args[i] = api.Value{Secret: api.Secret{At: place(i)}}
		}
		before = arg.Text
	}
}

// mayHoldCredential reports whether text is a URL with a query parameter that is named like a credential.
func mayHoldCredential(text string) bool {
	_, credentials := secret.SplitAddress(text)
	return len(credentials) > 0
}
