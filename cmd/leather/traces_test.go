package main

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"leather/internal/dev/modeltest"
)

// otlpSink is a collector that decodes OTLP over HTTP.
type otlpSink struct {
	*httptest.Server
	mu    sync.Mutex
	spans []*tracepb.Span
	// wire is every request's path, headers and decoded body, and about its resource.
	wire, about string
}

func newOTLPSink(w *workspace, env ...string) *otlpSink {
	s := new(otlpSink)
	s.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if err := s.take(r); err != nil {
			w.t.Error(err)
		}
	}))
	w.t.Cleanup(s.Close)
	for _, entry := range append([]string{"OTEL_EXPORTER_OTLP_ENDPOINT=URL"}, env...) {
		w.env = append(w.env, strings.ReplaceAll(entry, "URL", s.URL))
	}
	return s
}

func (s *otlpSink) take(r *http.Request) (err error) {
	var body io.Reader = r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		if body, err = gzip.NewReader(body); err != nil {
			return err
		}
	}
	raw, err := io.ReadAll(body)
	if err != nil {
		return err
	}
	var data tracepb.TracesData
	err = proto.Unmarshal(raw, &data)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wire += fmt.Sprintln(r.URL.Path, r.Header, string(raw))
	for _, rs := range data.GetResourceSpans() {
		s.about = attributeText(rs.GetResource().GetAttributes())
		for _, scope := range rs.GetScopeSpans() {
			s.spans = append(s.spans, scope.GetSpans()...)
		}
	}
	return err
}

func attributeText(attributes []*commonpb.KeyValue) (text string) {
	for _, a := range attributes {
		value := a.GetValue().GetStringValue()
		if value == "" {
			value = fmt.Sprint(a.GetValue().GetIntValue())
		}
		text += " " + a.GetKey() + "=" + value
	}
	return text
}

// holds checks the number of traces, and each span as "PARENT > NAME", with a ! if it failed. It returns their attributes.
func (s *otlpSink) holds(t *testing.T, traces int, want ...string) (attributes string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	names, ids := map[string]string{}, map[string]bool{}
	for _, span := range s.spans {
		names[string(span.GetSpanId())], ids[string(span.GetTraceId())] = span.GetName()+" > ", true
	}
	var got []string
	for _, span := range s.spans {
		line := names[string(span.GetParentSpanId())] + span.GetName()
		if span.GetStatus().GetCode() == tracepb.Status_STATUS_CODE_ERROR {
			line += "!"
		}
		got = append(got, line)
		attributes = attributes + span.GetName() + attributeText(span.GetAttributes()) + "\n"
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" || len(ids) != traces {
		t.Errorf("%d traces, want %d; spans (-want +got):\n%s", len(ids), traces, diff)
	}
	return attributes
}

func TestTraceOfACommandNestsSubagentsAndHoldsNoText(t *testing.T) {
	f := newFamily(t, familyTools, map[string][]string{"lead": {spawnStep("private task", ""), finishStep("1"), "private_tool {}"}})
	sink := newOTLPSink(f.workspace, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=URL/own",
		"OTEL_EXPORTER_OTLP_HEADERS=authorization=Basic%20a2V5=, x-team=a",
		"OTEL_SERVICE_NAME=tannery", "OTEL_RESOURCE_ATTRIBUTES=team=infra", "OTEL_EXPORTER_OTLP_COMPRESSION=gzip")
	f.lead(nil, "did private task")
	const lead, child = "invoke_agent lead", "invoke_agent lead/subagent"
	chat := lead + " > chat test"
	attributes := sink.holds(t, 1, lead, lead+" > "+child, child+" > chat test", chat, chat, chat, chat,
		lead+" > execute_tool create_subagent", lead+" > execute_tool run_subagent", lead+" > execute_tool (unknown)!")
	mustMatch(t, attributes,
		`chat test gen_ai.operation.name=chat gen_ai.provider.name=openai gen_ai.request.model=test `+
			`.*input_tokens=900 gen_ai.usage.output_tokens=100`,
		`gen_ai.operation.name=invoke_agent .*gen_ai.agent.name=lead .*leather.run=run_.*input_tokens=3600`,
		`gen_ai.tool.name=run_subagent .*gen_ai.tool.call.id=\w+`)
	mustMatch(t, sink.about, "service.name=tannery", "team=infra")
	mustMatch(t, sink.wire, `^/own `, `Authorization:\[Basic a2V5=\]`, `X-Team:\[a\]`, `application/x-protobuf`)
	if strings.Contains(sink.wire, "private") {
		t.Errorf("a span holds text of the run:\n%s", attributes)
	}
}

