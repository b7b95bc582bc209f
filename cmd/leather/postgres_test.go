//go:build peers

package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"leather/api"
	"leather/internal/dev/pgtest"
	"leather/store"
)

func init() {
	if os.Getenv("LEATHER_TEST_STORE") == "postgres" {
		newStore = pgtest.URL
	}
}

const twoStages = `
{apiVersion: leather/v1, kind: Agent, metadata: {name: a}, spec: {systemPrompt: Go on.}}
---
{apiVersion: leather/v1, kind: Queue, metadata: {name: in}, spec: {concurrency: 32}}
---
{apiVersion: leather/v1, kind: Queue, metadata: {name: mid}, spec: {concurrency: 32}}
---
{apiVersion: leather/v1, kind: Curing, metadata: {name: first}, spec: {agent: a, queue: in, output: {queue: mid}}}
---
{apiVersion: leather/v1, kind: Curing, metadata: {name: second}, spec: {agent: a, queue: mid}}
`

func (w *workspace) awaitArtifacts(n int) {
	w.t.Helper()
	w.eventually("the artifacts", func() bool {
		stdout, _, _ := w.try("", "get", "artifacts", "-o", "name")
		return strings.Count(stdout, "\n") == n
	})
}

func TestWorkWaitsOutADatabaseOutage(t *testing.T) {
	t.Parallel()
	w, database := newWorkspace(t), pgtest.New(t)
	w.useStore(database.URL(t))
	w.env = append(w.env, "HOOK_KEY=hook-key")
	w.write("res/all.yaml", twoStages+`---
{apiVersion: leather/v1, kind: Webhook, metadata: {name: in}, spec: {source: in, secret: {env: HOOK_KEY}}}
---
{apiVersion: leather/v1, kind: Route, metadata: {name: in}, spec: {match: {source: in}, hideKind: note, curing: first}}
`)
	p := w.serve("-f", "res", "--api", "--api-addr", "127.0.0.1:0")
	postBoth := func(want int) {
		t.Helper()
		mac := hmac.New(sha256.New, []byte("hook-key"))
		mac.Write([]byte("{}"))
		for _, path := range []string{"/intake?kind=note&curing=first", "/webhooks/in"} {
			req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, p.url()+path, strings.NewReader("{}"))
			req.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
			resp, err := http.DefaultClient.Do(req)
			if err != nil {
				t.Fatal(err)
			}
			_ = resp.Body.Close()
			if resp.StatusCode != want || want == http.StatusServiceUnavailable && resp.Header.Get("Retry-After") == "" {
				t.Fatalf("%s: %s %v, want %d", path, resp.Status, resp.Header, want)
			}
		}
	}
	w.model.Hold()
	postBoth(http.StatusAccepted)
	w.eventually("both runs", func() bool { return len(w.model.Requests()) == 2 })
	database.Stop()
	w.model.Release()
	postBoth(http.StatusServiceUnavailable)
	w.write("res/late.yaml", "{apiVersion: leather/v1, kind: Curing, metadata: {name: late}, spec: {agent: a, queue: late}}")
	w.eventually("the failed write", func() bool { return strings.Contains(p.log(), "cannot store") })
	database.Start(t)
	w.awaitArtifacts(4)
	postBoth(http.StatusAccepted)
	w.awaitArtifacts(8)
	w.shows(`late +True`, "get", "curings")
	if calls := len(w.model.Requests()); calls != 8 || strings.Contains(p.log(), pgtest.Password) {
		t.Errorf("%d model calls, want 8 and no password in the log", calls)
	}
}

func TestCommandsFindTheirOwnStoreAndItsServerElsewhere(t *testing.T) {
	t.Parallel()
	w, elsewhere := newWorkspace(t), newWorkspace(t)
	w.useStore(pgtest.URL(t))
	elsewhere.useStore(w.store)
	elsewhere.serve()
	w.serve("--store", "") // has the socket, and another store
	w.write("all.yaml", twoStages)
	w.run("apply", "-f", "all.yaml", "--wait")
	watch := w.spawn("get", "curings", "-w")
	w.ingest("first", "text")
	elsewhere.awaitArtifacts(2)
	w.eventually("the watch", func() bool { return strings.Contains(watch.log(), "second") })
	w.run("suspend", "curing/second")
	w.eventually("the change", func() bool { return strings.Contains(watch.log(), "Suspended") })
	if own := items[api.Curing](w, "curings", "--store", ""); len(own) != 0 {
		t.Errorf("the local server has %d curings", len(own))
	}
}

