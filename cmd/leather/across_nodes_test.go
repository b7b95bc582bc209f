//go:build peers

package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"leather/api"
	"leather/internal/dev/modeltest"
	"leather/internal/dev/pgtest"
	"leather/store"
)

func TestLimitsHoldAcrossNodes(t *testing.T) {
	o := newSharedOffice(t, officeSpecs{
		model: "concurrency: 2", queue: "concurrency: 5", agent: "budget: {runsPerDay: 20}", alerts: "events: [BudgetExhausted]",
	})
	o.atNoon()
	var calls atomic.Int32
	reply := errands()
	o.model.Reply(func(r modeltest.Request) modeltest.Response {
		defer calls.Add(-1)
		inFlight := calls.Add(1)
		running, err := o.store.Read(t.Context()).Runs(store.RunFilter{Phase: api.Running})
		perNode := map[string]int{"": 0}
		for _, run := range running {
			perNode[run.Node]++
		}
		if err != nil || inFlight > 2 || len(running) > 5 || slices.Max(slices.Collect(maps.Values(perNode))) > 2 {
			t.Errorf("%d calls and runs %v at once, %v", inFlight, perNode, err)
		}
		return reply(r)
	})
	o.model.Hold()
	o.startNodes("a b c", "--max-runs", "2")
	o.stock("inbox", 25)
	o.await(5, api.Running)
	o.awaitRequests(2)
	o.eventually("the other calls to wait", func() bool { return o.count("tickets WHERE NOT granted") == 3 })
	o.same("calls", 2, len(o.model.Requests()))
	o.model.Release()
	o.await(20, api.Succeeded)
	o.shows("clerk .*runsPerDay", "get", "agents")
	o.eventually("the slots to be free", func() bool { return o.count("tickets") == 0 })
	o.same("runs and items left", []int{20, 5}, []int{o.count("runs"), o.count("items WHERE queue = 'inbox'")})
}

func (o *office) count(rows string) (n int) {
	o.t.Helper()
	conn, err := pgx.Connect(o.t.Context(), o.workspace.store)
	if err != nil {
		o.t.Fatal(err)
	}
	defer conn.Close(o.t.Context())
	if err := conn.QueryRow(o.t.Context(), `SELECT count(*) FROM `+rows).Scan(&n); err != nil {
		o.t.Fatal(err)
	}
	return n
}

func TestAnyNodeDecidesAndCancels(t *testing.T) {
	o := newSharedOffice(t, officeSpecs{toolset: "requireApproval: [send]", alerts: "events: [Approval]"})
	o.model.Reply(errands([]string{"send/1"}))
	o.startNodes("a b")
	other := map[string]string{"a": "b", "b": "a"}
	o.ingest("job", "x")
	parked := o.await(1, api.Parked)
	approval := items[api.Approval](o.workspace, "approvals")[0].Name
	o.awaitPage("leather approve " + approval)
	o.run("approve", approval, "--state-dir", other[parked.Node])
	o.await(1, api.Succeeded)

	o.model.Hold()
	o.ingest("job", "y")
	o.awaitRequests(3)
	run := o.await(1, api.Running)
	o.run("cancel", "run/"+run.Name, "--state-dir", other[run.Node])
	o.eventually("its node to drop it", func() bool { return o.count("items") == 0 })
	o.await(1, api.Cancelled)
	o.same("calls and alerts", []int{1, 1}, []int{len(o.called()), o.paged("leather approve " + approval)})
}

func TestNodesDoNothingTwice(t *testing.T) {
	o := newSharedOffice(t, officeSpecs{})
	o.pipe(officeResource("Lifecycle", "boot",
		fmt.Sprintf(`agent: clerk, schedule: once, output: [{type: http, url: "%s/booted"}]`, o.outside.URL))+
		officeResource("Queue", "pairs", "concurrency: 8")+
		officeResource("Curing", "join",
			"agent: clerk, queue: pairs, collectSize: 2, collectBy: correlation_id, output: {notify: pager}"), "apply", "-f", "-")
	// The node that restarts comes last: were it the only one to have seen boot fire, boot would be due again.
	o.startNodes("b c", "--max-runs", "1")
	nodes := o.startNodes("a", "--max-runs", "1")
	const groups = 15
	for i := range 2 * groups {
		o.same("error", nil, o.store.Enqueue(t.Context(), api.Item{Queue: "pairs", Correlation: fmt.Sprint(i % groups)}))
	}
	nodes["a"].stop()
	o.startNodes("a")
	o.eventually("the work and its deliveries", func() bool { return o.count("items") == 0 })
	o.same("runs, messages and posts", []any{groups + 1, groups, []string{"booted"}},
		[]any{o.count("runs"), o.paged(""), o.called()})
}

func TestIntakeIsOneAcrossNodes(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.useStore(pgtest.URL(t))
	w.env = append(w.env, "HOOK_KEY=hook-key")
	w.model.Hold()
	w.pipe(strings.Replace(oneStage, "concurrency: 64", "maxDepth: 4", 1)+
		officeResource("Webhook", "in", "secret: {env: HOOK_KEY}")+
		officeResource("Route", "in", "match: {source: in}, hideKind: note, curing: first"), "apply", "-f", "-")
	nodes := w.startNodes("a b c", "--api", "--api-addr", "127.0.0.1:0")
	mac := hmac.New(sha256.New, []byte("hook-key"))
	mac.Write([]byte("{}"))
	postToAll := func(delivery func(node string) string) int {
		var posting sync.WaitGroup
		var accepted atomic.Int32
		for name, p := range nodes {
			req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, p.url()+"/webhooks/in", strings.NewReader("{}"))
			req.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
			req.Header.Set("X-GitHub-Delivery", delivery(name))
			posting.Go(func() {
				if resp, err := http.DefaultClient.Do(req); err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusAccepted {
					accepted.Add(1)
				}
			})
		}
		posting.Wait()
		return int(accepted.Load())
	}
	got := []int{
		postToAll(func(string) string { return "one" }),
		postToAll(func(string) string { return "two" }),
		postToAll(func(node string) string { return node }),
		len(items[api.Hide](w, "hides")),
	}
	if want := []int{3, 3, 2, 4}; !slices.Equal(got, want) {
		t.Errorf("accepted of two repeated deliveries and of three new ones, and stored: %v, want %v", got, want)
	}
}

// BenchmarkNodes measures what more nodes add when each can carry only so many runs, of a model that takes 200 ms.
func BenchmarkNodes(b *testing.B) {
	for _, names := range []string{"a", "a b c"} {
		b.Run(fmt.Sprint(len(strings.Fields(names))), func(b *testing.B) {
			w := newWorkspace(b)
			w.useStore(pgtest.New(b).URL(b))
			w.model.Reply(func(modeltest.Request) modeltest.Response {
				time.Sleep(200 * time.Millisecond)
				return modeltest.Response{Content: "done"}
			})
			w.pipe(oneStage, "apply", "-f", "-")
			w.startNodes(names, "--max-runs", "4")
			st := w.stock("in", b.N)
			b.ResetTimer()
			for succeeded(b, st, "a") < int64(b.N) {
				time.Sleep(20 * time.Millisecond)
			}
			b.StopTimer()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "items/s")
		})
	}
}
