package main

import (
	"path/filepath"
	"strings"
	"testing"

	"leather/api"
)

// Each archive in testdata/formats is a snapshot of a store in a released format. They never change.
func TestFormat1KeepsOpening(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	archive, err := filepath.Abs("testdata/formats/1.tar.gz")
	if err != nil {
		t.Fatal(err)
	}
	w.run("snapshot", "restore", "--input", archive)

	artifacts := items[api.Artifact](w, "artifacts")
	if len(artifacts) != 1 || !strings.Contains(artifacts[0].Content, "the first note") {
		t.Fatalf("artifacts: %+v", artifacts)
	}
	w.shows(`^the first note$`, "get", "hide/"+artifacts[0].Hides[0], "-o", "content")
	w.shows(`Label the note`, "logs", artifacts[0].Run)
	w.shows(`the first note`, "replay", "run/"+artifacts[0].Run)
	w.shows(`hide missing`, "dlq", "inspect")

	w.serve()
	w.shows(`^triage +False +sorter +inbox +1 +0 +1 +1 .*Suspended`, "get", "curings")
	w.shows(`^yearly +True +sorter +@yearly`, "get", "lifecycles")
	w.run("resume", "curing/triage")
	w.shows(`the waiting note`, "get", "artifacts", "-o", "content")
}
