package routes

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"leather/internal/legacy/history"
	"leather/internal/serve/server"
)

const maxSpeed = 1e9

// timeline reveals run records as a clock, which starts at the first, passes them.
type timeline struct {
	mu sync.Mutex
	// hidden holds the records that the clock has not reached, oldest first.
	hidden   []history.Record
	revealed history.Aggregator
	// clock, in Unix seconds, was last moved at moved.
	clock, speed float64
	moved        time.Time
	paused       bool
}

func newTimeline(records []history.Record, speed float64) *timeline {
	return &timeline{hidden: records, clock: float64(records[0].Time.Start), speed: speed, moved: time.Now()}
}

// advance brings the timeline up to now. The caller holds mu.
func (t *timeline) advance() {
	now := time.Now()
	if !t.paused {
		t.clock += now.Sub(t.moved).Seconds() * t.speed
	}
	t.moved = now
	for len(t.hidden) > 0 && float64(t.hidden[0].Time.Start) <= t.clock {
		t.revealed.Add(t.hidden[0])
		t.hidden = t.hidden[1:]
	}
}

func (t *timeline) figures() map[string]history.Figures {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.advance()
	return t.revealed.Figures()
}

func (t *timeline) history() []history.Record { return history.Newest(t.figures()) }

func (t *timeline) metrics(context.Context) (metrics, error) { return metricsOf(t.figures()), nil }

func (t *timeline) jobs(context.Context) ([]Job, error) {
	figures := t.figures()
	return convert(slices.Sorted(maps.Keys(figures)), func(name string) Job {
		last := figures[name].Recent[0]
		return Job{Name: name, Status: last.Status, LastRun: last.Time.Start, LastError: last.Error, Runs: figures[name].Runs}
	}), nil
}

func (t *timeline) describe(s *status) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.advance()
	s.ReplayLive, s.ClockAt, s.Speed, s.Paused = true, int64(t.clock), t.speed, t.paused
}

func (t *timeline) control(r *http.Request) (any, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.advance()
	switch action := r.URL.Query().Get("action"); action {
	case "pause", "resume":
		t.paused = action == "pause"
	case "speed":
		speed, err := strconv.ParseFloat(r.URL.Query().Get("speed"), 64)
		if valid := err == nil && speed > 0 && speed <= maxSpeed; !valid {
			return nil, server.Refuse(http.StatusBadRequest, "speed must be a number above 0 and at most %g", maxSpeed)
		}
		t.speed = speed
	default:
		return nil, server.Refuse(http.StatusBadRequest, "action must be pause, resume or speed")
	}
	return struct {
		Speed   float64 `json:"speed"`
		Paused  bool    `json:"paused"`
		ClockAt int64   `json:"clock_at"`
	}{t.speed, t.paused, int64(t.clock)}, nil
}
