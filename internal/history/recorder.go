package history

import (
	"cmp"
	"log/slog"
	"slices"
	"sync"

	"leather/api"
	"leather/internal/work"
)

const (
	keptPerJob = 200
	maxListed  = 500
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

	mu        sync.Mutex
	ledger    Ledger
	scheduled func()
}

// New returns a recorder that holds nothing yet.
func New(o Options) *Recorder { return &Recorder{opts: o} }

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
		r.ledger.Add(rec)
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
	missed := len(r.ledger.jobs) > 0
	r.mu.Unlock()
	if missed {
		f()
	}
}

// Figures returns those of each Lifecycle that has run in this process.
func (r *Recorder) Figures() map[string]Figures {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ledger.Figures()
}

// Figures sum up one job's runs. The percentiles are those of Recent.
type Figures struct {
	Runs             int64   `json:"run_count"`
	Errors           int64   `json:"error_count"`
	PromptTokens     int64   `json:"total_prompt_tokens"`
	CompletionTokens int64   `json:"total_completion_tokens"`
	AverageMS        float64 `json:"avg_duration_ms"`
	P50              int64   `json:"p50_ms"`
	P95              int64   `json:"p95_ms"`
	P99              int64   `json:"p99_ms"`
	// Recent holds up to 200 records, newest first.
	Recent []Record `json:"recent_runs"`
}

// Ledger adds records up by job. The zero value is empty.
type Ledger struct{ jobs map[string]Figures }

// Add counts a record as the newest of its job.
func (l *Ledger) Add(rec Record) {
	if l.jobs == nil {
		l.jobs = map[string]Figures{}
	}
	f := l.jobs[rec.Agent]
	if f.Runs++; rec.Status == Error {
		f.Errors++
	}
	f.PromptTokens += rec.Tokens.Prompt
	f.CompletionTokens += rec.Tokens.Response
	f.AverageMS += (float64(rec.Time.DurationMS) - f.AverageMS) / float64(f.Runs)
	f.Recent = append(f.Recent[max(len(f.Recent)+1-keptPerJob, 0):], rec)
	l.jobs[rec.Agent] = f
}

// Figures returns a copy of each job's.
func (l *Ledger) Figures() map[string]Figures {
	all := make(map[string]Figures, len(l.jobs))
	for name, f := range l.jobs {
		f.Recent = slices.Clone(f.Recent)
		slices.Reverse(f.Recent)
		durations := make([]int64, len(f.Recent))
		for i, rec := range f.Recent {
			durations[i] = rec.Time.DurationMS
		}
		slices.Sort(durations)
		rank := func(percent int) int64 { return durations[(len(durations)*percent-1)/100] }
		f.P50, f.P95, f.P99 = rank(50), rank(95), rank(99)
		all[name] = f
	}
	return all
}

// Newest returns the newest 500 records of all jobs, newest first.
func Newest(figures map[string]Figures) []Record {
	records := []Record{}
	for _, f := range figures {
		records = append(records, f.Recent...)
	}
	slices.SortStableFunc(records, func(a, b Record) int {
		return cmp.Or(cmp.Compare(b.Time.Start, a.Time.Start), cmp.Compare(a.Agent, b.Agent))
	})
	return records[:min(len(records), maxListed)]
}
