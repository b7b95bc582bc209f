package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"leather/api"
	"leather/internal/spec/config"
	"leather/internal/spec/load/node"
	"leather/mcp"
)

type (
	schema = jsonschema.Schema
	keys   = map[string]*schema
)

// dialect is how a sort of file writes the types of package api.
type dialect int

const (
	// strictJSON takes each value only in its own JSON type.
	strictJSON dialect = iota
	// manifest takes any scalar where text belongs.
	manifest
	// shortFile also has snake_case keys, literal secrets, and one value for a list.
	shortFile
)

const (
	// packValue finds a ${name}, which a pack's files may write in place of any single value.
	packValue       = `\$\{.+\}`
	durationPattern = `^(0|([0-9.]+(ns|us|µs|ms|s|m|h))+)$|` + packValue
)

func of(typ, doc string) *schema { return &schema{Type: typ, Description: doc} }

func scalar(doc string) *schema {
	return &schema{Types: []string{"string", "number", "boolean"}, Description: doc}
}

func listOf(item *schema) *schema { return &schema{Type: "array", Items: item} }

func either(forms ...*schema) *schema { return &schema{AnyOf: forms} }

// object takes these keys and no others.
func object(known keys, required ...string) *schema {
	return &schema{Type: "object", Properties: known, Required: required, AdditionalProperties: &schema{Not: &schema{}}}
}

func enum(values []string) (all []any) {
	for _, v := range values {
		all = append(all, v)
	}
	return all
}

func (d dialect) object(fields []api.Field) *schema {
	s := object(keys{})
	for _, f := range fields {
		key, field := f.Key, d.value(f.Type, f.Enum)
		if d == shortFile {
			key = node.Snake(key)
		}
		field.Description = f.Doc
		if f.Default != "" {
			field.Description += " Default: " + f.Default + "."
		}
		s.Properties[key] = field
		if f.Required {
			s.Required = append(s.Required, key)
		}
	}
	return s
}

// value describes a value of type t. If there are allowed values, its text is one of them.
func (d dialect) value(t reflect.Type, allowed []string) *schema {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch name := api.TypeName(t); {
	case name == "any JSON":
		return &schema{Types: []string{"object", "string"}}
	case t == reflect.TypeFor[api.JSONTemplate]():
		return &schema{Types: []string{"object", "array", "string", "number", "boolean"}}
	case t == reflect.TypeFor[api.Command]():
		return either(scalar(""), listOf(scalar("")))
	case t == reflect.TypeFor[api.CuringOutput]():
		return either(d.object(api.Fields(t)), d.value(reflect.TypeFor[[]api.Output](), nil))
	case name == "string or secret", name == "secret" && d == shortFile:
		return either(scalar(""), d.object(api.NestedFields(t)))
	case name == "secret":
		return either(&schema{Type: "string", Pattern: `^\{\{\s*env[:.]\s*\w+\s*\}\}$`}, d.object(api.NestedFields(t)))
	case name == "duration" && d == shortFile:
		return &schema{Types: []string{"string", "integer"}, Pattern: durationPattern + `|^[0-9]+$`}
	case name == "duration":
		return either(&schema{Type: "string", Pattern: durationPattern}, &schema{Enum: []any{0}})
	case name == "object":
		return d.object(api.Fields(t))
	case name == "list of string" && d == shortFile:
		return &schema{Types: []string{"array", "string"}, Items: d.value(t.Elem(), allowed)}
	case t.Kind() == reflect.Slice:
		return listOf(d.value(t.Elem(), allowed))
	case t.Kind() == reflect.Map:
		return &schema{Type: "object", AdditionalProperties: d.value(t.Elem(), allowed)}
	case len(allowed) > 0 && d != strictJSON:
		return either(&schema{Enum: enum(allowed)}, &schema{Type: "string", Pattern: packValue})
	case len(allowed) > 0:
		return &schema{Enum: enum(allowed)}
	case name == "time", name == "string" && d != strictJSON:
		return scalar("")
	case d != strictJSON:
		return &schema{Types: []string{name, "string"}, Pattern: packValue}
	default:
		return of(name, "")
	}
}

// spec describes a kind's spec, with what the loader takes besides the fields' own types.
func (d dialect) spec(kind string) *schema {
	s := d.object(api.Fields(specOf(kind)))
	if kind == api.KindEval {
		loosenCases(s)
	}
	// A short Lifecycle may leave both to its instances.
	_, hasWork := api.WorkOf(api.FindKind(kind).New("").(api.Object))
	if hasWork && (d != shortFile || kind == api.KindCuring) {
		s.AnyOf = []*schema{{Required: []string{"agent"}}, {Required: []string{"steps"}}}
	}
	return s
}

