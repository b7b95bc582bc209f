package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestGitKeepsWhatRunsAndOutputsWrite(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	r := w.repository("config")
	commit := r.push("ws/c.yaml", echoCuring, "ws/kept.md", "committed\n",
		"ws/a.yaml", resourceYAML("Agent", "a",
			"{systemPrompt: x, hooks: {preRun: 'mkdir -p memory; echo x >> memory/notes; cp memory/notes "+w.path("seen")+"'}}"),
		"ws/l.yaml", agentYAML("b", "x")+resourceYAML("Lifecycle", "l",
			"{agent: b, schedule: once, prompt: Report, output: [{type: file, path: out/report.md}, {type: file, path: kept.md}]}"))
	w.serve()
	w.follow("config", "url: config.git, path: ws")
	w.sourceIs("config", "Ready", commit, commit)
	const home = "state/git/config/"
	for _, name := range []string{"out/report.md", "kept.md"} {
		w.eventually("the output "+name, func() bool {
			data, _ := os.ReadFile(w.path(home + "work/ws/" + name))
			return strings.Contains(string(data), "Report")
		})
	}
	for n := 1; n <= 3; n++ {
		commit = r.push()
		w.syncs("config", commit)
		w.ingest("c", "hello")
		w.answersOf("c", n)
		if got, want := w.textOf("seen"), strings.Repeat("x\n", n); got != want {
			t.Fatalf("run %d saw the notes %q, want %q", n, got, want)
		}
	}
	aside, _ := filepath.Glob(w.path(home + "replaced/*/ws/kept.md"))
	if len(aside) != 1 || w.textOf(home+"work/ws/kept.md") != "committed\n" {
		t.Fatalf("the output to a committed file is kept as %q", aside)
	}

	w.run("delete", "source/config", "--prune")
	want := []string{
		w.path(home + "commits/" + commit + "/config/ws/memory/notes"), aside[0], w.path(home + "work/ws/out/report.md"),
	}
	var left []string
	if !poll(func() bool {
		left = nil
		return filepath.WalkDir(w.path(home), func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				left = append(left, path)
			}
			return err
		}) == nil && slices.Equal(left, want)
	}) {
		t.Errorf("the deleted Source has left %q, want %q", left, want)
	}
}

func TestGitCheckoutLastsAsLongAsItsResources(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	r := w.repository("config")
	commit := r.push("one/a.yaml", agentYAML("a", "x"), "two/b.yaml", agentYAML("b", "x"))
	for _, name := range []string{"one", "two"} {
		w.follow(name, "url: config.git, path: "+name)
	}
	gone := func(name string) func() bool {
		return func() bool { _, err := os.Stat(w.path("state/git/" + name)); return err != nil }
	}
	server := w.serve()
	w.sourceIs("one", "Ready", commit, commit)
	w.sourceIs("two", "Ready", commit, commit)
	w.run("delete", "source/one")
	w.run("delete", "source/two", "--prune")
	w.eventually("the unused checkout to go", gone("two"))
	wantParts(t, w.textOf("state/git/one/work/one/a.yaml"), "kind: Agent")
	server.stop()
	w.run("delete", "agent/a")
	w.serve()
	w.eventually("the other checkout to go", gone("one"))
}

func TestBannerNamesASourceThatIsFetching(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.follow("config", "url: missing.git")
	wantParts(t, w.run("serve", "--run-duration", "10ms"), "loaded:  fetching source/config\n")
}
