package load

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"leather/api"
	"leather/internal/spec/load/node"
	"leather/internal/spec/load/short"
)

var fuzzedNames = []string{"x.yaml", "x.agent.md", "x.lifecycle.yaml", "x.curing.yaml", "x.worker.yaml",
	"x.toolset.yaml", "x.skill.yaml",
	"x.tool.yaml", "x.eval.yaml", "mcp-servers.yaml", "tannery.yaml", "config.yaml", "SKILL.md"}

// declared returns what a file yields, and the names and specs of that as text.
func declared(t *testing.T, name, text string) (f *file, objects []api.Object, specs string) {
	t.Helper()
	f = parse("/nowhere/dir/"+name, []byte(text), reading{
		form: short.FormOf(name), baseDir: "/nowhere", named: true, source: "s",
	}, nil)
	if f.good == nil {
		return f, nil, ""
	}
	for _, d := range f.good.Decls {
		spec, err := json.Marshal(d.Object.SpecValue())
		if err != nil {
			t.Fatalf("it loads, and cannot be stored: %v", err)
		}
		objects = append(objects, d.Object)
		specs += d.Object.Ref().String() + string(spec) + "\n"
	}
	return f, objects, specs
}

// A file of any form yields resources or a fault, the same as Windows saves it, and each resource survives
// conversion to a manifest.
func FuzzFile(f *testing.F) {
	for _, dir := range []string{"testdata/classic", "../../../examples/gitops/workspace", "../../../examples/skills/pack"} {
		err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			text, err := os.ReadFile(path)
			f.Add(uint8(slices.IndexFunc(fuzzedNames, func(name string) bool { return short.FormOf(name) == short.FormOf(path) })),
				string(text))
			return err
		})
		if err != nil {
			f.Fatal(err)
		}
	}
	f.Add(uint8(8), "name: e\nagent: a\ncases:\n  - &c {name: a, input: x, expect: {contains: [y]}}\n  - {<<: *c, name: b}\n")
	f.Fuzz(func(t *testing.T, form uint8, text string) {
		name := fuzzedNames[int(form)%len(fuzzedNames)]
		file, objects, specs := declared(t, name, text)
		if file.ours && (file.fault == "") == (file.good == nil) {
			t.Fatalf("fault %q, with %v", file.fault, file.good)
		}
		if utf8.ValidString(text) && !strings.ContainsAny(text, "\r\uFEFF") {
			saved, _, again := declared(t, name, "\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n"))
			if again != specs || saved.fault != file.fault {
				t.Errorf("%s%s\nbut saved on Windows\n%s%s", specs, file.fault, again, saved.fault)
			}
		}
		for _, obj := range objects {
			converted, err := Convert([]api.Object{obj})
			if err != nil {
				t.Fatal(err)
			}
			for _, manifest := range converted {
				if back, _, again := declared(t, "x.yaml", string(manifest)); again == "" || !strings.Contains(specs, again) {
					t.Errorf("%s\nbecame\n%s\nwhich gives %s%s", specs, manifest, again, back.fault)
				}
			}
		}
	})
}

// A line of a cases file is a case, a fault or blank; none is dropped.
func FuzzCases(f *testing.F) {
	f.Add(`{"name":"a","input":"\ud83d\ude00\/","expect":{"contains":["x"]}}`)
	f.Add(`{"name":"a",}`)
	f.Fuzz(func(t *testing.T, line string) {
		if !strings.HasPrefix(line, "{") || strings.Contains(line, "\n") {
			return
		}
		r := new(node.Report)
		if cases := parseCases(line, new(api.EvalSpec), r); len(cases) != 1 && !r.Failed() {
			t.Errorf("%d cases, and no fault", len(cases))
		}
	})
}

func TestASourceWithTooManyFilesIsBroken(t *testing.T) {
	defer func(was int) { maxEntries = was }(maxEntries)
	maxEntries = 3
	dir := t.TempDir()
	for _, name := range []string{"a/1", "a/2", "b/3"} {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	r := new(Loader).Path(dir)
	if len(r.Problems) != 1 || !strings.Contains(r.Problems[0].Message, "limit of 3") || len(r.Broken) != 2 {
		t.Errorf("problems %v, broken %v", r.Problems, r.Broken)
	}
}
