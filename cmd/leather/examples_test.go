package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// playRecipe does what make example does, and returns what it prints.
func playRecipe(t *testing.T, examples, name string) string {
	t.Helper()
	play := exec.Command("sh", filepath.Join(examples, "run.sh"), name)
	play.Env = []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir(), "GORACE=atexit_sleep_ms=0 halt_on_error=1"}
	out, err := play.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

func TestEveryRecipeWorksInItsTemplate(t *testing.T) {
	t.Parallel()
	index, err := os.ReadFile("../../examples/README.md")
	must(t, err)
	entries, err := os.ReadDir("../../examples")
	must(t, err)
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		name := entry.Name()
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantParts(t, string(index), "]("+name+")")
			r := newReader(t, t.TempDir())
			r.enter("leather init --template " + name + " --stand-in && cd " + name)
			recipe := r.enter("cat README.md")
			if strings.Contains(recipe, "](") {
				t.Error("the recipe has a link, which leads nowhere from a workspace")
			}
			if _, err := exec.LookPath("curl"); err != nil && strings.Contains(recipe, "curl ") {
				t.Skip("curl is not installed")
			}
			r.follow(recipe)
		})
	}
}

func TestMakeExamplePlaysARecipeWithAServer(t *testing.T) {
	t.Parallel()
	wantParts(t, playRecipe(t, "../../examples", "gate"), "$ leather wait curing/triage", "sorter failed 0/1", "Label the note: bug")
}

func TestANewExampleRuns(t *testing.T) {
	t.Parallel()
	makefile, err := filepath.Abs("../../Makefile")
	if _, absent := exec.LookPath("make"); absent != nil || err != nil {
		t.Skip("make is not installed")
	}
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS("../../examples")); err != nil {
		t.Fatal(err)
	}
	for name, ok := range map[string]bool{"mine": true, "gate": false, "": false, "../out": false, "two words": false} {
		out, err := exec.Command("make", "-C", dir, "-f", makefile, "new-example", "NAME="+name).CombinedOutput()
		if (err == nil) != ok {
			t.Errorf("NAME=%s: %v\n%s", name, err, out)
		}
	}
	wantParts(t, playRecipe(t, filepath.Join(dir, "examples"), "mine"), "no model was called.\nThe export button")
}
