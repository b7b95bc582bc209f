package api

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// Text is one string, [Value] or [Secret] that is set in a spec.
type Text struct {
	// Path is as in [FieldError].
	Path string
	// Field is the key of the field that holds it, and Name its key if that field is a map, or else Field.
	Field, Name string
	Value
	// TakesSecret tells a Value or a Secret from a string.
	TakesSecret bool
}

// Texts returns all that obj's spec holds of those types, in the order of its fields.
func Texts(obj Object) (texts []Text) {
	var visit func(t Text, v reflect.Value)
	visit = func(t Text, v reflect.Value) {
		switch value := v.Interface().(type) {
		case string:
			t.Text = value
		case Value:
			t.Value, t.TakesSecret = value, true
		case Secret:
			t.Secret, t.TakesSecret = value, true
		case []string, []Value:
			for i := range v.Len() {
				visit(Text{Path: fmt.Sprintf("%s[%d]", t.Path, i), Field: t.Field, Name: t.Name}, v.Index(i))
			}
		case map[string]string:
			for _, name := range slices.Sorted(maps.Keys(value)) {
				visit(Text{Path: t.Path + "." + name, Field: t.Field, Name: name}, reflect.ValueOf(value[name]))
			}
		case map[string]Value:
			for _, name := range slices.Sorted(maps.Keys(value)) {
				visit(Text{Path: t.Path + "." + name, Field: t.Field, Name: name}, reflect.ValueOf(value[name]))
			}
		}
		if !t.IsZero() {
			texts = append(texts, t)
		}
	}
	walk("spec", reflect.ValueOf(obj.SpecValue()), func(path string, f Field, v reflect.Value) {
		if !v.IsZero() {
			visit(Text{Path: path, Field: f.Key, Name: f.Key}, v)
		}
	})
	return texts
}
