package routes

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"leather/internal/base/fsx"
	"leather/internal/base/textx"
	"leather/internal/legacy/history"
	"leather/internal/serve/server"
	"leather/internal/spec/config"
)

const maxCaptureMiB = 256

// Replay is a recording, served through the routes of a running server.
type Replay struct {
	overview overview
	control  route
}

// OpenReplay reads the recording that the replay or replay_live setting names.
func OpenReplay(s *config.Settings, log *slog.Logger) (*Replay, error) {
	o := overview{settings: func() *config.Settings { return s }, started: time.Now()}
	if s.ReplayLive != "" {
		records, err := history.Load(s.ReplayLive, log.Warn)
		if err != nil {
			return nil, err
		} else if len(records) == 0 {
			return nil, fmt.Errorf("%s holds no run records in *.jsonl files", s.ReplayLive)
		}
		t := newTimeline(records, s.ReplaySpeed)
		o.source, o.replaying = t, t.describe
		return &Replay{o, t.control}, nil
	}
	data, err := fsx.ReadFile(s.Replay, maxCaptureMiB)
	if err != nil {
		return nil, err
	}
	var saved capture
	if err := json.Unmarshal(textx.Decode(data), &saved.snapshot); err != nil {
		return nil, fmt.Errorf("%s is not a saved reply of /snapshot: %w", s.Replay, err)
	} else if saved.CapturedAt == nil && saved.Jobs == nil && saved.History == nil {
		return nil, fmt.Errorf("%s is not a saved reply of /snapshot: it has no captured_at, jobs or history", s.Replay)
	}
	o.source, o.saved = saved, saved.Config
	o.replaying = func(s *status) { s.Replay, s.CapturedAt = true, saved.CapturedAt }
	return &Replay{o, noRoute}, nil
}

// Mount adds the routes. A recording has no queues, workers or cache.
func (p *Replay) Mount(mux Mux) {
	rs := p.overview.routes()
	none := func(*http.Request) (any, error) { return []queue{}, nil }
	rs["/replay/control"], rs["/queues"], rs["/workers"] = p.control, none, none
	rs["GET /queues/{name...}"] = func(r *http.Request) (any, error) { return queue{Name: r.PathValue("name")}, nil }
	rs["/cache/stats"] = func(*http.Request) (any, error) {
		return nil, server.Refuse(http.StatusServiceUnavailable, "a replay has no cache")
	}
	rs.mount(mux, func(text string) string { return text })
}

// MarkReplay says in each reply of next that it is a replay's.
func MarkReplay(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Leather-Replay", "true")
		next.ServeHTTP(w, r)
	})
}

// capture is a saved reply of /snapshot.
type capture struct{ snapshot }

func (c capture) jobs(context.Context) ([]Job, error) { return append([]Job{}, c.Jobs...), nil }

func (c capture) history() []history.Record { return append([]history.Record{}, c.History...) }

func (c capture) metrics(context.Context) (metrics, error) {
	m := metricsOf(nil)
	for name, a := range c.Metrics {
		a.Recent = []history.Record{}
		for _, rec := range c.History {
			if rec.Agent == name {
				a.Recent = append(a.Recent, rec)
			}
		}
		m.Agents[name] = a
	}
	return m, nil
}
