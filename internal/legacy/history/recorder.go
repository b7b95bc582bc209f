package history

import (
	"log/slog"
	"sync"

	"leather/api"
	"leather/internal/spec/config"
	"leather/internal/work"
)

// Options say what a [Recorder] keeps.
type Options struct {
	// Dir gets a file for each job; empty is none. A file is rotated at MaxBytes, unless that is 0.
	Dir      string
	MaxBytes int64
	// ToolCap is how many bytes of a tool call's arguments and result are kept; 0 leaves tool calls out.
	ToolCap int
	Scrub   func(string) string
	Log     *slog.Logger
}

// Recorder turns reports into records. It is safe for concurrent use.
type Recorder struct {
	opts    Options
	writing sync.Mutex

	mu         sync.Mutex
	aggregator Aggregator
	scheduled  func()
}

// New returns a recorder that holds nothing yet.
func New(o Options) *Recorder { return &Recorder{opts: o} }

// FromSettings returns the recorder that the history settings ask for.
func FromSettings(s *config.Settings, scrub func(string) string, log *slog.Logger) *Recorder {
	opts := Options{MaxBytes: s.RunMaxBytes, Scrub: scrub, Log: log}
	if s.PersistRuns {
		opts.Dir = s.RunHistoryDir
	}
	if s.PersistRunsDetail == "tools" {
		opts.ToolCap = s.PersistRunsToolCap
	}
	return New(opts)
}

// Report records an attempt. Only a Lifecycle's stays in memory, and of a
// command's own runs only successes are written.
func (r *Recorder) Report(report work.Report) {
	owner := report.Run.Owner.Kind
	persist := r.opts.Dir != "" && (owner != "" || report.Err == nil)
	if !persist && owner != api.KindLifecycle {
		return
	}
	rec := r.opts.record(report)
	if persist {
		if err := r.persist(rec); err != nil {
			r.opts.Log.Warn("cannot write the run history", "agent", rec.Agent, "error", err)
		}
	}
	if owner == api.KindLifecycle {
		r.mu.Lock()
		r.aggregator.Add(rec)
		scheduled := r.scheduled
		r.mu.Unlock()
		if scheduled != nil {
			scheduled()
		}
	}
}

// OnScheduled has f called after each run of a Lifecycle, and now if one has already ended.
func (r *Recorder) OnScheduled(f func()) {
	r.mu.Lock()
	r.scheduled = f
	missed := len(r.aggregator.jobs) > 0
	r.mu.Unlock()
	if missed {
		f()
	}
}

// Figures returns those of each Lifecycle that has run in this process.
func (r *Recorder) Figures() map[string]Figures {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.aggregator.Figures()
}
