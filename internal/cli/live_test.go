package cli_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"leather/api"
	"leather/internal/cli"
	"leather/internal/serve/server"
	"leather/store"
)

// remote is a store behind a guarded listener. The tests stand in for the controllers.
type remote struct {
	*testing.T
	store *store.Store
	url   string
}

func newRemote(t *testing.T) *remote {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("LEATHER_TOKEN", "open sesame")
	st, err := store.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	web := httptest.NewUnstartedServer(nil)
	web.Config.Handler = server.New(server.Options{Store: st, Live: &server.Live{}}).
		TCP(func() (string, error) { return "open sesame", nil }, web.Listener.Addr())
	web.Start()
	t.Cleanup(func() { web.Close(); st.Close() })
	return &remote{t, st, web.URL}
}

func (r *remote) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// put stores a resource with its status.
func (r *remote) put(obj api.Object) {
	r.Helper()
	edit := func(store.Reader) (store.Edit, error) { return store.Edit{Put: []api.Object{obj}}, nil }
	r.must(r.store.UpdateStatuses(r.Context(), store.StatusBatch{Edits: []store.EditFunc{edit}, Objects: api.NewSet(obj)}))
}

// expect runs a command line, and checks its exit code and that its output matches a pattern.
func (r *remote) expect(line string, code int, pattern string) {
	r.Helper()
	var out strings.Builder
	got := cli.Main(append(strings.Fields(line), "--server", r.url), strings.NewReader(""), &out, &out)
	if got != code || !regexp.MustCompile("(?m)"+pattern).MatchString(out.String()) {
		r.Errorf("leather %s: exit %d, want %d and %s:\n%s", line, got, code, pattern, &out)
	}
}

func TestWaitSaysWhyAndEndsWhenReady(t *testing.T) {
	r := newRemote(t)
	curing := &api.Curing{Header: api.NewHeader(api.KindCuring, "triage"), Spec: api.CuringSpec{Agent: "sorter", Queue: "inbox"}}
	const cause = `waits for agent/sorter, which waits for mcpserver/git: executable "gitt" not found`
	curing.Status.Conditions = []api.Condition{{Type: api.Ready, Status: "False", Reason: "AgentNotReady", Message: cause}}
	r.put(curing)

	r.expect("get curings --token wrong", 1, "the token is wrong")
	r.expect("get curings", 0, "^triage +False .* AgentNotReady: "+cause)
	r.expect("describe curing/triage", 0, "^curing/triage "+cause+"$")
	r.expect("wait curing/triage --timeout 10ms", 1, "^leather wait: timed out after 10ms: curing/triage "+cause)
	r.expect("wait curing/nope --timeout 0", 1, "curing/nope does not exist")
	r.expect("wait curing/triage --for condition=ready=false", 0, "condition met")
	r.expect("wait curing/triage --for condition=Happy", 2, "--for")

	done := make(chan struct{})
	go func() {
		defer close(done)
		r.expect("wait curing/triage --for Ready", 0, "^curing/triage condition met$")
	}()
	curing.Status.Conditions[0].Status = "True"
	r.must(r.store.UpdateStatuses(t.Context(), store.StatusBatch{Objects: api.NewSet(curing)}))
	<-done
}

func TestRecordsCanBeReadAndActedOn(t *testing.T) {
	r := newRemote(t)
	run := &api.Run{Header: api.NewHeader(api.KindRun, "r1"), Agent: "sorter", Owner: api.Ref{Kind: api.KindCuring, Name: "triage"}}
	git := &api.MCPServer{
		Header: api.NewHeader(api.KindMCPServer, "git"), Status: api.MCPServerStatus{Stderr: []string{"no repository"}},
	}
	r.put(git)
	fresh := &store.NewRun{Run: *run, Definition: store.NewBlob([]byte("{}"))}
	r.must(r.store.Start(t.Context(), fresh))
	records := store.Settlement{Run: &fresh.Run}
	records.Progress.Steps = []json.RawMessage{[]byte(`{"kind":"prompt","turn":1,"text":"Label it."}`)}
	records.Approval = &api.Approval{
		Header: api.NewHeader(api.KindApproval, "p1"), Run: "r1", Tool: "rm",
		Arguments: []byte(`{"path":"a b"}`), ExpiresAt: time.Now().Add(time.Hour),
	}
	artifact := api.Artifact{Header: api.NewHeader(api.KindArtifact, "a1"), Run: "r1"}
	records.Effects.Artifacts = []store.NewArtifact{{Artifact: artifact, Content: store.NewBlob([]byte("bug\x1b[2J"))}}
	records.Effects.Enqueue = []api.Item{{ID: "i1", Queue: "inbox-dlq", Attempts: 3, Run: "r0", Error: "status 400\nbad"}}
	r.must(r.store.Settle(t.Context(), records, nil))
	r.expect("logs mcpserver/git", 0, "^no repository$")
	r.expect("logs curing/triage", 0, `(?s)Label it\..*run/r1 Running`)
	r.expect("describe artifact/a1", 0, `(?s)Lineage:.*run: r1.*Content:\n  bug\\u001b\[2J`)
	r.expect("get approvals", 0, `^p1 +Pending +- +rm +\{"path":"a b"\}`)
	r.expect("approve p1", 0, "^approval/p1 approved$")
	r.expect("deny approval/p1 --reason late", 1, "already decided")
	r.expect("cancel r1", 0, "^run/r1 cancelled$")
	r.expect("logs r1 -f", 0, "^run/r1 Cancelled .*: cancelled by ")
	r.expect("get runs", 0, `(?s)REASON\nr1 +Cancelled .* cancelled by `)
	r.expect("top", 0, "^sorter +1 +0 ")
	r.expect("dlq inspect", 0, `^i1 +- +- +3 +\S+ +inbox-dlq +r0 +status 400 bad$`)
	r.expect("dlq inspect --queue inbox-dlq", 0, `^ID +tool +agent +attempt +enqueued_at +error$`)
	r.expect("dlq requeue i1 --queue inbox-dlq", 0, "^requeued i1 → inbox$")
}

func TestAttachVerifiesAServerAsOtherCommandsDo(t *testing.T) {
	r := newRemote(t)
	web := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "data: {\"kind\":\"tool.call\"}\n\n")
	}))
	web.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	web.StartTLS()
	defer web.Close()
	authority := filepath.Join(t.TempDir(), "tls.crt")
	err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: web.Certificate().Raw}), 0o600)
	if err != nil {
		t.Fatal(err)
	}
	r.url = web.URL
	r.expect("attach --no-reconnect --server-ca "+authority, 0, "tool.call")
	r.expect("attach", 1, "^To trust a self-signed server")
}
