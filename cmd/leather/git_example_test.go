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
	w.run("apply", "-f", "config")
	w.serve()
	w.sourceIs("config", "Ready", first, first)
	w.ingest("app-triage", "The app dies on start.")
	wantParts(t, w.answersOf("app-reply", 1)[0], "An issue about the phone app", "The app dies on start.")
	w.ingest("site-triage", "A link is dead.")
	wantParts(t, w.answersOf("site-reply", 1)[0], "An issue about the web site", "A link is dead.")
	before := w.agentNamed("app-sorter").Status.Revision

	const prompt = "workspace/triage/sorter.agent.md"
	w.write("config/"+prompt, w.textOf("config/"+prompt)+"Use lower case.\n")
	var log strings.Builder
	check := exec.Command("sh", "check.sh", "main")
	check.Dir, check.Env, check.Stderr = w.path("config"), w.env, &log
	comment, err := check.Output()
	if err != nil {
		t.Fatalf("check.sh: %v\n%s", err, &log)
	}
	wantParts(t, log.String(), "crash-report")
	wantParts(t, string(comment), "agent/app-sorter", "Use lower case.", "curing/app-triage", "agent/site-sorter")

	w.syncs("config", r.push())
	w.eventually("the new revision to pass and serve", func() bool {
		revision := w.agentNamed("app-sorter").Status.Revision
		return revision != "" && revision != before
	})
	w.run("wait", "eval/app-sorter", "--for", "Ready")

	// A commit that fails its gate is applied, and takes no work.
	passed := w.agentNamed("app-sorter").Status.Revision
	const eval = "workspace/triage/sorter-eval.yaml"
	w.syncs("config", r.push(prompt, "---\nname: sorter\n---\nSay nothing.\n",
		eval, strings.Replace(w.textOf("config/"+eval), "(?i)bug", "^never$", 1)))
	w.shows(`EvalFailed`, "describe", "agent/app-sorter")
	w.ingest("app-triage", "It crashes.")
	w.answersOf("app-triage", 2)
	for _, run := range items[api.Run](w, "runs") {
		if run.Agent == "app-sorter" && run.Revision != before && run.Revision != passed {
			t.Errorf("%s met revision %s, which failed its gate", run.Ref(), run.Revision)
		}
	}
	w.wantModelCalls(0)
}