func TestTheDatabasePasswordIsNeverShown(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	url := pgtest.URL(t)
	w.useStore(url)
	w.write("res/job.yaml", twoStages+`---
{apiVersion: leather/v1, kind: Lifecycle, metadata: {name: job},
  spec: {agent: a, schedule: once, hooks: {preRun: 'env >hook.env # LEATHER_STORE'}}}
---
{apiVersion: leather/v1, kind: MCPServer, metadata: {name: m}, spec: {command: sh, args: [-c, 'env >e && mv e mcp.env']}}
`)
	p := w.serve("-f", "res", "--api", "--api-addr", "127.0.0.1:0")
	w.shows(`Succeeded.*lifecycle/job`, "get", "runs")
	w.eventually("the MCP server", func() bool { return w.textOf("res/mcp.env") != "" })
	resp, err := http.Get(p.url() + "/config")
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	config, _ := io.ReadAll(resp.Body)
	shown := []string{
		p.log(), string(config), w.textOf("res/hook.env"), w.textOf("res/mcp.env"), w.textOf("state/leather.sock.store"),
	}
	for _, args := range [][]string{
		{"doctor", "--check"}, {"doctor", "--store", url + "x"}, {"status"},
		{"get", "curing/none"}, {"get", "workers"}, {"replay", "run_1"},
		{"get", "all", "--store", url + "&sslmode=bad"}, {"get", "all", "--store", strings.Replace(url, "@", "/@", 1)},
		{"get", "all", "--store", strings.Replace(url, "leather:", "other:", 1)},
	} {
		stdout, stderr, _ := w.try("", args...)
		shown = append(shown, stdout+stderr)
	}
	for i, text := range shown {
		if text == "" || strings.Contains(text, pgtest.Password) {
			t.Errorf("output %d: %q", i, text)
		}
	}

	w.useStore(strings.Replace(url, ":"+pgtest.Password, "", 1))
	w.write("home/.pgpass", "*:*:*:leather:"+pgtest.Password+"\n")
	w.env = append(w.env, "PGPASSFILE="+w.path("home/.pgpass"))
	w.run("get", "curing/first", "--state-dir", "other")
	w.write("home/.pgpass", "")
	w.env = append(w.env, "PGPASSWORD="+pgtest.Password)
	w.run("get", "curing/first", "--state-dir", "other")
}

func TestASnapshotMovesAnInstallationBetweenEngines(t *testing.T) {
	t.Parallel()
	archive := newWorkspace(t).path("a.tar.gz")
	for i, url := range []string{"", pgtest.URL(t), ""} {
		w := newWorkspace(t)
		w.useStore(url)
		if i == 0 {
			w.pipe(twoStages, "apply", "-f", "-")
		} else {
			w.run("snapshot", "restore", "--input", archive)
		}
		p := w.serve()
		w.ingest("first", "text")
		w.awaitArtifacts(2 * (i + 1))
		w.run("snapshot", "save", "--output", archive)
		if url == "" {
			if nodes := items[api.Curing](w, "curings")[0].Status.Nodes; nodes != nil {
				t.Errorf("on SQLite, a curing has the nodes %v", nodes)
			}
			continue
		}
		if _, stderr, code := w.try("", "snapshot", "save", "--store", ""); code == 0 ||
			!strings.Contains(stderr, "give that with --store") {
			t.Errorf("saving SQLite beside a server on PostgreSQL: exit %d: %s", code, stderr)
		}
		if _, stderr, _ := w.try("", "run", "a task", "--store", ""); !strings.Contains(stderr, "which this command does not see") {
			t.Errorf("running on SQLite beside a server on PostgreSQL: %s", stderr)
		}
		for _, want := range []string{"is in use", "is not empty; add --force"} {
			_, stderr, code := w.try("", "snapshot", "restore", "--input", archive, "--state-dir", "other")
			if code == 0 || !strings.Contains(stderr, want) {
				t.Errorf("exit %d: %s, want %q", code, stderr, want)
			}
			if !p.hasExited() {
				p.stop()
			}
		}
	}
}

// BenchmarkTwoStages measures the ceiling of one database: items posted to a
// real server and taken through two curings, with a model that takes no time.
func BenchmarkTwoStages(b *testing.B) {
	for name, url := range map[string]func() string{
		"sqlite":   func() string { return "" },
		"postgres": func() string { return pgtest.New(b).URL(b) },
	} {
		b.Run(name, func(b *testing.B) { twoStagesOn(b, url()) })
	}
}

func twoStagesOn(b *testing.B, url string) {
	w := newWorkspace(b)
	w.useStore(url)
	w.pipe(twoStages, "apply", "-f", "-")
	intake := w.serve("--llm-provider", api.ProviderEcho, "--api", "--api-addr", "127.0.0.1:0").url() +
		"/intake?kind=note&curing=first"
	st, err := w.location().Open(b.Context())
	if err != nil {
		b.Fatal(err)
	}
	defer st.Close()
	const senders = 32
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: senders}}
	var (
		sending sync.WaitGroup
		sent    atomic.Int64
	)
	b.ResetTimer()
	for range senders {
		sending.Go(func() {
			for sent.Add(1) <= int64(b.N) {
				resp, err := client.Post(intake, "text/plain", strings.NewReader(store.NewID("text")))
				if err != nil || resp.StatusCode != http.StatusAccepted {
					b.Error(resp, err)
					return
				}
				_, _ = io.Copy(io.Discard, resp.Body)
				_ = resp.Body.Close()
			}
		})
	}
	sending.Wait()
	w.eventually("every item", func() bool {
		tally, err := st.Read(b.Context()).Tally(store.TallyFilter{})
		return err == nil && tally.Succeeded == 2*int64(b.N)
	})
	b.StopTimer()
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "items/s")
}
