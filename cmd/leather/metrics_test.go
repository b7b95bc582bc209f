package main

import (
	"io"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"leather/api"
	"leather/internal/dev/modeltest"
)

// scrape returns the type and the body of what /metrics answers to an Accept header.
func (p *process) scrape(accept string) (contentType, body string) {
	p.t.Helper()
	req, err := http.NewRequestWithContext(p.t.Context(), http.MethodGet, p.url()+"/metrics", nil)
	if err != nil {
		p.t.Fatal(err)
	}
	req.Header.Set("Accept", accept)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		p.t.Fatal(err)
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		p.t.Fatal(err)
	}
	return resp.Header.Get("Content-Type"), string(data)
}

// counts waits until a scrape holds each line, and returns it.
func (p *process) counts(lines ...string) (body string) {
	p.t.Helper()
	for _, line := range lines {
		if !poll(func() bool { _, body = p.scrape("text/plain"); return strings.Contains(body, "\n"+line+"\n") }) {
			p.t.Fatalf("want %s in:\n%s", line, body)
		}
	}
	return body
}

func TestMetricsAnswerEachCallerInItsFormat(t *testing.T) {
	t.Parallel()
	p := newWorkspace(t).serve(onAnyPort...)
	const (
		prometheus2 = "application/openmetrics-text;version=1.0.0,application/openmetrics-text;version=0.0.1;q=0.75," +
			"text/plain;version=0.0.4;q=0.5,*/*;q=0.1"
		prometheus3 = "application/openmetrics-text;version=1.0.0;escaping=allow-utf-8;q=0.6," +
			"application/openmetrics-text;version=0.0.1;q=0.5," +
			"text/plain;version=1.0.0;escaping=allow-utf-8;q=0.4,text/plain;version=0.0.4;q=0.3,*/*;q=0.2"
		protobuf = "application/vnd.google.protobuf;proto=io.prometheus.client.MetricFamily;encoding=delimited;q=0.7," +
			"text/plain;version=0.0.4;q=0.3"
		browser = "text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8"
	)
	for accept, want := range map[string]string{
		prometheus2: "text/plain; version=0.0.4", prometheus3: "text/plain; version=0.0.4", protobuf: "application/vnd.google.protobuf",
		"text/plain;version=0.0.4;q=1,*/*;q=0.1": "text/plain", "": "application/json", "*/*": "application/json",
		browser: "application/json", "application/json, text/plain, */*": "application/json",
	} {
		if got, _ := p.scrape(accept); !strings.HasPrefix(got, want) {
			t.Errorf("Accept: %s got %s, want %s", accept, got, want)
		}
	}
	p.answers("GET /metrics", `200 {"agents":…`, "GET /metrics/prometheus", "200 # HELP …\nleather_ready 1\n…")
}

func TestMetricsCountWorkUnderBoundedLabels(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	script := callsInTurn(`read_file {"path":"note.txt"}`, "made_up_tool {}")
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		if strings.Contains(r.LastUser(), "poison") {
			return modeltest.Response{Status: http.StatusBadRequest}
		}
		reply := script(r)
		reply.Usage = api.Usage{PromptTokens: 100, CompletionTokens: 10}
		return reply
	})
	w.write("w/note.txt", "hello")
	w.write("w/agent.yaml", manifests("Agent sorter {systemPrompt: Sort., tools: [read_file]}"))
	w.write("w/all.yaml",
		manifests(`Curing sort {agent: sorter, queue: inbox, maxAttempts: 1, output: {queue: "review/{{correlation_id}}"}}`,
			"Curing review {agent: absent, queuePrefix: review}"))
	p := w.serve(append(onAnyPort, "-f", "w")...)
	for _, text := range []string{"one", "two", "poison"} {
		w.ingest("sort", text)
	}
	body := p.counts(`leather_dead_letters{queue="inbox"} 1`, `leather_queue_depth{queue="review"} 2`,
		`leather_queue_depth{queue="inbox"} 0`,
		`leather_runs_total{agent="sorter",outcome="succeeded"} 2`,
		`leather_runs_total{agent="sorter",outcome="failed"} 1`, "leather_runs_in_flight 0",
		`leather_tokens_total{agent="sorter",model="default",type="input"} 600`,
		`leather_tokens_total{agent="sorter",model="default",type="output"} 60`,
		`leather_model_call_duration_seconds_count{model="default"} 6`, `leather_model_calls_total{model="default",outcome="error"} 1`,
		`leather_tool_call_duration_seconds_count{tool="read_file"} 2`, `leather_tool_calls_total{outcome="error",tool="(unknown)"} 2`,
		`leather_resource_ready{kind="Curing",name="review"} 0`, `leather_resource_ready{kind="Curing",name="sort"} 1`)
	mustMatch(t, body, `leather_reconciles_total{kind="Curing",outcome="waiting"} [1-9]`,
		`leather_queue_oldest_age_seconds{queue="review"} [0-9.]*[1-9]`)
	if problems, err := promlint.New(strings.NewReader(body)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("promlint: %v, %v", problems, err)
	}
	p.answers("GET /readyz", `200 {"status":"ready"}`)

	w.write("w/agent.yaml", manifests("Agent other {systemPrompt: Sort.}"))
	body = p.counts(`leather_resource_ready{kind="Curing",name="sort"} 0`, `leather_runs_total{agent="other",outcome="failed"} 0`)
	for _, gone := range []string{"sorter", "made_up_tool", "review/"} {
		if strings.Contains(body, gone) {
			t.Errorf("a label holds %s:\n%s", gone, body)
		}
	}
}

func TestMetricsCountASubagentAsItsParent(t *testing.T) {
	f := newFamily(t, familyTools, map[string][]string{"lead": {spawnStep("part", ""), finishStep("1")}})
	f.fire(onAnyPort...).counts(`leather_runs_total{agent="lead",outcome="succeeded"} 2`,
		`leather_tokens_total{agent="lead",model="default",type="input"} 3600`)
}

func TestReadyzIsOpenAndFailsWhileDraining(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write("w/all.yaml", manifests("Agent sorter {systemPrompt: Sort.}", "Curing sort {agent: sorter, queue: inbox}"))
	p := w.serve("-f", "w", "--webhook-addr", "127.0.0.1:0")
	p.answers("GET /readyz", `200 {"status":"ready"}`, "GET /metrics/prometheus", "404 …")
	w.model.Hold()
	w.ingest("sort", "one")
	w.model.Await(1)
	if err := p.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	w.eventually("the drain", func() bool {
		return p.curl("GET /readyz") == `503 {"status":"unready","error":"the server is stopping"}`
	})
	p.answers("GET /healthz", "200 …")
	w.model.Release()
	if code := p.wait(); code != 0 {
		t.Errorf("exit %d", code)
	}
}
