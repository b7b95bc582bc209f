package routes

import (
	"net/http"

	"leather/api"
	exposition "leather/internal/work/telemetry/metrics"
)

// metricsMux is a [Mux] on which /metrics answers a scraper in its format, and everyone else as classic leather did.
type metricsMux struct {
	Mux
	prometheus http.Handler
}

// Handle implements [Mux].
func (s metricsMux) Handle(pattern string, scope api.Scope, classic http.Handler) {
	if pattern != "/metrics" || s.prometheus == nil {
		s.Mux.Handle(pattern, scope, classic)
		return
	}
	s.Mux.Handle("GET /metrics/prometheus", scope, s.prometheus)
	s.Mux.Handle(pattern, scope, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Add("Vary", "Accept")
		if exposition.Wanted(r) {
			s.prometheus.ServeHTTP(w, r)
		} else {
			classic.ServeHTTP(w, r)
		}
	}))
}
