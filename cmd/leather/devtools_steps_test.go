//go:build peers

package main

import (
	"testing"
)

func TestDevToolsShowSteps(t *testing.T) {
	t.Parallel()
	w := newReview(t)
	w.serve(append(withAPI, "-f", "ws")...)
	b := w.browse(w.run("ui"))
	b.sees("notes: agent reviewer, for each")
	w.ingest("c", "x")
	b.visit("#/runs/" + w.awaitPending().Run)
	b.sees("echo one\necho two")
	b.sees("20 more elements")
	b.sees("echo broken; exit 3")
	b.click("Approve")
	b.sees(`{"ok":true}`)
	b.clickOn(`(//a[.="Open its run"])[1]`)
	b.sees("step notes[0]")
	b.sees("saw a.go")
}
