package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/work/retry"
)

// maxPending is how many entries wait for the next flush at most, so that a long list of quick elements makes short commits.
const maxPending = 500

// journal knows how far each call has got, and collects the new entries. It is safe for concurrent use.
type journal struct {
	sink  agent.Journal
	scrub func(string) string
	watch func(agent.Step)
	// writing is held during a flush, so that whoever returns from one knows that all earlier entries are durable.
	writing sync.Mutex

	mu       sync.Mutex
	calls    map[string]progress
	pending  []agent.Step
	warnings []string
}

// progress is what the entries of one call add up to.
type progress struct {
	// end is the entry that has its result or says that it was skipped, or nil.
	end *agent.Step
	// sent counts the times that it may have taken effect.
	sent, failures int
	// waitsInARow counts the outages since waitingSince.
	waitsInARow  int
	waitingSince time.Time
}

func (p progress) waiting() bool { return p.waitsInARow > 0 }

// sendings changes whenever an approval has been used up. An agent goes on from its own journal, so only its failure does that.
func (p progress) sendings(action string) int {
	if action == api.ActionAgent {
		return p.failures
	}
	return p.sent + p.failures
}

func newJournal(run Run) *journal {
	j := &journal{sink: run.Journal, scrub: run.Scrub, watch: run.Watch, calls: map[string]progress{}}
	for _, entry := range run.Past {
		j.count(entry)
	}
	return j
}

func (j *journal) count(entry agent.Step) {
	p := j.calls[entry.Name]
	switch entry.Kind {
	case agent.StepBegin:
		p.sent++
	case agent.StepWait:
		if !p.waiting() {
			p.waitingSince = entry.At
		}
		p.sent--
		p.waitsInARow++
	case agent.StepFailed:
		p.failures++
		p.waitsInARow = 0
	case agent.StepDone, agent.StepSkipped:
		p.end = &entry
	}
	j.calls[entry.Name] = p
	for _, warning := range entry.Warnings {
		j.warnings = append(j.warnings, fmt.Sprintf("step %s: %s", entry.Name, warning))
	}
}

func (j *journal) progressOf(id string) progress {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.calls[id]
}

// outcomeOf returns the result of a call that has ended. That is nil if it was skipped.
func (j *journal) outcomeOf(id string) (result *Data, ended bool) {
	end := j.progressOf(id).end
	if end == nil || end.Kind == agent.StepSkipped {
		return nil, end != nil
	}
	return new(ResultOf(*end)), true
}

// ResultOf returns the result that an entry of the kind [agent.StepDone] holds.
func ResultOf(entry agent.Step) Data {
	result := Data{Content: entry.Data, MediaType: entry.MediaType, Run: entry.Run}
	if entry.Data == nil {
		result.Content = []byte(entry.Text)
	}
	return result
}

// add queues an entry. It is durable after the next flush.
func (j *journal) add(entry agent.Step) {
	entry.At = time.Now().UTC()
	entry.Text, entry.Error = j.scrub(entry.Text), j.scrub(entry.Error)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.count(entry)
	if j.sink != nil {
		j.pending = append(j.pending, entry)
	}
	if j.watch != nil {
		j.watch(entry)
	}
}

// addResult returns the result as the journal has it, which is how a resumed run would see it.
func (j *journal) addResult(call *Call, result Data, took time.Duration) *Data {
	entry := call.entry(agent.StepDone)
	entry.MediaType, entry.Run, entry.Warnings, entry.Duration = result.MediaType, result.Run, result.Warnings, api.Duration(took)
	if IsText(result.Content) {
		entry.Text = string(result.Content)
	} else {
		entry.Data = []byte(j.scrub(string(result.Content)))
	}
	j.add(entry)
	stored, _ := j.outcomeOf(call.ID)
	return stored
}

// addTolerated ends a call that has failed, and whose step goes on.
func (j *journal) addTolerated(call *Call, err error) *Data {
	why := strings.ToValidUTF8(j.scrub(err.Error()), "\uFFFD")
	result, _ := DataOf(map[string]any{"error": why}) // A string always encodes.
	entry := call.entry(agent.StepDone)
	entry.Text, entry.MediaType, entry.Error = string(result.Content), result.MediaType, why
	j.add(entry)
	return &result
}

// addWait takes back the start of a call that has had no effect.
func (j *journal) addWait(call *Call, why error) {
	entry := call.entry(agent.StepWait)
	entry.Error = why.Error()
	j.add(entry)
}

// flush makes the entries so far durable. It outlasts ctx, as they tell of things that have happened.
// Its error is also that of a ctx which has ended, since the caller is about to act.
func (j *journal) flush(ctx context.Context) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	j.mu.Lock()
	entries := j.pending
	j.mu.Unlock()
	if len(entries) == 0 {
		return context.Cause(ctx)
	}
	if err := j.sink.Append(context.WithoutCancel(ctx), entries...); err != nil {
		return retry.Postponed(fmt.Errorf("write the journal: %w", err))
	}
	j.mu.Lock()
	j.pending = slices.Clone(j.pending[len(entries):])
	j.mu.Unlock()
	return context.Cause(ctx)
}

func (j *journal) flushIfLong(ctx context.Context) error {
	j.mu.Lock()
	long := len(j.pending) >= maxPending
	j.mu.Unlock()
	if !long {
		return nil
	}
	return j.flush(ctx)
}
