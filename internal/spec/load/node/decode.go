package node

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"

	"leather/api"
	"leather/internal/base/textx"
)

// Decoder fills resources from nodes, by the fields that package api lists.
// A list or map whose Value holds its source is taken as that text where free
// text belongs.
type Decoder struct {
	Report *Report
	// Place is set for a short file, and returns the FILE#KEY of a literal
	// secret. Keys are then in snake_case, and an unknown one only warns.
	Place func(*yaml.Node) string
	// Also are keys that the caller has taken out of the spec, for suggestions.
	Also []string
	// Filled tells, in a short file, the nodes that hold a pack's values and so cannot be read from their place.
	Filled func(*yaml.Node) bool

	kind string
	decl *Decl
}

// userMetadata is the metadata that a file decides. The rest is the store's.
var userMetadata = []string{"name", "labels", "annotations"}

// Decode returns the resource that starts at line. It is not defaulted, and
// holds whatever could be read.
func (d Decoder) Decode(kind string, line int, metadata, spec *yaml.Node) *Decl {
	obj := api.FindKind(kind).New("").(api.Object)
	obj.Head().Origin = api.Origin{File: d.Report.File, Line: line}
	d.kind = kind
	d.decl = &Decl{Object: obj, Short: d.Place != nil, fields: map[string]field{}}
	for _, f := range api.Fields(reflect.TypeFor[api.Metadata]()) {
		if !slices.Contains(userMetadata, f.Key) {
			Take(metadata, f.Key)
		}
	}
	d.field("metadata", Scalar("metadata", line), metadata, reflect.ValueOf(&obj.Head().Metadata).Elem())
	d.field("spec", Scalar("spec", line), spec, reflect.ValueOf(obj.SpecValue()).Elem())
	return d.decl
}

// DecodeInto fills a struct of package api that is no resource, and holds no secret.
func (d Decoder) DecodeInto(n *yaml.Node, target any) {
	d.decl = &Decl{fields: map[string]field{}}
	d.field("", Scalar("", n.Line), n, reflect.ValueOf(target).Elem())
}

// field decodes n, which was written under key, into v.
func (d *Decoder) field(path string, key, n *yaml.Node, v reflect.Value) {
	var err error
	if !IsNull(n) && (!d.decl.Short || n.Kind != yaml.ScalarNode || n.Value != "") {
		err = d.value(path, key, n, v)
	}
	if err != nil {
		d.Report.Errorf(key.Line, key.Value, "%v", err)
	}
	d.decl.fields[path] = field{line: key.Line, key: key.Value, value: v, failed: err != nil}
}

func (d *Decoder) value(path string, key, n *yaml.Node, v reflect.Value) (err error) {
	switch target := v.Addr().Interface().(type) {
	case *api.Secret:
		return d.secret(path, n, target)
	case *api.Value:
		return d.textOrSecret(path, key.Value, n, target)
	case *api.JSONTemplate:
		*target = toJSON(n)
		return nil
	case *api.Command:
		if IsList(n) {
			return d.slice(path, key, n, reflect.ValueOf(&target.Args).Elem())
		}
		return d.value(path, key, n, reflect.ValueOf(&target.Script).Elem())
	case *api.CuringOutput:
		if IsList(n) {
			return d.slice(path, key, n, reflect.ValueOf(&target.List).Elem())
		}
	case *json.RawMessage:
		*target, err = schema(n)
		if err != nil && key.Value == "args" {
			return errors.New("must be a map of argument names to values")
		}
		if err != nil && key.Value == "patch" {
			return errors.New("must be a merge patch, such as {spec: {suspend: true}}")
		}
		if err != nil && slices.Contains([]string{"vars", "state", "scope"}, key.Value) {
			return errors.New("must be a map of names to values")
		}
		return err
	case *string:
		// An item, or a tool's result, is often JSON.
		data := slices.Contains([]string{"input", "content", "result", "results"}, key.Value)
		if data && n.Kind != yaml.ScalarNode && d.kind == api.KindEval {
			*target = string(toJSON(n))
			return nil
		}
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.value(path, key, n, v.Elem())
	case reflect.Struct:
		return d.structure(path, n, v)
	case reflect.Slice:
		return d.slice(path, key, n, v)
	case reflect.Map:
		return d.pairs(path, n, v)
	}
	if n.Kind != yaml.ScalarNode && (n.Value == "" || !IsProse(key.Value)) {
		return errors.New("must be a single value, not a list or a map; put text that looks like one in quotes")
	}
	return scalar(n.Value, d.decl.Short, v)
}

