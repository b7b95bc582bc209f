// Package retry decides what an error means for the work that met it: wait, try again, or give up.
package retry

import (
	"context"
	"errors"
	"time"

	"leather/internal/agent"
	"leather/internal/base/backoff"
	"leather/llm"
	"leather/store"
)

var runBackoff = backoff.Exponential{Base: time.Second, Max: 5 * time.Minute}

// outagePause keeps an item from spinning until the controllers have heard of the outage.
const outagePause = time.Second

// Action is what happens to a run after an attempt.
type Action int

const (
	// Finish ends it as a success.
	Finish Action = iota
	// Park holds it until a person has decided an approval.
	Park
	// Interrupt leaves it as it is, because it was cancelled or its process is stopping. It spends no attempt.
	Interrupt
	// Wait resumes it when its model or the store is back. It spends no attempt.
	Wait
	// Restart gives its items a new run at once, as this one cannot go on. It spends no attempt.
	Restart
	// Retry spends an attempt, and tries again after a pause.
	Retry
	// GiveUp spends an attempt, and ends it as a failure.
	GiveUp
)

// Attempt is how one attempt at a run has ended.
type Attempt struct {
	Err error
	// Interrupted says that its context has ended.
	Interrupted bool
	// Attended says that a command waits for it, which waits out no outage and tries only once.
	Attended bool
	// Earlier counts the attempts that were spent before it, and Max is the most that may be. A Max of 0 is no limit.
	Earlier, Max int
}

// Decision says what follows an [Attempt].
type Decision struct {
	Action Action
	// Pause comes before the next attempt.
	Pause time.Duration
	// OwnPause says that the pause is this item's, whatever the state of any model.
	OwnPause bool
	// Resume says that a retry goes on from the run's journal, and not from the start.
	Resume bool
	// Suspect says that the run's own request may have brought its model down.
	Suspect bool
}

// SpendsAttempt reports whether the attempt counts.
func (d Decision) SpendsAttempt() bool {
	return d.Action == Finish || d.Action == Retry || d.Action == GiveUp
}

// Decide is the one place that says what a run's error means.
func Decide(a Attempt) Decision {
	switch {
	case a.Err == nil:
		return Decision{Action: Finish}
	case errors.Is(a.Err, agent.ErrParked):
		return Decision{Action: Park}
	case a.Interrupted:
		return Decision{Action: Interrupt, Pause: outagePause}
	case a.Attended:
		return Decision{Action: GiveUp}
	case agent.IsOutage(a.Err), is[postponed](a.Err), errors.Is(a.Err, store.ErrUnavailable):
		return waitOut(a.Err)
	case is[restart](a.Err), is[*agent.Divergence](a.Err):
		// A journal diverges if another release wrote it, which is no fault of the item.
		return Decision{Action: Restart}
	case agent.IsPermanent(a.Err), is[permanent](a.Err), errors.Is(a.Err, store.ErrAltered):
		return Decision{Action: GiveUp}
	case a.Max > 0 && a.Earlier+1 >= a.Max:
		return Decision{Action: GiveUp}
	}
	return Decision{Action: Retry, Pause: runBackoff.Pause(a.Earlier + 1), Resume: agent.Resumable(a.Err)}
}

func waitOut(err error) Decision {
	d := Decision{Action: Wait, Pause: outagePause}
	if later, ok := errors.AsType[postponed](err); ok && later.pause > 0 {
		d.Pause, d.OwnPause = later.pause, true
		return d
	}
	down, ok := errors.AsType[*llm.OutageError](err)
	if !ok {
		return d
	}
	d.Suspect = down.Suspect
	if down.Quota {
		d.Pause = min(max(outagePause, down.RetryAfter), runBackoff.Max)
	}
	return d
}

func is[T error](err error) bool {
	_, found := errors.AsType[T](err)
	return found
}

type (
	permanent struct{ error }
	restart   struct{ error }
	postponed struct {
		error
		pause time.Duration
	}
)

func (e permanent) Unwrap() error { return e.error }
func (e postponed) Unwrap() error { return e.error }

// Permanent marks an error that no further attempt can get past.
func Permanent(err error) error { return permanent{err} }

// PermanentUnlessOutage is [Permanent] for the error of a template or an expression, which may be nil.
// The same scope would fail it again, unless it was the store that could not be read.
func PermanentUnlessOutage(err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, store.ErrUnavailable) || is[postponed](err) {
		return err
	}
	return Permanent(err)
}

// Postponed marks an error that is not the run's fault, such as a timeout while the store held it up.
func Postponed(err error) error { return postponed{error: err} }

// PostponedFor is [Postponed] with the pause that the run must make.
func PostponedFor(pause time.Duration, err error) error { return postponed{err, pause} }

// StartAgain returns the error of a run that cannot go on, although its items can.
func StartAgain(why string) error { return restart{errors.New(why)} }

// AsOutage makes a database that is away look like a model that is, so that the agent loop stops and can be resumed.
func AsOutage(err error) error {
	if errors.Is(err, store.ErrUnavailable) {
		return &llm.OutageError{Reason: llm.Unreachable, Err: err}
	}
	return err
}
