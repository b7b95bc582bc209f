package load

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
)

func TestACasesFileIsReadAsItIsSavedAndFollowed(t *testing.T) {
	dir, loader := t.TempDir(), new(Loader)
	save := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	save("x.eval.yaml", "name: x\nagent: a\ncases_file: cases.jsonl\n")
	if errs := loader.Path(dir).Errors(); len(errs) != 1 || !strings.Contains(errs[0].Message, "there is no file") {
		t.Fatalf("without the file: %v", errs)
	}
	const a = `{"name":"a","input":"\ud83d\ude00\/` + "\x7f\u0085" + `","expect":{"regex":"x"}}`
	const b = `{"name":"b","expect":{"maxTokens":5}}`
	want := []api.Case{
		{Name: "a", Input: "😀/\x7f\u0085", Expect: api.Expectation{Regex: "x"}},
		{Name: "b", Expect: api.Expectation{MaxTokens: new(int64(5))}},
	}
	for _, text := range []string{a + "\n" + b + "\n", "\uFEFF" + a + "\r\n\r\n \r\n# note\r\n\t" + b} {
		save("cases.jsonl", text)
		r := loader.Path(dir)
		if len(r.Objects) != 1 {
			t.Fatalf("%q: %v", text, r.Problems)
		}
		if diff := cmp.Diff(want, r.Objects[0].(*api.Eval).Spec.Cases); diff != "" {
			t.Errorf("%q:\n%s", text, diff)
		}
	}
	if err := os.Remove(filepath.Join(dir, "cases.jsonl")); err != nil {
		t.Fatal(err)
	}
	if r := loader.Path(dir); len(r.Objects) != 0 || len(r.Broken) != 1 {
		t.Errorf("after its removal: %v, %v", r.Objects, r.Broken)
	}
}
