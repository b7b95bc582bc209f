package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// journal hands out the steps of earlier attempts, and after them collects new ones.
type journal struct {
	sink Journal
	past []Step
	next int
	// discarded holds the indexes of the past steps that a rewind took back. discardedTokens is the cost of those passed so far.
	discarded       map[int]bool
	discardedTokens int64
	// replaying makes it a fault to go past the last step, and strict to send other words than were journalled.
	replaying, strict bool
	diverged          error

	pending []Step
	// mustFlush says that pending holds something that was paid for and must not be lost.
	mustFlush bool
	// writeErr is the error of the write that failed. The run does not act after it.
	writeErr error
}

func newJournal(h History) journal {
	j := journal{sink: h.Journal, past: h.Past, discarded: map[int]bool{}}
	kept := 0
	for i, s := range h.Past {
		if s.Kind == StepResult {
			kept = i + 1
		}
		if s.Rewind {
			for ; kept < i; kept++ {
				j.discarded[kept] = true
			}
		}
	}
	return j
}

// isAnnotation reports whether s was written because an attempt or a hook failed, or as a warning.
// A later attempt passes over it.
func isAnnotation(s Step) bool {
	return s.Kind == StepFailure || s.Kind == StepHookFailure || s.Kind == StepWarning || s.Kind == StepHook && s.Name == postError
}

func (j *journal) peek() *Step {
	for j.next < len(j.past) && (isAnnotation(j.past[j.next]) || j.discarded[j.next]) {
		j.discardedTokens += j.past[j.next].Usage().Total()
		j.next++
	}
	if j.next == len(j.past) {
		return nil
	}
	return &j.past[j.next]
}

// live reports whether what happens next happens for the first time.
func (j *journal) live() bool { return !j.replaying && j.peek() == nil }

// take returns the next step if it is of one of these kinds.
func (j *journal) take(kinds ...string) *Step {
	s := j.peek()
	if s == nil || !slices.Contains(kinds, s.Kind) {
		return nil
	}
	j.next++
	return s
}

// expect returns the next step, which must be of one of these kinds, or nil if the run is live.
func (j *journal) expect(kinds ...string) (*Step, error) {
	if j.diverged != nil || j.live() {
		return nil, j.diverged
	}
	if s := j.take(kinds...); s != nil {
		return s, nil
	}
	if s := j.peek(); s != nil {
		return nil, j.diverge(j.next+1, "the journal has a %s step, where the run needs a %s step", s.Kind, kinds[0])
	}
	if failure := j.lastFailure(); failure != nil {
		return nil, errors.New(failure.Error)
	}
	return nil, j.diverge(j.next+1, "the journal ends, where the run needs a %s step", kinds[0])
}

// lastFailure returns the failure with which the past ends, or nil.
func (j *journal) lastFailure() *Step {
	for i := len(j.past) - 1; i >= 0 && isAnnotation(j.past[i]); i-- {
		if j.past[i].Kind == StepFailure {
			return &j.past[i]
		}
	}
	return nil
}

// addDerived records a step that the run derives by itself. A divergence is kept for the next recall.
func (j *journal) addDerived(s Step) {
	was, err := j.expect(s.Kind)
	switch {
	case err != nil:
	case was == nil:
		j.add(s)
	case j.strict && was.Text+was.Error != s.Text+s.Error:
		_ = j.diverge(j.next, "the %s differs %s", s.Kind, difference(was.Text+was.Error, s.Text+s.Error))
	}
}

func (j *journal) diverge(step int, format string, args ...any) error {
	j.diverged = &Divergence{Step: step, Reason: fmt.Sprintf(format, args...)}
	return j.diverged
}

// checkConsumed returns a divergence unless the run has gone through the whole journal.
func (j *journal) checkConsumed() error {
	if s := j.peek(); s != nil && j.diverged == nil {
		return j.diverge(j.next+1, "the run ends, where the journal has a %s step", s.Kind)
	}
	return j.diverged
}

// difference describes the first line at which two unequal texts part.
func difference(was, now string) string {
	const shown = 300
	old := strings.Split(was, "\n")
	current := strings.Split(now, "\n")
	i := 0
	for i < len(old) && i < len(current) && old[i] == current[i] {
		i++
	}
	line := func(lines []string) string {
		if i == len(lines) {
			return "the end"
		}
		return fmt.Sprintf("%q", clip(lines[i], shown))
	}
	return fmt.Sprintf("at line %d: was %s, now %s", i+1, line(old), line(current))
}

// add queues a step that can be derived again, and so may wait for the next flush.
func (j *journal) add(s Step) {
	if j.sink != nil {
		s.At = time.Now().UTC()
		j.pending = append(j.pending, s)
	}
}

// addDurable queues a step that must be durable before the run next acts.
func (j *journal) addDurable(s Step) {
	j.add(s)
	j.mustFlush = true
}

// drain hands over the queued steps if any of them must be durable.
func (j *journal) drain() (steps []Step) {
	if j.mustFlush {
		steps = j.pending
		j.pending = nil
		j.mustFlush = false
	}
	return steps
}

// flush makes the queued steps durable if any of them must be. It outlasts ctx,
// as they tell of things that have happened.
func (j *journal) flush(ctx context.Context) error {
	steps := j.drain()
	if len(steps) == 0 {
		return j.writeErr
	}
	if err := j.sink.Append(context.WithoutCancel(ctx), steps...); err != nil {
		// Anything written after the gap would make the journal unreadable.
		j.sink = nil
		j.writeErr = fmt.Errorf("write the journal: %w", err)
	}
	return j.writeErr
}
