package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/load/node"
)

func explainCommand(e *env) *cobra.Command {
	return &cobra.Command{
		Use:               "explain [KIND[.FIELD...]]",
		Short:             "Describe the kinds and their fields",
		Example:           "leather explain curing\nleather explain curing.spec.output",
		Args:              cobra.MaximumNArgs(1),
		Annotations:       map[string]string{noSettings: "yes"},
		ValidArgsFunction: completeFields,
		RunE: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				t := newTable("KIND", "WHAT IT IS")
				for _, kind := range api.Kinds() {
					t.add(kind.Name, kind.Doc)
				}
				return t.flush(e.out)
			}
			f, err := findField(args[0])
			if err != nil {
				return err
			}
			writeField(e.out, f, "")
			if i := slices.Index(keysOf(f.Type), "spec"); i >= 0 {
				// A resource's envelope is always the same, and its spec is what a reader is after.
				f = fieldsOf(f.Type)[i]
				defer fmt.Fprintf(e.out, "\nSee also %[1]s.metadata and %[1]s.status.\n", args[0])
				fmt.Fprint(e.out, "\nFields of spec:\n")
			} else if len(fieldsOf(f.Type)) > 0 {
				fmt.Fprint(e.out, "\nFields:\n")
			}
			for _, inner := range fieldsOf(f.Type) {
				writeField(e.out, inner, "  ")
			}
			return nil
		},
	}
}

// findField follows a path such as curing.spec.output, in which "spec." may be left out. Its Key is the whole path.
func findField(path string) (api.Field, error) {
	keys := strings.Split(path, ".")
	kind, err := parseKind(keys[0])
	if err != nil {
		return api.Field{}, err
	}
	f := api.Field{Key: kind.Name, Doc: kind.Doc, Type: reflect.TypeOf(kind.New(""))}
	if !kind.Record && len(keys) > 1 && !slices.Contains(keysOf(f.Type), keys[1]) {
		keys = slices.Insert(keys, 1, "spec")
	}
	for _, key := range keys[1:] {
		i := slices.Index(keysOf(f.Type), key)
		if i < 0 {
			return f, fmt.Errorf("%s has no field %q%s", f.Key, key, node.Suggest(key, keysOf(f.Type)))
		}
		parent := f.Key
		f = fieldsOf(f.Type)[i]
		f.Key = parent + "." + key
	}
	return f, nil
}

// scalarNames are the types that are not written as their Go kind suggests.
var scalarNames = map[reflect.Type]string{
	reflect.TypeFor[api.Duration]():    "duration",
	reflect.TypeFor[api.Value]():       "string or secret",
	reflect.TypeFor[api.Secret]():      "secret",
	reflect.TypeFor[time.Time]():       "time",
	reflect.TypeFor[metav1.Time]():     "time",
	reflect.TypeFor[json.RawMessage](): "any JSON",
}

func typeName(t reflect.Type) string {
	if name, ok := scalarNames[t]; ok {
		return name
	}
	switch t.Kind() {
	case reflect.Pointer:
		return typeName(t.Elem())
	case reflect.Slice:
		return "list of " + typeName(t.Elem())
	case reflect.Map:
		return "map of " + typeName(t.Elem())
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

// fieldsOf returns the fields of t, or of what it holds.
func fieldsOf(t reflect.Type) []api.Field {
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[api.Value]():
		return fieldsOf(reflect.TypeFor[api.Secret]())
	case scalarNames[t] == "time":
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Map:
		return fieldsOf(t.Elem())
	case kind == reflect.Struct:
		return api.Fields(t)
	}
	return nil
}

func keysOf(t reflect.Type) (keys []string) {
	for _, f := range fieldsOf(t) {
		keys = append(keys, f.Key)
	}
	return keys
}

func writeField(w io.Writer, f api.Field, margin string) {
	traits := []string{typeName(f.Type)}
	if f.Required {
		traits = append(traits, "required")
	}
	if len(f.Enum) > 0 {
		traits = append(traits, "one of "+strings.Join(f.Enum, "|"))
	}
	if f.Default != "" {
		traits = append(traits, "default "+f.Default)
	}
	fmt.Fprintf(w, "%s%s (%s)\n", margin, f.Key, strings.Join(traits, ", "))
	if f.Doc != "" {
		fmt.Fprintf(w, "%s    %s\n", margin, f.Doc)
	}
}
