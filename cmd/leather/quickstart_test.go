package main

import (
	"os"
	"strings"
	"testing"

	"leather/api"
)

func TestQuickstart(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	if err := os.CopyFS(w.path("quickstart"), os.DirFS("../../examples/quickstart")); err != nil {
		t.Fatal(err)
	}
	w.run("validate", "--strict", "-f", "quickstart")
	// The test's model repeats the system prompt, which the stand-in does not.
	must(t, os.Remove(w.path("quickstart/model.yaml")))
	w.run("apply", "-f", "quickstart")
	server := w.serve("-f", "quickstart")
	w.run("ingest", "quickstart/notes.txt", "--kind", "note", "--curing", "triage")
	w.shows(`^triage +True +triage +notes +0 +0 +1 +0 `, "get", "curings")
	before := items[api.MCPServer](w, "mcpservers")[0].Status.PID
	revision := items[api.Agent](w, "agents")[1].Status.Revision

	w.write("quickstart/triage.agent.md", "---\nname: triage\ntoolsets: [host]\n---\nThe edited prompt.\n")
	w.eventually("a new revision", func() bool { return items[api.Curing](w, "curings")[0].Status.Revision != revision })
	w.write("quickstart/inbox/dropped.txt", "A dropped note.")
	w.shows(`^triage +True +triage +notes +0 +0 +2 +0 `, "get", "curings")
	if got := items[api.Artifact](w, "artifacts"); !strings.Contains(got[0].Content+got[1].Content, "The edited prompt.|") {
		t.Errorf("no artifact was made with the edit: %+v", got)
	}
	if after := items[api.MCPServer](w, "mcpservers")[0].Status.PID; after != before || after == 0 {
		t.Errorf("the MCP server was process %d, and is now %d", before, after)
	}

	w.run("trigger", "lifecycle/greeter")
	w.shows(`^greeter +True .* Succeeded`, "get", "lifecycles")
	server.stop()
}
