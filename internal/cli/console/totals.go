package console

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"leather/api"
	"leather/internal/work"
)

// Tokens spells out a usage.
func Tokens(u api.Usage) string {
	return fmt.Sprintf("prompt=%d response=%d total=%d", u.PromptTokens, u.CompletionTokens, u.Total())
}

// Totals adds up runs and tokens by job. The zero value is ready for concurrent use.
type Totals struct {
	mu   sync.Mutex
	jobs map[string]total
	// counted is the usage so far of each run that will be tried again, as a report covers all of a run's attempts.
	counted map[string]api.Usage
}

type total struct {
	runs, failed int
	api.Usage
}

func (t *total) add(other total) {
	t.runs += other.runs
	t.failed += other.failed
	t.PromptTokens += other.PromptTokens
	t.CompletionTokens += other.CompletionTokens
}

func (t *total) String() string {
	return fmt.Sprintf("runs=%d failed=%d tokens: %s", t.runs, t.failed, Tokens(t.Usage))
}

// Report counts an attempt.
func (t *Totals) Report(r work.Report) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.jobs == nil {
		t.jobs, t.counted = map[string]total{}, map[string]api.Usage{}
	}
	before, usage := t.counted[r.Run.Name], r.Result.Usage
	attempt := total{runs: 1, Usage: api.Usage{
		PromptTokens: usage.PromptTokens - before.PromptTokens, CompletionTokens: usage.CompletionTokens - before.CompletionTokens}}
	delete(t.counted, r.Run.Name)
	if r.Run.Phase == api.Waiting {
		t.counted[r.Run.Name], attempt.runs = usage, 0
	} else if r.Err != nil {
		attempt.failed = 1
	}
	sum := t.jobs[r.Definition.Name]
	sum.add(attempt)
	t.jobs[r.Definition.Name] = sum
}

// String returns a line for each job, and one for all of them.
func (t *Totals) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var b strings.Builder
	var all total
	for _, name := range slices.Sorted(maps.Keys(t.jobs)) {
		job := t.jobs[name]
		all.add(job)
		fmt.Fprintf(&b, "%s: %s\n", OneLine(name), &job)
	}
	fmt.Fprintf(&b, "total: %s\n", &all)
	return b.String()
}
