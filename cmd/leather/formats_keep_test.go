package main

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
	"leather/store"
)

var keepFormat = flag.Bool("keep-format", false, "add this version's store and snapshot to testdata/formats")

// A kept format is a directory of these.
const (
	keptSnapshot = "snapshot.tar.gz"
	keptShown    = "shown.json"
)

// TestThisFormatIsKept also keeps the making of a format's files in working order.
func TestThisFormatIsKept(t *testing.T) {
	t.Parallel()
	migrations, err := filepath.Glob("../../store/migrations/*.sql")
	if err != nil {
		t.Fatal(err)
	}
	kept, made := filepath.Join("testdata", "formats", strconv.Itoa(len(migrations))), t.TempDir()
	fillStore(t, made)
	opensWhole(t, made)
	if *keepFormat {
		// It fails rather than replace a file.
		if err := os.CopyFS(kept, os.DirFS(made)); err != nil {
			t.Fatal(err)
		}
	}
	if _, err := os.Stat(kept); err != nil {
		t.Errorf("%v; add it with: go test ./cmd/leather -run ThisFormatIsKept -keep-format", err)
	}
}

// keptOffice is an office on SQLite whose clerk needs approval to send.
func keptOffice(t *testing.T) *office {
	o := &office{workspace: newWorkspace(t)}
	o.useStore("")
	o.env = append(o.env, "TZ=UTC", "HOOK_SECRET=not-stored")
	o.listen()
	return o
}

var keptSpecs = officeSpecs{toolset: "requireApproval: [send], approvalTimeout: 876000h", model: "prices: {input: 1, output: 2}"}

// fillStore writes to dir a store with every kind in it and work at every stage, its snapshot, and what commands show of it.
func fillStore(t *testing.T, dir string) {
	o := keptOffice(t)
	o.declare(keptSpecs)
	o.open()
	o.write("rest.yaml", officeResource("Agent", "sorter", "modelRef: gpu, systemPrompt: Sort the naïve notes")+
		officeResource("Curing", "later", "agent: sorter, queue: later, output: {notify: pager}")+
		officeResource("Lifecycle", "yearly", `agent: sorter, schedule: "@yearly", prompt: Look back, suspend: true`)+
		officeResource("Worker", "drop", "path: drop, output: {queue: later}, suspend: true")+
		officeResource("MCPServer", "shell", "command: shell-mcp, suspend: true")+
		officeResource("Webhook", "forge", "source: forge, secret: {env: HOOK_SECRET}")+
		officeResource("Route", "pushes", "match: {source: forge}, curing: later")+
		officeResource("Source", "more", "path: more, suspend: true")+
		officeResource("Eval", "sorts", "agent: sorter, cases: [{name: one, input: a note, expect: {contains: [note]}}]"))
	o.run("apply", "-f", "rest.yaml")
	o.run("suspend", "curing/later")
	p := o.serve()

	o.model.Reply(errands([]string{"look/1"}))
	o.ingest("job", "the finished note")
	o.await(1, api.Succeeded)
	o.model.Reply(errands([]string{"look/2"}, []string{"send/3"}))
	o.ingest("job", "the parked note")
	o.await(1, api.Parked)
	o.model.Reply(modeltest.Refusing(400, "refused"))
	o.ingest("job", "the dead note")
	o.awaitPage("dlq")
	o.shows(`"pending": 0`, "get", "notifier/pager", "-o", "json")
	o.ingest("later", "the waiting note")
	o.fillWithSteps()
	p.stop()

	shown := map[string]any{}
	commands := []string{"rollout history agent/clerk -o json"}
	for _, kind := range api.Kinds() {
		commands = append(commands, "get "+kind.Plural()+" -o json")
	}
	for _, hide := range items[api.Hide](o.workspace, "hides") {
		commands = append(commands, "get hide/"+hide.Name+" -o content")
	}
	for _, command := range commands {
		shown[command] = o.show(command)
	}
	data, err := json.MarshalIndent(shown, "", " ")
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, keptShown), append(data, '\n'), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	o.run("snapshot", "save", "--output", filepath.Join(dir, keptSnapshot))
	// The last connection to close empties the write-ahead log into the file.
	if err := o.store.Close(); err != nil {
		t.Fatal(err)
	}
	copyFile(t, o.path("state/"+store.FileName), filepath.Join(dir, store.FileName))
}

// fillWithSteps adds a rating, a token, a state, a run that is parked between two steps, and an item behind it.
func (o *office) fillWithSteps() {
	o.run("feedback", o.runs(api.Succeeded)[0].Name, "--bad", "--note", "too short")
	o.run("token", "create", "wall", "--scope", "read")
	o.write("steps.yaml", officeResource("Route", "visits", `match: {source: door}, curing: count, vars: {who: "{{input.who}}"}`)+
		officeResource("Notifier", "ntfy", `type: ntfy, url: "http://ntfy.example/t", suspend: true`)+
		officeResource("Channel", "phone", `notifier: ntfy, url: "https://leather.example", suspend: true`)+
		officeResource("Curing", "count", `queue: visits, key: "{{vars.who}}", remember: {n: steps.next.n}, steps: [`+
			`{name: next, set: {n: "(state.n ?? 0) + 1"}}, {when: input.ask, approve: true, set: {asked: "true"}}], `+
			`output: [{type: artifact, text: "visit {{steps.next.n}} of {{vars.who}}"}]`))
	o.run("apply", "-f", "steps.yaml")
	for _, visit := range []string{`{"who":"post"}`, `{"who":"post","ask":true}`, `{"who":"post"}`} {
		o.pipe(visit, "ingest", "--kind", "visit", "--source", "door")
	}
	o.await(2, api.Parked)
	o.shows(`Behind`, "queue", "list", "visits")
}

// show returns what a command prints: JSON decoded, without the status that depends on the day, or else the text.
func (w *workspace) show(command string) any {
	w.t.Helper()
	out := w.run(strings.Fields(command)...)
	var value map[string]any
	if json.Unmarshal([]byte(out), &value) != nil {
		return out
	}
	list, _ := value["items"].([]any)
	for _, item := range list {
		delete(item.(map[string]any), "status")
	}
	return value
}

func copyFile(t *testing.T, from, to string) {
	t.Helper()
	data, err := os.ReadFile(from)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(to), 0o700)
	}
	if err == nil {
		err = os.WriteFile(to, data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
}
