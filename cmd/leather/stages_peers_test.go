//go:build peers

package main

import "testing"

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
	b.sees(`{"label":"other"}`)
}
