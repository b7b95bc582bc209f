package load

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"leather/api"
	"leather/internal/spec/load/node"
)

var unsafeInName = regexp.MustCompile(`[^\pL\pN_-]+`)

// Convert writes each resource as a manifest that loads to the same spec, and
// returns them by file name. Defaults and what the server sets are left out.
// A secret stays the reference that it is.
func Convert(objects []api.Object) (map[string][]byte, error) {
	files := make(map[string][]byte, len(objects))
	for _, obj := range objects {
		head := obj.Head()
		out, err := Manifest(obj)
		if err != nil {
			return nil, err
		}
		// Lower case, as some file systems would take two names for one.
		base := strings.ToLower(fmt.Sprintf("%s-%.50s", head.Kind, unsafeInName.ReplaceAllString(head.Name, "-")))
		name := base + ".yaml"
		for i := 2; files[name] != nil; i++ {
			name = fmt.Sprintf("%s-%d.yaml", base, i)
		}
		files[name] = out
	}
	return files, nil
}

// Manifest writes one resource as [Convert] does.
func Manifest(obj api.Object) ([]byte, error) {
	out, err := write(manifestOf(obj))
	if err != nil {
		return nil, fmt.Errorf("write %s: %w", obj.Ref(), err)
	}
	return out, nil
}

func manifestOf(obj api.Object) *yaml.Node {
	head := obj.Head()
	metadata := api.Metadata{Name: head.Name, Labels: head.Labels, Annotations: head.Annotations}
	doc := node.Map(0)
	node.Set(doc, "apiVersion", textNode(api.Version))
	node.Set(doc, "kind", textNode(head.Kind))
	node.Set(doc, "metadata", encode(reflect.ValueOf(metadata)))
	node.Set(doc, "spec", encode(reflect.ValueOf(obj.SpecValue())))
	return doc
}

// WriteCase writes c as an item of an Eval's cases, which a manifest and a short file both take.
func WriteCase(c api.Case) ([]byte, error) { return write(encode(reflect.ValueOf([]api.Case{c}))) }

func write(doc *yaml.Node) ([]byte, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(doc); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return out.Bytes(), err
}

func encode(v reflect.Value) *yaml.Node {
	v = reflect.Indirect(v)
	switch value := v.Interface().(type) {
	case string:
		return textNode(value)
	case api.Value:
		if value.Secret.IsZero() {
			return textNode(value.Text)
		}
		return encode(reflect.ValueOf(value.Secret))
	case api.Command:
		if len(value.Args) > 0 {
			return encode(reflect.ValueOf(value.Args))
		}
		return textNode(value.Script)
	case api.CuringOutput:
		if len(value.List) > 0 {
			return encode(reflect.ValueOf(value.List))
		}
	case api.JSONTemplate:
		return encode(reflect.ValueOf(json.RawMessage(value)))
	case json.RawMessage:
		if docs := node.Parse(string(value), false, &node.Report{}); len(docs) == 1 {
			return asBlock(docs[0])
		}
		return textNode(string(value))
	}
	switch v.Kind() {
	case reflect.Struct:
		return encodeStruct(v)
	case reflect.Slice:
		list := node.List(0)
		for i := range v.Len() {
			list.Content = append(list.Content, encode(v.Index(i)))
		}
		return list
	case reflect.Map:
		m, keys := node.Map(0), v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			m.Content = append(m.Content, textNode(key.String()), encode(v.MapIndex(key)))
		}
		return m
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(v.Interface())}
}

func encodeStruct(v reflect.Value) *yaml.Node {
	m := node.Map(0)
	if v.Type() == reflect.TypeFor[api.Secret]() {
		m.Style = yaml.FlowStyle
	}
	for _, f := range api.Fields(v.Type()) {
		field := v.FieldByIndex(f.Index)
		if field.IsZero() {
			continue
		}
		if n := encode(field); f.Default == "" || n.Value != f.Default {
			node.Set(m, f.Key, n)
		}
	}
	return m
}

// needsQuotes finds text that a block scalar would not give back as it is, or
// that YAML 1.1 takes for something else.
var needsQuotes = regexp.MustCompile(`^\s|[\x{85}\x{2028}\x{2029}\p{Cf}]|^(?i:y|n|yes|no|on|off|<<)$`)

func textNode(text string) *yaml.Node {
	n := node.Scalar(text, 0)
	if needsQuotes.MatchString(text) {
		n.Style = yaml.DoubleQuotedStyle
	} else if strings.Contains(text, "\n") || len(text) > 80 && strings.Contains(text, " ") {
		n.Style = yaml.LiteralStyle
	}
	return n
}

// asBlock restyles what was read as JSON.
func asBlock(n *yaml.Node) *yaml.Node {
	if n.Tag == "!!str" {
		return textNode(n.Value)
	}
	n.Style = 0
	for i, child := range n.Content {
		n.Content[i] = asBlock(child)
	}
	return n
}
