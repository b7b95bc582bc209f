package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"leather/api"
)

func TestGitOpsExample(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	r := w.repository("config")
	if err := os.Remove(w.path("config/README.md")); err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(w.path("config"), os.DirFS("../../examples/gitops")); err != nil {
		t.Fatal(err)
	}
	first := r.push()
	w.run("apply", "-f", "config/source.yaml")
	w.serve()
	w.sourceIs("config", "Ready", first, first)
	w.ingest("triage", "The app dies on start.")
	wantParts(t, w.answersOf("reply", 1)[0], "The app dies on start.")
	before := w.agentNamed("sorter").Status.Revision

	const prompt = "workspace/sorter.agent.md"
	w.write("config/"+prompt, w.textOf("config/"+prompt)+"Use lower case.\n")
	var log strings.Builder
	check := exec.Command("sh", "check.sh", "main")
	check.Dir, check.Env, check.Stderr = w.path("config"), w.env, &log
	comment, err := check.Output()
	if err != nil {
		t.Fatalf("check.sh: %v\n%s", err, &log)
	}
	wantParts(t, log.String(), "crash-report")
	wantParts(t, string(comment), "agent/sorter", "Use lower case.", "curing/triage")

	w.syncs("config", r.push())
	w.eventually("the new revision to pass and serve", func() bool {
		revision := w.agentNamed("sorter").Status.Revision
		return revision != "" && revision != before
	})
	w.run("wait", "eval/sorter", "--for", "Ready")

	// A commit that fails its gate is applied, and takes no work.
	passed := w.agentNamed("sorter").Status.Revision
	w.syncs("config", r.push(prompt, "---\nname: sorter\n---\nSay nothing.\n",
		"workspace/sorter-eval.yaml", strings.Replace(w.textOf("config/workspace/sorter-eval.yaml"), "(?i)bug", "^never$", 1)))
	w.shows(`EvalFailed`, "describe", "agent/sorter")
	w.ingest("triage", "It crashes.")
	w.answersOf("triage", 2)
	for _, run := range items[api.Run](w, "runs") {
		if run.Agent == "sorter" && run.Revision != before && run.Revision != passed {
			t.Errorf("%s met revision %s, which failed its gate", run.Ref(), run.Revision)
		}
	}
	w.wantModelCalls(0)
}