// loosenCases lets an Eval give an item or a tool's result as data, and one text for a list of them.
func loosenCases(s *schema) {
	for key, field := range s.Properties {
		switch {
		case key == "input" || key == "content" || key == "result":
			field.Types = append(field.Types, "object", "array")
		case key == "results":
			field.Items.Types = append(field.Items.Types, "object", "array")
		case field.Type == "array" && field.Items.Type != "object":
			field.Type, field.Types = "", []string{"array", "string"}
		case field.Type == "array":
			loosenCases(field.Items)
		default:
			loosenCases(field)
		}
	}
}

func manifestSchema() *schema {
	metadata := manifest.object(shapeOf[api.Metadata]())
	version := metadata.Properties["resourceVersion"]
	*version = *of("string", version.Description)
	kinds := &schema{Description: "What the resource is."}
	s := object(keys{
		"apiVersion": {Enum: []any{api.Version}}, "kind": kinds, "metadata": metadata,
		"spec": of("object", "What should run."), "status": of("object", "Ignored, so that what leather get prints applies back."),
	}, "apiVersion", "kind", "metadata")
	for _, kind := range api.Kinds() {
		if kind.Record {
			continue
		}
		kinds.Enum = append(kinds.Enum, kind.Name)
		then := &schema{Properties: keys{"spec": manifest.spec(kind.Name)}}
		then.Properties["spec"].Description = kind.Doc
		if !kind.OptionalSpec {
			then.Required = []string{"spec"}
		}
		s.AllOf = append(s.AllOf, &schema{
			If: &schema{Properties: keys{"kind": {Enum: []any{kind.Name}}}, Required: []string{"kind"}}, Then: then,
		})
	}
	return &schema{
		If: &schema{Required: []string{"items"}}, Then: &schema{Properties: keys{"items": listOf(&schema{Ref: "#"})}}, Else: s,
	}
}

func configSchema() *schema {
	s := object(keys{"version": unneeded()})
	for _, setting := range config.Describe() {
		for _, key := range setting.Keys {
			parent, field := s, settingValue(setting)
			if outer, inner, nested := strings.Cut(key, "."); nested {
				if s.Properties[outer] == nil {
					s.Properties[outer] = object(keys{})
				}
				parent, key = s.Properties[outer], inner
			}
			field.Description = setting.Doc
			if setting.Default != "" {
				field.Description += " Default: " + setting.Default + "."
			}
			parent.Properties[key] = field
		}
	}
	return s
}

func settingValue(s config.Description) *schema {
	if len(s.Values) > 0 {
		return &schema{Enum: enum(s.Values)}
	}
	switch s.Type {
	case "bool":
		return of("boolean", "")
	case "int":
		return of("integer", "")
	case "float":
		return of("number", "")
	case "list", "regexp":
		return shortFile.value(reflect.TypeFor[[]string](), nil)
	case "secret":
		places := shortFile.object(shapeOf[api.Secret]())
		maps.DeleteFunc(places.Properties, func(key string, _ *schema) bool { return key == "at" || key == "setting" })
		return either(scalar(""), places)
	case "rates":
		return &schema{Type: "object", AdditionalProperties: &schema{Type: "string", Pattern: `^[1-9][0-9]*/[smh]$`}}
	case "backends":
		return listOf(entry(api.KindNotifier, nil))
	}
	return scalar("")
}

// schemas returns each editor schema by name. They are in draft 7, which editors know best.
func schemas() keys {
	all := shortSchemas()
	all["manifest"] = manifestSchema()
	all["config"] = configSchema()
	all["pack"] = manifest.object(shapeOf[api.Pack]())
	all["shell-tools"] = strictJSON.object(mcp.ShellFields())
	for name, s := range all {
		s.Schema = "http://json-schema.org/draft-07/schema#"
		s.Title = "leather " + name
		s.Comment = `Generated by "make docs". Do not edit.`
	}
	return all
}

func schemaFiles(dir string) (files, error) {
	all := files{}
	for name, s := range schemas() {
		data, err := json.MarshalIndent(s, "", " ")
		if err != nil {
			return nil, fmt.Errorf("the schema %s: %w", name, err)
		}
		all[dir+name+".json"] = string(data) + "\n"
	}
	return all, nil
}
