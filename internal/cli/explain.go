package cli

import (
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"leather/api"
	"leather/internal/base/textx"
	"leather/internal/cli/output"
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
			return explain(e.streams, args)
		},
	}
}

func explain(streams *output.Streams, args []string) error {
	if len(args) == 0 {
		t := output.NewTable("KIND", "WHAT IT IS")
		for _, kind := range api.Kinds() {
			t.Add(kind.Name, kind.Doc)
		}
		return t.Flush(streams.Out)
	}
	f, err := findField(args[0])
	if err != nil {
		return err
	}
	writeField(streams.Out, f, "")
	if i := slices.Index(keysOf(f.Type), "spec"); i >= 0 {
		// A resource's envelope is always the same, and its spec is what a reader is after.
		f = api.NestedFields(f.Type)[i]
		defer fmt.Fprintf(streams.Out, "\nSee also %[1]s.metadata and %[1]s.status.\n", args[0])
		fmt.Fprint(streams.Out, "\nFields of spec:\n")
	} else if len(api.NestedFields(f.Type)) > 0 {
		fmt.Fprint(streams.Out, "\nFields:\n")
	}
	for _, inner := range api.NestedFields(f.Type) {
		writeField(streams.Out, inner, "  ")
	}
	if listed := api.ListedFields(f.Type); len(listed) > 0 {
		fmt.Fprint(streams.Out, "\nFields of each element, if it is a list:\n")
		for _, inner := range listed {
			writeField(streams.Out, inner, "  ")
		}
	}
	return nil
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
			return f, fmt.Errorf("%s has no field %q%s", f.Key, key, textx.Suggest(key, keysOf(f.Type)))
		}
		parent := f.Key
		f = fieldsOf(f.Type)[i]
		f.Key = parent + "." + key
	}
	return f, nil
}

// fieldsOf returns all that can follow a value of type t in a path.
func fieldsOf(t reflect.Type) []api.Field {
	return slices.Concat(api.NestedFields(t), api.ListedFields(t))
}

func keysOf(t reflect.Type) (keys []string) {
	for _, f := range fieldsOf(t) {
		keys = append(keys, f.Key)
	}
	return keys
}

func writeField(w io.Writer, f api.Field, margin string) {
	traits := []string{api.TypeName(f.Type)}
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
