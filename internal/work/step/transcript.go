package step

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/work/pipeline"
	"leather/store"
)

// Entry is one entry of a run's journal, or of the journal of one of its agent steps.
type Entry struct {
	agent.Step
	// In is that agent step, such as notes[2]. It is empty for the run's own entries.
	In string `json:"in,omitempty"`
}

// Transcript reads a journal as it grows, with those of the run's agent steps in their places.
type Transcript struct {
	run  string
	emit func(Entry) error
	// read counts the entries that have been emitted of each run.
	read map[string]int
	// open holds the agent steps that have begun and have no result.
	open map[string]bool
}

// NewTranscript returns that of a run, of which nothing has been emitted yet.
func NewTranscript(run string, emit func(Entry) error) *Transcript {
	return &Transcript{run: run, emit: emit, read: map[string]int{}, open: map[string]bool{}}
}

// Advance emits what has been journalled since the last call.
func (t *Transcript) Advance(r store.Reader) error {
	entries, err := t.unread(r, t.run)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := t.advanceTo(r, entry); err != nil {
			return err
		}
	}
	for _, id := range slices.Sorted(maps.Keys(t.open)) {
		if err := t.advanceAgent(r, id, time.Time{}); err != nil {
			return err
		}
	}
	return nil
}

// advanceTo emits an entry of the run's own, after what its agent had done by then.
func (t *Transcript) advanceTo(r store.Reader, entry agent.Step) error {
	until := entry.At
	if entry.Kind == agent.StepDone {
		until = time.Time{}
	}
	if t.open[entry.Name] {
		if err := t.advanceAgent(r, entry.Name, until); err != nil {
			return err
		}
	}
	switch {
	case entry.Kind == agent.StepBegin && entry.Action == api.ActionAgent:
		t.open[entry.Name] = true
	case entry.Kind == agent.StepDone:
		delete(t.open, entry.Name)
	}
	t.read[t.run]++
	return t.emit(Entry{Step: entry.Shown()})
}

// advanceAgent emits the entries of an agent step up to a time, or with the zero time all.
func (t *Transcript) advanceAgent(r store.Reader, id string, until time.Time) error {
	runs, err := runsOf(r, pipeline.Key(t.run, id))
	if err != nil {
		return err
	}
	for _, run := range runs {
		entries, err := t.unread(r, run.Name)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if !until.IsZero() && entry.At.After(until) {
				return nil
			}
			t.read[run.Name]++
			if err := t.emit(Entry{Step: entry, In: id}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Transcript) unread(r store.Reader, run string) ([]agent.Step, error) {
	stored, err := r.Steps(run, t.read[run])
	if err != nil {
		return nil, err
	}
	entries := make([]agent.Step, len(stored))
	for i, data := range stored {
		if err := json.Unmarshal(data, &entries[i]); err != nil {
			return nil, err
		}
	}
	return entries, nil
}
