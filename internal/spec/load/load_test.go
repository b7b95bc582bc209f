package load_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/spec/load"
)

type files = map[string]string

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, dir string, content files) string {
	t.Helper()
	for name, text := range content {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

func read(t *testing.T, content files) (*load.Result, string) {
	t.Helper()
	dir := write(t, t.TempDir(), content)
	return new(load.Loader).Path(dir), dir
}

func manifest(kind, name, spec string) string {
	return "apiVersion: leather/v1\nkind: " + kind + "\nmetadata: {name: " + name + "}\nspec: " + spec + "\n"
}

func same(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func refs(r *load.Result) string {
	var names []string
	for _, obj := range r.Objects {
		names = append(names, obj.Ref().String())
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

// specs returns a line of JSON for each resource, without dir in its paths.
func specs(t *testing.T, dir string, objects []api.Object) []string {
	t.Helper()
	var all []string
	for _, obj := range objects {
		spec, err := json.Marshal(obj.SpecValue())
		must(t, err)
		all = append(all, obj.Ref().String()+" "+strings.ReplaceAll(string(spec), dir+"/", ""))
	}
	slices.Sort(all)
	return all
}

func lines(dir string, problems []load.Problem) []string {
	var all []string
	for _, p := range problems {
		line := strings.ReplaceAll(p.String(), dir+"/", "")
		if p.Warning {
			line = "warning: " + line
		}
		all = append(all, line)
	}
	return all
}

func get[T api.Object](t *testing.T, r *load.Result, kind, name string) T {
	t.Helper()
	obj, ok := api.NewSet(r.Objects...).Get(api.Ref{Kind: kind, Name: name}).(T)
	if !ok {
		t.Fatalf("no %s %s in %q; problems: %v", kind, name, refs(r), r.Problems)
	}
	return obj
}
