package metrics

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"leather/api"
	"leather/store"
)

// filled returns metrics over a store with an item in each of n queues, as name gives them.
func filled(t testing.TB, catalog api.Catalog, n int, name func(int) string) *Metrics {
	t.Helper()
	st, err := store.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = st.Close() })
	items := make([]api.Item, n)
	for i := range items {
		items[i].Queue = name(i)
	}
	if err := st.Enqueue(t.Context(), items...); err != nil {
		t.Fatal(err)
	}
	return New(st, catalog)
}

func scrape(m *Metrics) string {
	w := httptest.NewRecorder()
	m.Handler(func(context.Context) error { return nil }).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return w.Body.String()
}

func wantLines(t testing.TB, body string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(body, "\n"+line+"\n") {
			t.Errorf("want %s in:\n%s", line, body)
		}
	}
}

func TestQueuesCountUnderTheirNearestName(t *testing.T) {
	t.Parallel()
	queues := []string{"team/review/1", "team/review/2", "team/review/3-dlq", "team/other", "scan/1", "scan/2", "scan/1-dlq",
		"inbox", "inbox-dlq", "@outbox/http/x.", "@schedule:job"}
	curing := &api.Curing{Header: api.NewHeader(api.KindCuring, "review"), Spec: api.CuringSpec{QueuePrefix: "team/review"}}
	body := scrape(filled(t, api.NewSet(curing), len(queues), func(i int) string { return queues[i] }))
	wantLines(t, body, `leather_queue_depth{queue="team/review"} 2`, `leather_dead_letters{queue="team/review"} 1`,
		`leather_queue_depth{queue="team"} 1`,
		`leather_queue_depth{queue="scan"} 2`, `leather_dead_letters{queue="scan"} 1`,
		`leather_queue_depth{queue="inbox"} 1`, `leather_dead_letters{queue="inbox"} 1`, "leather_outbox_depth 1")
	if n := strings.Count(body, "leather_queue_depth{"); n != 4 {
		t.Errorf("%d queues, want 4:\n%s", n, body)
	}
}

func TestNamesPastTheLimitCountAsOne(t *testing.T) {
	t.Parallel()
	m := filled(t, api.Set{}, maxNames+7, func(i int) string { return fmt.Sprint("q", i) })
	for i := range maxNames + 3 {
		m.ToolCalled(fmt.Sprint("t", i), "", time.Second)
	}
	wantLines(t, scrape(m), `leather_queue_depth{queue="(other)"} 7`, `leather_tool_calls_total{outcome="ok",tool="(other)"} 3`)
}

func TestAStoreThatDoesNotAnswerIsNotReady(t *testing.T) {
	t.Parallel()
	st, err := store.Open(t.Context(), t.TempDir())
	if err != nil || st.Read(t.Context()).Ping() != nil || st.Close() != nil || st.Read(t.Context()).Ping() == nil {
		t.Fatalf("want a ping to pass and, once the store is closed, to fail; %v", err)
	}
	wantLines(t, scrape(New(st, api.Set{})), "leather_ready 0", "leather_runs_in_flight 0")
}

func BenchmarkScrapeOf100000Items(b *testing.B) {
	for label, name := range map[string]func(int) string{
		"deep":   func(int) string { return "deep" },
		"single": func(i int) string { return fmt.Sprint("single/", i) },
	} {
		b.Run(label, func(b *testing.B) {
			m := filled(b, api.Set{}, 100000, name)
			for b.Loop() {
				wantLines(b, scrape(m), `leather_queue_depth{queue="`+label+`"} 100000`)
			}
		})
	}
}

// BenchmarkCountARun counts a run of two replies and a tool call.
func BenchmarkCountARun(b *testing.B) {
	m := New(nil,
		api.NewSet(&api.Agent{Header: api.NewHeader(api.KindAgent, "a")}, &api.Model{Header: api.NewHeader(api.KindModel, "m")}))
	b.ReportAllocs()
	for b.Loop() {
		m.RunBegan()
		for range 2 {
			m.ModelCalled("m", "", 0, time.Second)
			m.Spent("a", "m", api.Usage{PromptTokens: 1})
		}
		m.ToolCalled("read_file", "", time.Second)
		m.RunEnded("a", Succeeded, time.Second)
	}
}
