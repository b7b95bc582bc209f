package main

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"leather/api"
)

// tanneryExample copies an example to ws, and checks that it validates.
func tanneryExample(t *testing.T, name string, env ...string) *workspace {
	t.Helper()
	w := newWorkspace(t)
	w.env = append(w.env, env...)
	if err := os.CopyFS(w.path("ws"), os.DirFS("../../examples/"+name)); err != nil {
		t.Fatal(err)
	}
	w.run("validate", "--strict", "-f", "ws")
	t.Cleanup(func() { w.wantModelCalls(0) }) // each brings its own echo Model
	return w
}

// textOf waits for a file that matches a pattern to hold something, and returns that.
func (w *workspace) textOf(pattern string) string {
	w.t.Helper()
	var data []byte
	w.eventually(pattern, func() bool {
		if paths, _ := filepath.Glob(w.path(pattern)); len(paths) > 0 {
			data, _ = os.ReadFile(paths[0])
		}
		return len(data) > 0
	})
	return string(data)
}

func TestCIGateExample(t *testing.T) {
	t.Parallel()
	w := tanneryExample(t, "ci-gate", "CI_TOKEN=key")
	server := w.serveHooks("ws")
	for _, log := range []string{"ok shop/cart", w.textOf("ws/build.log.txt")} {
		sendHook(t, http.StatusAccepted, http.MethodPost, server.url()+"/webhooks/ci", log, "Authorization", "Bearer key")
	}
	wantParts(t, w.answersOf("gate", 2)[0], "(from: tests)", "(from: security)")
	wantParts(t, w.answersOf("advise", 1)[0], "TestRetry")
}

func TestDeadLettersExample(t *testing.T) {
	t.Parallel()
	w := tanneryExample(t, "dead-letters")
	w.serve("-f", "ws")
	w.run("ingest", "ws/invoice.txt", "--kind", "invoice", "--queue", "invoices")
	w.shows(` 2 +\S+ +invoices-dlq +run`, "dlq", "inspect")
	revision := func() string { return items[api.Curing](w, "curings")[0].Status.Revision }
	w.shows(`^invoices +True`, "get", "curings")
	before := revision()
	w.write("ws/invoice.agent.md", regexp.MustCompile(`output_schema.*\n`).ReplaceAllString(w.textOf("ws/invoice.agent.md"), ""))
	w.eventually("the edit", func() bool { return revision() != before })
	w.run("dlq", "requeue", "--all")
	wantParts(t, w.answersOf("invoices", 1)[0], "two coils of rope")
}
