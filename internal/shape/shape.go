// Package shape describes the types of package api as users write them, for
// leather explain and the reference pages.
package shape

import (
	"encoding/json"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
)

// scalarNames are the types that are not written as their Go kind suggests.
var scalarNames = map[reflect.Type]string{
	reflect.TypeFor[api.Duration]():    "duration",
	reflect.TypeFor[api.Value]():       "string or secret",
	reflect.TypeFor[api.Secret]():      "secret",
	reflect.TypeFor[time.Time]():       "time",
	reflect.TypeFor[metav1.Time]():     "time",
	reflect.TypeFor[json.RawMessage](): "any JSON",
}

// Name says how a value of type t is written, such as "list of string".
func Name(t reflect.Type) string {
	if name, ok := scalarNames[t]; ok {
		return name
	}
	switch t.Kind() {
	case reflect.Pointer:
		return Name(t.Elem())
	case reflect.Slice:
		return "list of " + Name(t.Elem())
	case reflect.Map:
		return "map of " + Name(t.Elem())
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

// Fields returns the fields of t, or of what it holds.
func Fields(t reflect.Type) []api.Field {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[api.Value]():
		return Fields(reflect.TypeFor[api.Secret]())
	case scalarNames[t] == "time":
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Map:
		return Fields(t.Elem())
	case kind == reflect.Struct:
		return api.Fields(t)
	}
	return nil
}
