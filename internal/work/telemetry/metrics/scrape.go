package metrics

import (
	"context"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"leather/api"
	"leather/internal/base/version"
)

// scrapeTimeout bounds a scrape's reads of the store.
const scrapeTimeout = 5 * time.Second

// Wanted reports whether a request's Accept header is a scraper's. Many clients
// name text/plain beside JSON or HTML, so without a version it counts only alone.
func Wanted(r *http.Request) bool {
	accepted := strings.Split(strings.Join(r.Header.Values("Accept"), ","), ",")
	for _, entry := range accepted {
		switch kind, params, _ := mime.ParseMediaType(entry); {
		case params["q"] == "0":
		case kind == "application/openmetrics-text", kind == "application/vnd.google.protobuf",
			kind == "text/plain" && (params["version"] != "" || len(accepted) == 1):
			return true
		}
	}
	return false
}

// Handler answers scrapes. ready is the check behind /readyz.
func (m *Metrics) Handler(ready func(context.Context) error) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		state{m, ready})
	// Compressing would keep a megabyte for the sake of a few kilobytes.
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{DisableCompression: true})
}

// state collects the counters, with what the store and the catalog hold now.
type state struct {
	metrics *Metrics
	ready   func(context.Context) error
}

// Describe implements [prometheus.Collector]. It names nothing, so that registering reads nothing.
func (state) Describe(chan<- *prometheus.Desc) {}

// Collect implements [prometheus.Collector].
func (s state) Collect(out chan<- prometheus.Metric) {
	m := s.metrics
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	// While the store does not answer, the queues are left out and the rest still tells.
	err := m.collectQueues(ctx, out)
	if err == nil {
		err = m.collectDropped(ctx, out)
	}
	serverReady.report(out, truth(err == nil && s.ready(ctx) == nil))
	buildInfo.report(out, 1, version.Version())
	statements.report(out, float64(m.store.Statements()))
	for _, kind := range api.Kinds() {
		for _, obj := range m.catalog.List(kind.Name) {
			resourceReady.report(out, truth(api.IsReady(obj)), kind.Name, obj.Head().Name)
			resourceSuspended.report(out, truth(api.IsSuspended(obj)), kind.Name, obj.Head().Name)
		}
	}
	m.mu.Lock()
	m.forgetDeleted()
	for _, obj := range m.catalog.List(api.KindAgent) {
		// A rate misses the first failure unless its series was there at zero.
		m.runs.WithLabelValues(obj.Head().Name, Succeeded)
		m.runs.WithLabelValues(obj.Head().Name, Failed)
		m.labelled[obj.Head().Ref()] = true
	}
	m.mu.Unlock()
	for _, c := range m.all {
		c.Collect(out)
	}
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
