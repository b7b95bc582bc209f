package models

import (
	"cmp"
	"slices"
	"time"
)

const (
	// maxOvertakes is how many calls may pass the one that has waited longest.
	// Ageing counts calls and not seconds, because on a slow model every waiter
	// would soon be old, and priority would mean nothing.
	maxOvertakes = 8
	// Queue names are unbounded, so their turns are forgotten past this many.
	maxTurns = 1024
)

// Caller says whose calls these are, which decides their place in line.
type Caller struct {
	// Priority orders waiting calls, highest first.
	Priority int
	// Queue is the key for fairness: at one priority, queues take turns.
	Queue string
	// Run names the work across its attempts, so that a request that keeps crashing the server is known. It may be empty.
	Run string
	// Interactive calls, for which a person is waiting, go before any priority.
	Interactive bool
}

// admissionQueue hands out a Model's slots. The pool's lock guards it.
type admissionQueue struct {
	limit     int // 0 is unlimited
	context   sharedContext
	running   []*waiter
	waiters   []*waiter // oldest first
	overtakes int       // grants that have passed waiters[0]
	grants    uint64
	lastTurn  map[string]uint64 // by queue, the value of grants when it was last served
}

// waiter is a call that waits for a slot, or has one.
type waiter struct {
	caller    Caller
	modelID   string
	tokens    int           // the estimate of its prompt and reply
	work      time.Duration // how long a slow machine takes over it
	exclusive bool          // it must have the server to itself

	granted bool
	done    chan struct{} // closed when granted or evicted
	// overlapped says that another call was in flight at some time, and peak is the most tokens that were.
	overlapped bool
	peak       int
}

// enqueue queues a call, and grants its slot at once if one is free.
func (q *admissionQueue) enqueue(w *waiter) {
	w.done = make(chan struct{})
	q.waiters = append(q.waiters, w)
	q.grantFree()
}

// remove gives up w's slot, or its place in line.
func (q *admissionQueue) remove(w *waiter) {
	same := func(other *waiter) bool { return other == w }
	q.running = slices.DeleteFunc(q.running, same)
	q.waiters = slices.DeleteFunc(q.waiters, same)
	q.grantFree()
}

// evict sends the waiters that match away without a slot.
func (q *admissionQueue) evict(match func(*waiter) bool) {
	for _, w := range q.waiters {
		if match(w) {
			close(w.done)
		}
	}
	q.waiters = slices.DeleteFunc(q.waiters, match)
	q.overtakes = 0
	q.grantFree()
}

// restoreBudget follows a success. Once the backlog is gone, the next calls may fill the whole context again.
func (q *admissionQueue) restoreBudget() {
	if len(q.running) == 1 && len(q.waiters) == 0 {
		q.context.budget = q.context.window
	}
}

// hasRoom reports whether w may start now.
func (q *admissionQueue) hasRoom(w *waiter) bool {
	switch {
	case len(q.running) == 0:
		return true
	case w.exclusive, q.running[0].exclusive, q.limit > 0 && len(q.running) >= q.limit:
		return false
	}
	return q.context.fits(q.tokensInFlight() + w.tokens)
}

// clusterLimit returns how many calls like w may be in flight on all servers together; 0 is unlimited.
func (q *admissionQueue) clusterLimit(w *waiter) int {
	if q.context.budget == 0 {
		return q.limit
	}
	if w.exclusive {
		return 1
	}
	fitting := max(q.context.budget/max(w.tokens, 1), 1)
	return min(fitting, cmp.Or(q.limit, fitting))
}

func (q *admissionQueue) tokensInFlight() (tokens int) {
	for _, w := range q.running {
		tokens += w.tokens
	}
	return tokens
}

// start gives w its slot.
func (q *admissionQueue) start(w *waiter) {
	q.running = append(q.running, w)
	tokens := q.tokensInFlight()
	for _, r := range q.running {
		r.peak = max(r.peak, tokens)
		r.overlapped = r.overlapped || len(q.running) > 1
	}
	w.granted = true
	close(w.done)
}

// grantFree grants the free slots. A small call does not pass a large one whose turn it is, which could then wait for ever.
func (q *admissionQueue) grantFree() {
	for len(q.waiters) > 0 {
		i := q.next()
		w := q.waiters[i]
		if !q.hasRoom(w) {
			return
		}
		q.waiters = slices.Delete(q.waiters, i, i+1)
		q.overtakes++
		if i == 0 {
			q.overtakes = 0
		}
		if q.lastTurn == nil || len(q.lastTurn) > maxTurns {
			q.lastTurn = map[string]uint64{}
		}
		q.grants++
		q.lastTurn[w.caller.Queue] = q.grants
		q.start(w)
	}
}

// next returns the index of the waiter whose turn it is.
func (q *admissionQueue) next() int {
	best := 0
	if q.overtakes < maxOvertakes {
		for i, w := range q.waiters {
			if q.before(w.caller, q.waiters[best].caller) {
				best = i
			}
		}
	}
	return best
}

func (q *admissionQueue) before(a, b Caller) bool {
	switch {
	case a.Interactive != b.Interactive:
		return a.Interactive
	case a.Priority != b.Priority:
		return a.Priority > b.Priority
	}
	return q.lastTurn[a.Queue] < q.lastTurn[b.Queue]
}
