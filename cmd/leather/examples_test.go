package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// demoShows is what each example's demo must print. One that is not listed only has to succeed.
var demoShows = map[string]string{
	"assistant": "Approved by User12345 (12345): append_file",
	"ci-gate":   "TestRetry", "dead-letters": "two coils of rope", "feed-digest": "The ferry runs again",
	"gate": "Label the note", "gitops": "sorter passed 2/2", "minimal": "The export button", "pi-status": "% used, ",
	"alert-triage": "Cleared: DiskFull", "page-watch": "5 euros",
	"pr-review": "retry(3, send, file)", "quickstart": "more than 100 rows", "skills": "15 words",
	"labels":   "better on 0 cases, worse on 0, the same on 108",
	"invoices": "4-mail.eml,ООО «Дубильня»,'=2026-118,",
}

func playDemo(t *testing.T, examples, name string) string {
	t.Helper()
	const missingProgram = 77
	env := []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + t.TempDir(), "GORACE=atexit_sleep_ms=0 halt_on_error=1"}
	demo := exec.Command("sh", filepath.Join(examples, "run.sh"), name)
	demo.Env = env
	out, err := demo.CombinedOutput()
	if demo.ProcessState.ExitCode() == missingProgram {
		t.Skipf("%s", out)
	} else if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

func TestEveryExampleRunsWithNoModel(t *testing.T) {
	t.Parallel()
	entries, err := os.ReadDir("../../examples")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() && !strings.HasPrefix(name, ".") {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				wantParts(t, playDemo(t, "../../examples", name), demoShows[name])
			})
		}
	}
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
	wantParts(t, playDemo(t, filepath.Join(dir, "examples"), "mine"), demoShows["minimal"])
}
