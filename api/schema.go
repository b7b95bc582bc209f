package api

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync"
)

// Field describes one key of a struct in this package, from its tags: json,
// doc, default, enum (separated by |), required and refers.
type Field struct {
	Key      string
	Doc      string
	Default  string
	Enum     []string
	Required bool
	// Refers is the kind of what a field names, for [Rename]: that of a resource, [KindTool] or [KindOrigin].
	Refers string
	Type   reflect.Type
	// Index is the field's path for [reflect.Value.FieldByIndex].
	Index []int
}

var fieldCache sync.Map

// Fields lists the keys of a struct type in order, with embedded structs inlined.
func Fields(t reflect.Type) []Field {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]Field)
	}
	var fields []Field
	for i := range t.NumField() {
		sf := t.Field(i)
		key, _, _ := strings.Cut(sf.Tag.Get("json"), ",")
		switch {
		case sf.Anonymous && key == "":
			for _, inner := range Fields(sf.Type) {
				inner.Index = append([]int{i}, inner.Index...)
				fields = append(fields, inner)
			}
		case key != "" && key != "-":
			fields = append(fields, Field{
				Key: key, Type: sf.Type, Index: sf.Index,
				Doc: sf.Tag.Get("doc"), Default: sf.Tag.Get("default"),
				Enum:     strings.FieldsFunc(sf.Tag.Get("enum"), func(r rune) bool { return r == '|' }),
				Required: sf.Tag.Get("required") == "true", Refers: sf.Tag.Get("refers"),
			})
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

// walk calls visit for each field of each struct under v, outermost first.
func walk(path string, v reflect.Value, visit func(path string, f Field, v reflect.Value)) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			walk(path, v.Elem(), visit)
		}
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Struct {
			for i := range v.Len() {
				walk(fmt.Sprintf("%s[%d]", path, i), v.Index(i), visit)
			}
		}
	case reflect.Struct:
		if output, ok := reflect.TypeAssert[CuringOutput](v); ok {
			walk(path, reflect.ValueOf(output.List), visit)
		}
		for _, f := range Fields(v.Type()) {
			field := v.FieldByIndex(f.Index)
			visit(path+"."+f.Key, f, field)
			walk(path+"."+f.Key, field, visit)
		}
	}
}

// Default fills each unset field of obj's spec that has a default.
func Default(obj Object) {
	walk("spec", reflect.ValueOf(obj.SpecValue()), func(path string, f Field, v reflect.Value) {
		if f.Default == "" || !v.IsZero() {
			return
		}
		if err := setDefault(v, f.Default); err != nil {
			panic(fmt.Sprintf("api: default of %s: %v", path, err))
		}
	})
	if spec, ok := obj.SpecValue().(interface{ normalize() }); ok {
		spec.normalize()
	}
}

func setDefault(v reflect.Value, text string) error {
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch target := v.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		return target.UnmarshalText([]byte(text))
	case *string:
		*target = text
		return nil
	default:
		return json.Unmarshal([]byte(text), target)
	}
}