func TestOneTraceSpansStagesARetryAndARestart(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.atNoon() // the schedule is to fire only when triggered
	sink := newOTLPSink(w)
	var calls atomic.Int32
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		if !r.IsProbe() && calls.Add(1) <= 2 { // a call is made twice before it fails
			return modeltest.Response{Status: http.StatusBadRequest, Content: "private"}
		}
		return modeltest.Response{Content: "private"}
	})
	w.write("w/first.yaml", manifests("Agent a {systemPrompt: private}", "Agent b {systemPrompt: private}",
		"Curing first {agent: a, queue: inbox, output: {queue: review}}",
		`Lifecycle job {agent: b, schedule: "0 0 1 1 *", output: [{type: queue, queue: review}]}`))
	p := w.serve("-f", "w")
	w.ingest("first", "private")
	w.shows("^artifact/", "get", "artifacts", "-o", "name")
	w.run("trigger", "lifecycle/job")
	w.shows(`Succeeded +b`, "get", "runs")
	p.stop()
	w.write("w/second.yaml", manifests("Agent c {systemPrompt: private}", "Curing second {agent: c, queue: review}"))
	p = w.serve("-f", "w")
	w.shows(`(?s)Succeeded +c.*Succeeded +c`, "get", "runs")
	p.stop()
	const a, b, c, chat = "invoke_agent a", "invoke_agent b", "invoke_agent c", " > chat test"
	sink.holds(t, 2, a+"!", a+chat+"!", a, a+chat, a+" > "+c, c+chat, b, b+chat, b+" > "+c, c+chat)
	mustMatch(t, sink.wire+sink.about, "^/v1/traces ", "service.name=leather")
	if strings.Contains(sink.wire, "private") {
		t.Error("a span holds text of the run")
	}
}

func TestAFanInJoinsTheTraceAndLinksItsOtherInputs(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	sink := newOTLPSink(w, "HOOK=key")
	w.write("w/all.yaml", manifests("Agent a {systemPrompt: Read.}", "Agent join {systemPrompt: Join.}",
		"Curing left {agent: a, queue: left, output: {queue: both}}", "Curing right {agent: a, queue: right, output: {queue: both}}",
		"Curing join {agent: join, queue: both, collectSize: 2, collectBy: correlation_id}",
		"Webhook github {source: test, secret: {env: HOOK}}",
		"Route left {match: {source: test}, hideKind: note, curing: left}",
		"Route right {match: {source: test}, hideKind: note, curing: right}"))
	p := w.serve(append(onAnyPort, "-f", "w")...)
	asGitHub(t, http.StatusAccepted, p, "1", "{}")
	w.shows(`Succeeded +join`, "get", "runs")
	p.stop()
	const a, join, chat = "invoke_agent a", "invoke_agent join", " > chat test"
	sink.holds(t, 1, a, a+chat, a, a+chat, a+" > "+join, join+chat)
	if !slices.ContainsFunc(sink.spans, func(s *tracepb.Span) bool { return s.GetName() == join && len(s.GetLinks()) == 1 }) {
		t.Error("the fan-in has no link to its second input")
	}
}

func TestVariablesThatSendNoTrace(t *testing.T) {
	t.Parallel()
	for variable, warning := range map[string]string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=": "", "OTEL_SDK_DISABLED=TRUE": "",
		"OTEL_TRACES_EXPORTER=none": "", "OTEL_TRACES_SAMPLER=always_off": "",
		"OTEL_EXPORTER_OTLP_PROTOCOL=grpc":     "traces are off.*OTEL_EXPORTER_OTLP_PROTOCOL.*grpc.*speaks only http/protobuf",
		"OTEL_TRACES_EXPORTER=zipkin":          "traces are off.*zipkin",
		"OTEL_EXPORTER_OTLP_ENDPOINT=private":  "traces are off.*OTEL_EXPORTER_OTLP_ENDPOINT is not a URL",
		"OTEL_EXPORTER_OTLP_HEADERS=a private": "traces are off.*entry 1 of OTEL_EXPORTER_OTLP_HEADERS",
	} {
		t.Run(variable, func(t *testing.T) {
			t.Parallel()
			w := newWorkspace(t)
			sink := newOTLPSink(w, variable)
			w.write("a.yaml", manifests("Agent a {systemPrompt: Sort.}"))
			_, stderr, code := w.try("", "run", "agent/a", "-f", "a.yaml")
			if code != 0 || strings.Contains(stderr, "private") || warning == "" && strings.Contains(stderr, "trac") {
				t.Errorf("exit %d:\n%s", code, stderr)
			}
			mustMatch(t, stderr, warning)
			sink.holds(t, 0)
		})
	}
}

func TestACollectorThatHangsHoldsUpNoWork(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	var asked atomic.Bool
	hangs := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		asked.Store(true)
		<-r.Context().Done()
	}))
	t.Cleanup(hangs.Close)
	w.env = append(w.env, "OTEL_EXPORTER_OTLP_ENDPOINT="+hangs.URL, "OTEL_EXPORTER_OTLP_TIMEOUT=0", "OTEL_BSP_EXPORT_TIMEOUT=600000",
		"OTEL_BSP_MAX_QUEUE_SIZE=1", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE=1")
	w.write("w/all.yaml", manifests("Agent a {systemPrompt: Sort.}", "Curing sort {agent: a, queue: inbox}"))
	p := w.serve(append(onAnyPort, "-f", "w")...)
	w.ingest("sort", "first")
	w.eventually("the first export", asked.Load)
	for i := range 4 {
		w.ingest("sort", fmt.Sprint(i))
	}
	p.counts(`leather_runs_total{agent="a",outcome="succeeded"} 5`)
	p.stop()
	mustMatch(t, p.log(), "cannot send traces")
}
