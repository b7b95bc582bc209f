package routes

import (
	"net/http"

	exposition "leather/internal/work/telemetry/metrics"
)

// scraped is a [Mux] on which /metrics answers a scraper in its format, and everyone else as classic leather did.
type scraped struct {
	Mux
	prometheus http.Handler
}

// Handle implements [Mux].
func (s scraped) Handle(pattern string, classic http.Handler) {
	if pattern != "/metrics" || s.prometheus == nil {
		s.Mux.Handle(pattern, classic)
		return
	}
	s.Mux.Handle("GET /metrics/prometheus", s.prometheus)
	s.Mux.Handle(pattern, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if w.Header().Add("Vary", "Accept"); exposition.Wanted(r) {
			s.prometheus.ServeHTTP(w, r)
		} else {
			classic.ServeHTTP(w, r)
		}
	}))
}
