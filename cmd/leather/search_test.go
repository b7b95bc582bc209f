package main

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
	"leather/internal/serve/wire"
	"leather/store"
)

func (w *workspace) search(args ...string) []string {
	w.t.Helper()
	return strings.Fields(w.run(append([]string{"search", "-o", "name"}, args...)...))
}

func TestSearchFindsWorkByItsWordsAndIDs(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	o.model.Reply(func(modeltest.Request) modeltest.Response { return modeltest.Response{Content: "Paid in Zürich."} })
	o.ingest("job", "Invoice INV-2041 is overdue")
	o.shows(`^hide/\S+ .*\n +Invoice INV-2041 is overdue$`, "search", "OVERDUE", "invoice")

	p := o.serve()
	run := o.await(1, api.Succeeded)
	o.eventually("the server to index by itself", func() bool {
		keys, err := o.store.Search(t.Context(), store.SearchFilter{Terms: []store.Term{{Text: "zurich"}}, Limit: 10})
		return err == nil && len(keys) == 2
	})
	finds := func() {
		t.Helper()
		o.same("an answer", []string{"artifact/" + run.Artifact, "run/" + run.Name}, o.search("zurich", "--since", "7d"))
		o.same("an input", []string{"hide/" + run.Hides[0]}, o.search("inv-2041", "--kind", "hides"))
		o.same("an id", []string{"run/" + run.Name}, o.search(run.Name[:len(run.Name)-3]))
		o.same("what is too old", 0, len(o.search("zurich", "--since", "1ns")))
		o.same("the words around a page", 0, len(o.search("unseen")))
		o.same("words that look like syntax", 0, len(o.search(`"zurich" OR x:* & !(y')`, "\xff")))
	}
	finds()
	for _, kind := range []string{"runs", "artifacts", "hides"} {
		o.same(kind+" of a day", 1, len(items[api.Header](o.workspace, kind, "--since", "1d")))
		o.same(kind+" of a moment", 0, len(items[api.Header](o.workspace, kind, "--since", "1ns")))
	}
	for _, args := range [][]string{{"search"}, {"search", "a", "--since", "soon"}, {"get", "run/a", "--since", "1h"}} {
		_, _, code := o.try("", args...)
		o.same(strings.Join(args, " "), 2, code)
	}

	p.stop()
	archive := o.path("snapshot.tar.gz")
	o.run("snapshot", "save", "--output", archive)
	o.workspace = newWorkspace(t)
	o.run("snapshot", "restore", "--input", archive)
	finds()
}

func TestSearchFindsOnlyWhatTheTokenMayRead(t *testing.T) {
	// Its middle looks like base64, which a snippet leaves out.
	key := "hunter-" + strings.Repeat("QUJD", 20) + "-gatherer"
	o := newOffice(t, officeSpecs{model: "apiKey: {env: MODEL_KEY}"})
	o.env = append(o.env, "MODEL_KEY="+key)
	o.model.Reply(errands())
	url := o.serve("--api", "--api-addr", "127.0.0.1:0").url()
	o.ingest("job", "the key is "+key+", keep it safe")
	run := o.await(1, api.Succeeded)
	as := func(scope string) []string {
		token := strings.TrimSpace(o.run("token", "create", scope, "--scope", scope))
		return []string{"--server", url, "--token", token}
	}
	reader := as("read")
	o.same("by an admin, who can read the hide", []string{"hide/" + run.Hides[0]}, o.search("hunter"))
	for _, word := range []string{"hunter", "hun", "gatherer"} {
		o.same(word+" by a reader", 0, len(o.search(append(reader, word)...)))
	}
	o.shows(`is \[REDACTED\], keep it safe`, append(reader, "search", "safe", "--kind", "hides")...)
	o.shows(`the key is \[REDACTED\], keep`, append(reader, "search", run.Hides[0])...)
	if stdout, stderr, code := o.try("", append(as("ask"), "search", "safe")...); code != 1 || !strings.Contains(stderr, "scope") {
		t.Errorf("a token that can only ask got %d: %s%s", code, stdout, stderr)
	}
}

func TestAReaderGetsNoSecretInBase64AndOnlyTheBytesThatItAsksFor(t *testing.T) {
	t.Parallel()
	const key = "hunter-gatherer-2041"
	w := newWorkspace(t)
	w.env = append(w.env, "HOOK="+key)
	w.declare("Webhook hook {secret: {env: HOOK}}",
		`Curing c {queue: q, maxAttempts: 1, steps: [{name: ask, agent: a, input: "{{input.text}}"}]}`,
		"Curing echo {queue: q2, steps: [{run: [cat]}]}")
	url := w.serve("-f", "ws", "--api", "--api-addr", "127.0.0.1:0").url()
	token := strings.TrimSpace(w.run("token", "create", "reader", "--scope", "read"))
	read := func(path string, into any) {
		t.Helper()
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+wire.Prefix+path, nil)
		must(t, err)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		defer response.Body.Close()
		must(t, json.NewDecoder(response.Body).Decode(into))
	}

	w.ingest("c", `{"text": "a\u0000`+key+`"}`)
	w.shows(`(Failed|Succeeded) +- `, "get", "runs")
	runs := items[api.Run](w, "runs")
	var detail struct{ Input struct{ Data []byte } }
	read("/runs/"+runs[len(runs)-1].Name+"/steps/ask", &detail)
	wantEqual(t, string(detail.Input.Data), "a\x00[REDACTED]")

	w.ingest("echo", "a long answer")
	w.answersOf("echo", 1)
	var listed wire.List[api.Artifact]
	read("/artifacts?fieldSelector=curing=echo&bytes=6", &listed)
	wantEqual(t, listed.Items[0].Content, "a long")
	var found wire.Found[api.Artifact]
	read("/search?q=answer&kind=artifacts&fieldSelector=curing=echo&bytes=6", &found)
	wantEqual(t, found.Items[0].Record.Content, "a long")
}
