package main

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"leather/store"
)

// newEmbeddedWorkspace has curing/c on the queue the-inbox, and a webhook that leads there. Its store is a file.
func newEmbeddedWorkspace(t *testing.T) *workspace {
	t.Parallel()
	w := newWorkspace(t)
	w.useStore("")
	w.env = append(w.env, "HOOK_TOKEN=a-token-for-the-hook")
	w.declare("Curing c {agent: a, queue: the-inbox}", "Route r {match: {source: s}, curing: c, queue: the-inbox}",
		"Webhook h {source: s, scheme: bearer, secret: {env: HOOK_TOKEN}}")
	w.run("apply", "-f", "ws")
	return w
}

// flipBit changes the last place in the database's file that holds text.
func (w *workspace) flipBit(text string) {
	w.t.Helper()
	data, err := os.ReadFile(w.path("state/" + store.FileName))
	at := bytes.LastIndex(data, []byte(text))
	if err != nil || at < 0 {
		w.t.Fatalf("the database does not hold %q: %v", text, err)
	}
	data[at] ^= 1
	w.write("state/"+store.FileName, string(data))
}

// awaitReply repeats a request until it is answered with a code and a text.
func (w *workspace) awaitReply(method, url string, code int, text string) {
	w.t.Helper()
	var status int
	var body []byte
	answered := poll(func() bool {
		req, err := http.NewRequestWithContext(w.t.Context(), method, url, strings.NewReader("{}"))
		if err != nil {
			w.t.Fatal(err)
		}
		if strings.Contains(url, "/webhooks/") {
			req.Header.Set("Authorization", "Bearer a-token-for-the-hook")
		}
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			w.t.Fatal(err)
		}
		defer resp.Body.Close()
		status = resp.StatusCode
		body, err = io.ReadAll(resp.Body)
		return err == nil && status == code && strings.Contains(string(body), text)
	})
	if !answered {
		w.t.Fatalf("%s %s gives %d %s; want %d and %q", method, url, status, body, code, text)
	}
}

// wantFailure runs a command that must fail, and say all of parts.
func (w *workspace) wantFailure(args []string, parts ...string) {
	w.t.Helper()
	stdout, stderr, code := w.try("", args...)
	for _, part := range parts {
		if code == 0 || !strings.Contains(stdout+stderr, part) {
			w.t.Errorf("leather %s should fail with %q; exit %d\n%s%s", strings.Join(args, " "), part, code, stdout, stderr)
		}
	}
}

var doctorCheck = []string{"doctor", "--check"}

func TestARemovedStateDirectoryTakesNothingIn(t *testing.T) {
	w := newEmbeddedWorkspace(t)
	url := w.serve("--api", "--api-addr", "127.0.0.1:0").url()
	w.awaitReply("POST", url+"/webhooks/h", http.StatusAccepted, "")
	w.answersOf("c", 1)
	if err := os.RemoveAll(w.path("state")); err != nil {
		t.Fatal(err)
	}
	w.awaitReply("POST", url+"/intake?kind=note&curing=c", http.StatusServiceUnavailable, "was removed")
	w.awaitReply("POST", url+"/webhooks/h", http.StatusServiceUnavailable, "")
	w.awaitReply("GET", url+"/readyz", http.StatusServiceUnavailable, "snapshot restore")

	// Another store in its place is not the server's.
	w.run("apply", "-f", "ws")
	w.awaitReply("POST", url+"/intake?kind=note&curing=c", http.StatusServiceUnavailable, "was removed")
	w.awaitReply("GET", url+"/healthz", http.StatusServiceUnavailable, "was removed")
}

func TestADamagedStoreSaysHowToRestoreIt(t *testing.T) {
	w := newEmbeddedWorkspace(t)
	w.pipe("x", "ingest", "--kind", "note", "--queue", "elsewhere")
	w.ingest("c", "y")
	w.run("snapshot", "save", "--output", "good.tar.gz")
	w.flipBit("elsewhere")
	w.wantFailure(doctorCheck, "leather.db is damaged", "snapshot restore --force")
	w.wantFailure([]string{"snapshot", "save", "--output", "good.tar.gz"}, "leather.db is damaged")

	p := w.serve("--api", "--api-addr", "127.0.0.1:0")
	w.awaitReply("GET", p.url()+"/readyz", http.StatusServiceUnavailable, "leather.db is damaged")
	w.awaitReply("POST", p.url()+"/intake?kind=note&curing=c", http.StatusServiceUnavailable, "leather.db is damaged")
	w.shows(`^c +False .*StoreDamaged`, "get", "curings")
	p.kill()

	w.write("state/"+store.FileName, "")
	for _, args := range [][]string{{"serve"}, {"get", "curings"}, doctorCheck} {
		w.wantFailure(args, "it has been emptied", "snapshot restore --force")
	}
	w.run("snapshot", "restore", "--force", "--input", "good.tar.gz")
	w.serve()
	w.answersOf("c", 1)
	w.run(doctorCheck...)
}

func TestAHideWhoseBytesChangedIsNotUsed(t *testing.T) {
	w := newEmbeddedWorkspace(t)
	w.ingest("c", "pay 100 euros")
	w.ingest("c", "the next")
	w.flipBit("100 euros")
	w.serve()
	wantParts(t, w.answersOf("c", 1)[0], "the next")
	w.shows("its stored bytes have changed", "dlq", "inspect")
	w.wantModelCalls(1)
	w.wantFailure(doctorCheck, "hide/hide_note_", "its stored bytes have changed")
}
