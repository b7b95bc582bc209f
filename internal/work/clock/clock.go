// Package clock waits for times of day, and notices when the time of day jumps.
package clock

import (
	"sync"
	"time"
)

const (
	// LongestSleep bounds a wait for a time of day, since timers stand still while a machine is suspended.
	LongestSleep = time.Minute
	// Leap is the step forward past which the clock may be wrong. The machine may as well have been off.
	Leap = 24 * time.Hour
	// FurthestAhead is how far in the future a slot that has fired, or a retry, is left to wait.
	FurthestAhead = time.Hour

	// GraceBeforeDeleting is how long a leap is distrusted before anything is deleted, so that a person can correct it.
	GraceBeforeDeleting = 24 * time.Hour
	// GraceBeforeGivingUp is how long a leap is distrusted before anything expires, so that a time server can correct it.
	GraceBeforeGivingUp = time.Hour
)

// At returns a channel that receives at t or sooner. For the zero time it never does.
func At(t, now time.Time) <-chan time.Time {
	if t.IsZero() {
		return nil
	}
	return time.After(min(t.Sub(now), LongestSleep))
}

// Earliest returns the earlier of two times, where the zero time is never.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// SetBack reports whether the time of day went back between two readings, by more than a time server's small steps.
func SetBack(before, now time.Time) bool { return before.Round(0).Sub(now.Round(0)) > LongestSleep }

// LeapDetector compares the time of day, which can jump, with the time that the process has run, which cannot.
type LeapDetector struct {
	mu sync.Mutex
	// last is the latest reading.
	last time.Time
	// beforeLeap is the reading before the latest leap, and leapt is when that was noticed.
	beforeLeap, leapt time.Time
}

// Observe takes a reading of the time of day.
func (d *LeapDetector) Observe(now time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now = now.Round(0)
	if !d.last.IsZero() && now.Sub(d.last) > Leap {
		d.beforeLeap, d.leapt = d.last, time.Now()
	}
	d.last = now
}

// Trusted returns the time to go by for what cannot be undone.
// That is now, unless the clock has leapt within the grace period. Then it counts on from before the leap.
func (d *LeapDetector) Trusted(now time.Time, grace time.Duration) time.Time {
	d.Observe(now)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.leapt.IsZero() || time.Since(d.leapt) >= grace {
		return now.Round(0)
	}
	return Earliest(now.Round(0), d.beforeLeap.Add(time.Since(d.leapt)))
}
