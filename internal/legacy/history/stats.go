package history

import (
	"cmp"
	"slices"
)

const (
	keptPerJob = 200
	maxListed  = 500
)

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

// Aggregator adds records up by job. The zero value is empty.
type Aggregator struct{ jobs map[string]Figures }

// Add counts a record as the newest of its job.
func (l *Aggregator) Add(rec Record) {
	if l.jobs == nil {
		l.jobs = map[string]Figures{}
	}
	f := l.jobs[rec.Agent]
	f.Runs++
	if rec.Status == Error {
		f.Errors++
	}
	f.PromptTokens += rec.Tokens.Prompt
	f.CompletionTokens += rec.Tokens.Response
	f.AverageMS += (float64(rec.Time.DurationMS) - f.AverageMS) / float64(f.Runs)
	f.Recent = append(f.Recent[max(len(f.Recent)+1-keptPerJob, 0):], rec)
	l.jobs[rec.Agent] = f
}

// Figures returns a copy of each job's.
func (l *Aggregator) Figures() map[string]Figures {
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
		f.P50 = rank(50)
		f.P95 = rank(95)
		f.P99 = rank(99)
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
