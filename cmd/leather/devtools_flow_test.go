//go:build peers

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// node waits until the box of a resource in Flow has a tone, and shows a text.
func (b *browser) node(id, tone, text string) {
	b.t.Helper()
	script := fmt.Sprintf(`document.querySelector('.node.%s[data-key=%q]')?.innerText ?? ''`, tone, id)
	if !poll(func() bool { return strings.Contains(evaluate[string](b, script), text) }) {
		b.t.Fatalf("%s was never %s with %q; the page shows:\n%s", id, tone, text, b.text())
	}
}

func TestDevToolsShowFailingRunsAndDeliveries(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	failing := w.failWhile()
	gone := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(gone.Close)
	w.declare(fmt.Sprintf("Curing c {agent: a, queue: q, maxAttempts: 1, output: [{type: http, url: %q}]}", gone.URL),
		`Lifecycle l {agent: a, schedule: "0 0 29 2 *", prompt: Go.}`)
	w.serve(append(withAPI, "-f", "ws")...)
	b := w.browse(w.run("ui"))
	b.node("curing/c", "good", "c")
	w.ingest("c", "x")
	w.run("trigger", "lifecycle/l")
	b.node("curing/c", "warn", "not today")
	b.node("lifecycle/l", "warn", "1 failed")
	if strings.Contains(b.text(), "1 done") {
		t.Errorf("a failed run counts as done:\n%s", b.text())
	}
	w.shows(`^c +True .*RunFailed: .*not today`, "get", "curings")

	failing.Store(false)
	w.ingest("c", "y")
	b.node("curing/c", "warn", "a delivery failed")
	w.shows(`^c +True .*DeliveryFailing: .*404`, "get", "curings")
	b.visit("#/deadletters?queue=outbox-dlq")
	b.click("Dismiss")
	b.click("Yes, dismiss")
	b.sees("No dead letters")
	b.visit("#/")
	b.node("curing/c", "good", "1 done")
}

func TestDevToolsShowBrokenFilesAndRefusals(t *testing.T) {
	g := newGated(t)
	files := map[string]string{
		"agent/sorter": declaration("Agent", "sorter", "modelRef: gpu, systemPrompt: good"),
		"model/gpu":    declaration("Model", "gpu", fmt.Sprintf("endpoint: %q, model: test", g.model.URL)),
		"eval/exam":    gateYAML("exam", "gate: true"),
		"curing/job":   declaration("Curing", "job", "agent: sorter, queue: inbox"),
	}
	for ref, text := range files {
		g.write("c/"+ref+".yaml", text)
	}
	g.model.Reply(errands())
	g.serve(append(withAPI, "-f", "c")...)
	b := g.browse(g.run("ui"))
	for _, ref := range []string{"agent/sorter", "model/gpu", "eval/exam"} {
		b.node("curing/job", "good", "job")
		g.write("c/"+ref+".yaml", strings.Replace(files[ref], "spec: {", "spec: {misspelt: 1, ", 1))
		b.node("curing/job", "warn", ref+": ")
		b.sees("misspelt")
		g.write("c/"+ref+".yaml", files[ref])
	}
	b.node("curing/job", "good", "job")
	g.write("c/agent/sorter.yaml", strings.Replace(files["agent/sorter"], "good", "poor", 1))
	b.node("curing/job", "warn", "crash-report")
	g.write("c/new.yaml", gateYAML("new", "unheardOf: 1"))
	b.sees("unheardOf")
}

func TestDevToolsNameTheRootCause(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	resources := []string{
		"Agent deep {systemPrompt: S, skills: [s]}", "Skill s {tools: [{name: t, type: mcp, mcp: {server: lost, tool: t}}]}",
	}
	for i := range 6 {
		resources = append(resources, fmt.Sprintf("Curing c%d {agent: deep, queue: q%[1]d}", i))
	}
	w.declare(resources...)
	w.serve(append(withAPI, "-f", "ws")...)
	b := w.browse(w.run("ui"))
	b.node("curing/c5", "bad", "\nmcpserver/lost does not exist")
	b.sees("curing/c5") // Only the list spells it so.
}

func TestDevToolsKeepAWebhooksCounts(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.env = append(w.env, "HOOK=key")
	w.declare("Webhook github {secret: {env: HOOK}}", "Route r {match: {source: github}, curing: c}",
		"Curing c {agent: a, queue: q}")
	args := append([]string{"-f", "ws"}, withAPI...)
	p := w.serve(args...)
	asGitHub(t, http.StatusAccepted, p, "1", "apple")
	p.kill()
	p = w.serve(args...)
	asGitHub(t, http.StatusAccepted, p, "1", "apple")
	asGitHub(t, http.StatusAccepted, p, "2", "pear")
	sendHook(t, http.StatusUnauthorized, http.MethodPost, p.url()+"/webhooks/github", "unsigned")
	p.stop()
	p = w.serve(args...)
	asGitHub(t, http.StatusAccepted, p, "3", "plum")
	w.browse(w.run("ui")).node("webhook/github", "good", "3 taken")
	w.shows(`^github +True .* 3 +1 `, "get", "webhooks")
}
