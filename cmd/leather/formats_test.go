package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"leather/api"
	"leather/store"
)

// What is in testdata/formats never changes.
func TestKeptFormatsOpenWhole(t *testing.T) {
	t.Parallel()
	stores, err := filepath.Glob("testdata/formats/*/" + store.FileName)
	if err != nil || len(stores) == 0 {
		t.Fatalf("no kept formats: %v", err)
	}
	for _, path := range stores {
		dir, err := filepath.Abs(filepath.Dir(path))
		if err != nil {
			t.Fatal(err)
		}
		t.Run(filepath.Base(dir), func(t *testing.T) { opensWhole(t, dir) })
	}
}

// opensWhole checks that what [fillStore] wrote shows as it did then, and that its unfinished work goes on.
func opensWhole(t *testing.T, dir string) {
	var shown map[string]any
	data, err := os.ReadFile(filepath.Join(dir, keptShown))
	must(t, err)
	must(t, json.Unmarshal(data, &shown))
	for _, file := range []string{store.FileName, keptSnapshot} {
		t.Run(file, func(t *testing.T) {
			o := keptOffice(t)
			if file == keptSnapshot {
				o.useStore(newStore(t))
				o.run("snapshot", "restore", "--input", filepath.Join(dir, file))
			} else {
				copyFile(t, filepath.Join(dir, file), o.path("state/"+file))
			}
			for command, then := range shown {
				o.same("leather "+command, then, withoutAdditions(o.show(command), then))
			}
			o.shows(`^hide/`, "search", "waiting", "note", "-o", "name")
			o.shows(`^run/`, "search", "parked", "note", "--kind", "runs")
			o.shows(`did look/1`, "search", "look/1", "--kind", "artifacts")
			o.finishKeptWork()
		})
	}
}

// withoutAdditions drops the JSON fields that were not there then, as a later version may add some.
func withoutAdditions(now, then any) any {
	switch now := now.(type) {
	case map[string]any:
		old, _ := then.(map[string]any)
		for key, value := range now {
			if was, ok := old[key]; ok {
				now[key] = withoutAdditions(value, was)
			} else {
				delete(now, key)
			}
		}
	case []any:
		old, _ := then.([]any)
		for i := range min(len(now), len(old)) {
			now[i] = withoutAdditions(now[i], old[i])
		}
	}
	return now
}

func (o *office) finishKeptWork() {
	o.open()
	ofAgents := func(phase api.Phase) []*api.Run {
		return slices.DeleteFunc(o.runs(phase), func(run *api.Run) bool { return run.Agent == "" })
	}
	o.shows(`Work\|did look/1`, "replay", "run/"+ofAgents(api.Succeeded)[0].Name)
	o.shows(`(?s)the parked note.*did look/2.*calls send`, "logs", ofAgents(api.Parked)[0].Name)
	o.shows(`refused`, "dlq", "inspect")
	done := ofAgents(api.Succeeded)
	withInput := done[slices.IndexFunc(done, func(run *api.Run) bool { return len(run.Hides) > 0 })]
	readers, err := o.store.Read(o.t.Context()).RunsOn(withInput.Hides[0], 10)
	o.same("the lineage of a hide", []any{nil, 1}, []any{err, len(readers)})
	o.shows(`^job +\w+ +clerk +inbox +0 +0 +1 +1 `, "get", "curings")

	o.declare(keptSpecs) // the addresses that the store has are long gone
	o.model.Reply(errands())
	o.run("deny", items[api.Approval](o.workspace, "approvals", "--field-selector", "agent=clerk")[0].Name, "--reason", "too late")
	o.run("dlq", "requeue", "--all")
	o.run("resume", "curing/later")
	o.serve()
	o.shows(`did look/2\|error: .*too late`, "get", "artifacts", "-o", "content")
	o.awaitPage("Sort the naïve notes")
	o.shows(`^job +True +clerk +inbox +0 +0 +3 +0 `, "get", "curings")
	o.same("model calls and tool calls", []int{3, 0}, []int{len(o.model.Requests()), len(o.called())})
	if len(items[api.Curing](o.workspace, "curings", "--field-selector", "metadata.name=count")) > 0 {
		o.finishKeptSteps()
	}
}

// finishKeptSteps goes on with what [office.fillWithSteps] has left, in the formats that have it.
func (o *office) finishKeptSteps() {
	o.shows(`^wall +read`, "token", "list")
	o.shows(`too short`, "test", "--from-feedback", "clerk")
	// Its approval expires after a day, which makes it a dead letter. Requeued, it asks again.
	o.eventually("the step to ask", func() bool {
		_, _, _ = o.try("", "dlq", "requeue", "--all")
		for _, a := range items[api.Approval](o.workspace, "approvals", "--field-selector", "state=Pending") {
			_, _, _ = o.try("", "approve", a.Name)
		}
		return len(items[api.Artifact](o.workspace, "artifacts", "--field-selector", "curing=count")) == 3
	})
	o.shows(`visit 2 of post`, "get", "artifacts", "-o", "content")
}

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
	for _, kind := range []string{"runs", "artifacts", "hides"} {
		w.shows(`the first note`, "search", "first", "note", "--kind", kind)
	}

	w.serve()
	w.shows(`^triage +False +sorter +inbox +1 +0 +1 +1 .*Suspended`, "get", "curings")
	w.shows(`^yearly +True +sorter +@yearly`, "get", "lifecycles")
	w.run("resume", "curing/triage")
	w.shows(`the waiting note`, "get", "artifacts", "-o", "content")
}
