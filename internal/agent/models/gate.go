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

// gate hands out a Model's slots. The pool's lock guards it.
type gate struct {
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
	who     Caller
	modelID string
	tokens  int           // the estimate of its prompt and reply
	work    time.Duration // how long a slow machine takes over it
	alone   bool          // it must have the server to itself

	granted bool
	done    chan struct{} // closed when granted or evicted
	// accompanied says that another call was in flight at some time, and peak is the most tokens that were.
	accompanied bool
	peak        int
}

// join queues a call, and grants its slot at once if one is free.
func (g *gate) join(w *waiter) {
	w.done = make(chan struct{})
	g.waiters = append(g.waiters, w)
	g.fill()
}

// leave gives up w's slot, or its place in line.
func (g *gate) leave(w *waiter) {
	same := func(other *waiter) bool { return other == w }
	g.running = slices.DeleteFunc(g.running, same)
	g.waiters = slices.DeleteFunc(g.waiters, same)
	g.fill()
}

// evict sends the waiters that match away without a slot.
func (g *gate) evict(match func(*waiter) bool) {
	for _, w := range g.waiters {
		if match(w) {
			close(w.done)
		}
	}
	g.waiters, g.overtakes = slices.DeleteFunc(g.waiters, match), 0
	g.fill()
}

// relax follows a success. Once the backlog is gone, the next calls may fill the whole context again.
func (g *gate) relax() {
	if len(g.running) == 1 && len(g.waiters) == 0 {
		g.context.budget = g.context.window
	}
}

// hasRoom reports whether w may start now.
func (g *gate) hasRoom(w *waiter) bool {
	switch {
	case len(g.running) == 0:
		return true
	case w.alone, g.running[0].alone, g.limit > 0 && len(g.running) >= g.limit:
		return false
	}
	return g.context.fits(g.tokensInFlight() + w.tokens)
}

// places returns how many calls like w may be in flight on all servers together; 0 is unlimited.
func (g *gate) places(w *waiter) int {
	if g.context.budget == 0 {
		return g.limit
	}
	if w.alone {
		return 1
	}
	fitting := max(g.context.budget/max(w.tokens, 1), 1)
	return min(fitting, cmp.Or(g.limit, fitting))
}

func (g *gate) tokensInFlight() (tokens int) {
	for _, w := range g.running {
		tokens += w.tokens
	}
	return tokens
}

// start gives w its slot.
func (g *gate) start(w *waiter) {
	g.running = append(g.running, w)
	tokens := g.tokensInFlight()
	for _, r := range g.running {
		r.peak = max(r.peak, tokens)
		r.accompanied = r.accompanied || len(g.running) > 1
	}
	w.granted = true
	close(w.done)
}

// fill grants the free slots. A small call does not pass a large one whose turn it is, which could then wait for ever.
func (g *gate) fill() {
	for len(g.waiters) > 0 {
		i := g.next()
		w := g.waiters[i]
		if !g.hasRoom(w) {
			return
		}
		g.waiters = slices.Delete(g.waiters, i, i+1)
		g.overtakes++
		if i == 0 {
			g.overtakes = 0
		}
		if g.lastTurn == nil || len(g.lastTurn) > maxTurns {
			g.lastTurn = map[string]uint64{}
		}
		g.grants++
		g.lastTurn[w.who.Queue] = g.grants
		g.start(w)
	}
}

// next returns the index of the waiter whose turn it is.
func (g *gate) next() int {
	best := 0
	if g.overtakes < maxOvertakes {
		for i, w := range g.waiters {
			if g.before(w.who, g.waiters[best].who) {
				best = i
			}
		}
	}
	return best
}

func (g *gate) before(a, b Caller) bool {
	switch {
	case a.Interactive != b.Interactive:
		return a.Interactive
	case a.Priority != b.Priority:
		return a.Priority > b.Priority
	}
	return g.lastTurn[a.Queue] < g.lastTurn[b.Queue]
}
