//go:build peers

package main

import (
	"strings"
	"testing"
)

func TestDevToolsRateARun(t *testing.T) {
	r := newRated(t, "agent: sorter")
	r.serve(append(withAPI, "-f", "ws")...)
	run := r.answer("crash")
	b := r.browse(r.run("ui"))
	b.visit("#/runs/" + run.Name)
	b.sees("Ratings")
	b.typeIn(`//input[@aria-label="Expected answer"]`, "<b>bug</b>")
	b.click("Bad")
	b.sees("<b>bug</b>")
	r.says(0, `bad +devtools.*<b>bug</b>`, "describe", "run/"+run.Name)
	r.run("feedback", run.Name, "--good", "--note", "from the terminal")
	b.sees("from the terminal")
	b.click("Withdraw")
	b.sees("Rating withdrawn")
	r.says(0, `sorter +\w+ +1 +0\n`, "top")
}

func TestDevToolsListRatings(t *testing.T) {
	r := newRated(t, "agent: sorter")
	r.serve(append(withAPI, "-f", "ws")...)
	b := r.browse(r.run("ui"))
	b.click("Ratings")
	b.sees("No ratings yet")
	r.run("feedback", r.answer("fine").Name, "--good", "--note", "just so")
	r.run("feedback", r.answer("crash").Name, "--bad", "--expect", "<b>bug</b>")
	r.run("feedback", r.answer("rude").Name, "--bad", "--note", "too curt")
	b.sees("too curt")
	wantMatch(t, b.section("Newest"), `sorter bad .*too curt .*sorter bad .*<b>bug</b> .*sorter good .*just so`)
	b.fill("Verdict", "b")
	b.eventually("only the bad ones", func() bool { return !strings.Contains(b.text(), "just so") })
	b.sees("<b>bug</b>")
	b.visit("#/resources/agents/sorter")
	b.sees("1 good, 2 bad")
	r.says(0, `sorter +\w+ +1 +2\n`, "top")
}
