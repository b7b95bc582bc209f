package api

import (
	"encoding/json"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// scalarNames are the types that are not written as their Go kind suggests.
var scalarNames = map[reflect.Type]string{
	reflect.TypeFor[Duration]():        "duration",
	reflect.TypeFor[Value]():           "string or secret",
	reflect.TypeFor[Command]():         "string or list of string",
	reflect.TypeFor[JSONTemplate]():    "JSON of templates",
	reflect.TypeFor[CuringOutput]():    "object or list of object",
	reflect.TypeFor[Secret]():          "secret",
	reflect.TypeFor[time.Time]():       "time",
	reflect.TypeFor[metav1.Time]():     "time",
	reflect.TypeFor[json.RawMessage](): "any JSON",
}

// TypeName says how a value of type t is written, such as "list of string".
func TypeName(t reflect.Type) string {
	if name, ok := scalarNames[t]; ok {
		return name
	}
	switch t.Kind() {
	case reflect.Pointer:
		return TypeName(t.Elem())
	case reflect.Slice:
		return "list of " + TypeName(t.Elem())
	case reflect.Map:
		return "map of " + TypeName(t.Elem())
	case reflect.Struct:
		return "object"
	case reflect.Int, reflect.Int64:
		return "integer"
	case reflect.Float64:
		return "number"
	case reflect.Bool:
		return "boolean"
	case reflect.Interface:
		return "any JSON"
	}
	return "string"
}

// NestedFields returns the fields of t, or of what it holds.
func NestedFields(t reflect.Type) []Field {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[Value]():
		return NestedFields(reflect.TypeFor[Secret]())
	case scalarNames[t] == "time":
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Map:
		return NestedFields(t.Elem())
	case kind == reflect.Struct:
		return Fields(t)
	}
	return nil
}

// ListedFields returns the fields of an element, for an object that may be written as a list instead.
func ListedFields(t reflect.Type) []Field {
	if t != reflect.TypeFor[CuringOutput]() {
		return nil
	}
	return NestedFields(reflect.TypeFor[Output]())
}
