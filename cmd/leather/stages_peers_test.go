//go:build peers

package main

import (
	"regexp"
	"testing"
)

func TestARolloutHoldsAcrossNodes(t *testing.T) {
	all := machines(t, "a", "b")
	a, b := all[0], all[1]
	// Both nodes ask one model, which holds the request during which the leader is killed.
	b.model = a.model
	b.env = append(b.env, "LEATHER_LLM_ENDPOINT="+a.model.URL)
	a.model.Reply(labeller)
	leader := a.serve()
	b.serve()
	g := &gated{workspace: b}
	g.failAsCanary(leader, func() {})
}

func TestDevToolsShowARollout(t *testing.T) {
	g := newStaged(t)
	const rest = ", rollout: {shadow: {runs: 1, compare: output.label}}"
	g.apply("systemPrompt: first" + rest)
	g.serve(withAPI...)
	g.rollsOut(0, "successfully rolled out")
	g.apply("systemPrompt: contrary" + rest)
	b := g.browse(g.run("ui"))
	b.visit("#/resources/agents/sorter?to=7")
	b.sees("Revision 7 is not kept")
	g.ingest("triage", "<b>real</b>")
	b.sees("0/1 (0–79%)")
	b.sees("<b>real</b>")
	wantMatch(t, b.section("Rollout"), `Must agree 90% of 1`, `Serving JSON .* label ?good.* Candidate JSON .* label ?other`)

	// Another revision is declared while the question is open.
	b.click("Promote")
	b.sees("Let revision 2 of sorter serve now")
	g.apply("systemPrompt: contrary again" + rest)
	b.click("Yes, promote")
	b.sees("no longer declares revision")
	g.says(0, `^NUMBER.*\n1 +\w+ +Serving`, "rollout", "history", "sorter")
	b.typeIn(within("3", `button[.="Promote"]`), "\r")
	b.click("Yes, promote")
	b.sees("Revision 3 serves")
	b.typeIn(within("1", `button[.="Roll back"]`), "\r")
	b.click("Yes, roll back")
	b.sees("Revision 1 serves")
	g.says(0, `1 +\w+ +Serving.*\n2 +\w+ +NeverServed.*\n3 +\w+ +Undone`, "rollout", "history", "sorter")
	b.eventually("the same states", func() bool {
		return regexp.MustCompile(`3 \w+ Undone .* 2 \w+ Never served .* 1 \w+ Serving`).MatchString(b.section("Revisions"))
	})
}
