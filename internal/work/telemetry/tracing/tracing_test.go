package tracing

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"leather/api"
)

type jsonSpan struct {
	TraceID, SpanID, ParentSpanID string
	Kind                          int
	Links                         []jsonSpan
}

// exported returns the spans that a collector of OTLP in JSON gets from what runs does.
func exported(t *testing.T, runs func(stage func(Origin) (traceparent string))) (spans []jsonSpan) {
	t.Helper()
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var body struct {
			ResourceSpans []struct{ ScopeSpans []struct{ Spans []jsonSpan } }
		}
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil || r.Header.Get("Content-Type") != "application/json" {
			t.Errorf("%v in %s", err, r.Header.Get("Content-Type"))
			return
		}
		spans = append(spans, body.ResourceSpans[0].ScopeSpans[0].Spans...)
	}))
	defer sink.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", sink.URL)
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "http/json")
	tracer := FromEnv(slog.New(slog.DiscardHandler))
	runs(func(from Origin) string {
		_, span := tracer.Invoke(t.Context(), new(api.Run), Model{}, from)
		span.End("succeeded", "")
		return span.Traceparent()
	})
	if err := tracer.provider.ForceFlush(t.Context()); err != nil {
		t.Error(err)
	}
	tracer.Close()
	return spans
}

func TestJSONHasItsIDsInHex(t *testing.T) {
	var left, right, join string
	spans := exported(t, func(stage func(Origin) string) {
		left = stage(Origin{Event: "a"})
		right = stage(Origin{Event: "b"})
		join = stage(Origin{Event: "a", After: []string{left, right}})
	})
	if len(spans) != 3 || len(spans[2].Links) != 1 || spans[0].ParentSpanID != "" || spans[0].Kind != 1 {
		t.Fatalf("%+v", spans)
	}
	s, link := spans[2], spans[2].Links[0]
	for want, got := range map[string]string{
		join: s.TraceID + "-" + s.SpanID, left: s.TraceID + "-" + s.ParentSpanID, right: link.TraceID + "-" + link.SpanID,
	} {
		if want != "00-"+got+"-01" {
			t.Errorf("got %s, want the ids of %s", got, want)
		}
	}
}

func TestARatioKeepsOrDropsAPipelineWhole(t *testing.T) {
	for _, sampler := range []string{"traceidratio", "parentbased_traceidratio"} {
		t.Setenv("OTEL_TRACES_SAMPLER", sampler)
		t.Setenv("OTEL_TRACES_SAMPLER_ARG", "0.25")
		traces := map[string]string{}
		for _, s := range exported(t, func(stage func(Origin) string) {
			for i := range 200 {
				event := fmt.Sprint("hide_", i)
				stage(Origin{Event: event}) // an attempt that failed
				stage(Origin{Event: event, After: []string{stage(Origin{Event: event})}})
			}
		}) {
			traces[s.TraceID] += s.SpanID + " "
		}
		if len(traces) < 30 || len(traces) > 70 {
			t.Errorf("%s keeps %d traces of 200", sampler, len(traces))
		}
		for id, spans := range traces {
			if len(strings.Fields(spans)) != 3 {
				t.Errorf("%s keeps %s of trace %s", sampler, spans, id)
			}
		}
	}
}