// IsProse reports whether a short file's key holds free text.
func IsProse(key string) bool {
	switch key {
	case "description", "prompt", "prompts", "system_prompt", "system_prompt_append", "pattern",
		"pre_run", "post_success", "post_error":
		return true
	}
	return false
}

func (d *Decoder) structure(path string, n *yaml.Node, v reflect.Value) error {
	fields := api.Fields(v.Type())
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.Key
		if d.decl.Short {
			keys[i] = Snake(f.Key)
		}
	}
	if !IsMap(n) {
		return fmt.Errorf("must be a map, with keys such as %q", keys[0])
	}
	for key, value := range Pairs(n) {
		i := slices.Index(keys, key.Value)
		if i < 0 {
			i = slices.IndexFunc(fields, func(f api.Field) bool { return f.Key == key.Value })
		}
		if i < 0 {
			d.unknown(path, key, keys)
			continue
		}
		target := v.FieldByIndex(fields[i].Index)
		d.field(path+"."+fields[i].Key, key, value, target)
		// Only a turn tells an empty list from none, and so does its stored form.
		if target.Kind() == reflect.Slice && target.Len() == 0 && v.Type() != reflect.TypeFor[api.Turn]() {
			target.SetZero()
		}
	}
	return nil
}

func (d *Decoder) unknown(path string, key *yaml.Node, known []string) {
	if path == "spec" {
		known = slices.Concat(known, d.Also)
	}
	if d.decl.Short {
		d.Report.Warnf(key.Line, key.Value, "is unknown and ignored%s", textx.Suggest(key.Value, known))
	} else {
		d.Report.Errorf(key.Line, key.Value, "is unknown%s", textx.Suggest(key.Value, known))
	}
}

func (d *Decoder) slice(path string, key, n *yaml.Node, v reflect.Value) error {
	items := n.Content
	switch {
	case IsList(n):
	case n.Kind == yaml.ScalarNode && d.decl.Short && v.Type() == reflect.TypeFor[[]api.Value]():
		items = Items(n)
	case n.Kind == yaml.ScalarNode && d.kind == api.KindEval && v.Type().Elem().Kind() == reflect.String:
		items = Items(n) // a comma in an expected text is part of it
	case !d.decl.Short || IsMap(n) != (v.Type().Elem().Kind() == reflect.Struct):
		return errors.New("must be a list")
	case IsMap(n) || IsProse(key.Value):
		items = Items(n)
	default:
		items = Words(n.Value, n.Line).Content
	}
	items = slices.DeleteFunc(slices.Clone(items), IsNull)
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		d.field(fmt.Sprintf("%s[%d]", path, i), Scalar(key.Value, item.Line), item, v.Index(i))
	}
	if args, ok := v.Interface().([]api.Value); ok && d.decl.Short {
		HideArguments(args, func(i int) string { return d.Place(items[i]) })
	}
	return nil
}

func (d *Decoder) pairs(path string, n *yaml.Node, v reflect.Value) error {
	if !IsMap(n) {
		return errors.New("must be a map of names to values")
	}
	for key, value := range Pairs(n) {
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		}
		entry := reflect.New(v.Type().Elem()).Elem()
		if value.Kind != yaml.ScalarNode && value.Value != "" && (entry.Kind() == reflect.String || !isReference(value)) {
			value.Kind, value.Tag = yaml.ScalarNode, "!!str"
		}
		d.field(path+"."+key.Value, key, value, entry)
		v.SetMapIndex(reflect.ValueOf(key.Value), entry)
	}
	return nil
}
