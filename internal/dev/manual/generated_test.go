package main

import (
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

// top is the repository.
var top = os.DirFS("../../..")

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := fs.ReadFile(top, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func glob(t *testing.T, patterns ...string) (names []string) {
	t.Helper()
	for _, pattern := range patterns {
		found, err := fs.Glob(top, pattern)
		if err != nil || len(found) == 0 {
			t.Fatalf("nothing matches %s: %v", pattern, err)
		}
		names = append(names, found...)
	}
	return names
}

func TestGeneratedFilesAreCurrent(t *testing.T) {
	want, err := generated()
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range want {
		if got, _ := fs.ReadFile(top, name); string(got) != content {
			t.Errorf("%s is stale; run \"make docs\" and commit the result\n%.1000s",
				name, udiff.Unified("committed", "generated", string(got), content))
		}
	}
	for _, name := range glob(t, referenceDir+"*", schemaDir+"*") {
		if want[name] == "" {
			t.Errorf("%s is not generated; run \"make docs\" to remove it", name)
		}
	}
}

func TestManPagesShowTheirTextAsTyped(t *testing.T) {
	if _, err := exec.LookPath("groff"); err != nil {
		t.Skip("groff is not installed")
	}
	pages := manPages()
	for name, want := range map[string]string{
		"man1/leather.1":          "kubeconfig",
		"man1/leather-rollout.1":  "--to-revision",
		"man1/leather-init.1":     "Default: ~/.leather",
		"man5/leather-settings.5": "llm_endpoint (url)",
	} {
		var warnings strings.Builder
		groff := exec.Command("groff", "-man", "-Tascii", "-ww", "-P-cbou")
		groff.Stdin = strings.NewReader(pages[name])
		groff.Stderr = &warnings
		if text, err := groff.Output(); err != nil || warnings.Len() > 0 || !strings.Contains(string(text), want) {
			t.Errorf("%s: want %q and no warning: %v\n%s%s", name, want, err, &warnings, text)
		}
	}
}
