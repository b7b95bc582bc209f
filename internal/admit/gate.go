package admit

import "slices"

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
	// Interactive calls, for which a person is waiting, go before any priority.
	Interactive bool
}

// gate hands out a Model's slots. The pool's lock guards it.
type gate struct {
	limit     int // 0 is unlimited
	inFlight  int
	waiters   []*waiter // oldest first
	overtakes int       // grants that have passed waiters[0]
	grants    uint64
	lastTurn  map[string]uint64 // by queue, the value of grants when it was last served
}

type waiter struct {
	who     Caller
	granted bool
	done    chan struct{} // closed when granted or evicted
}

// join queues a caller, and grants its slot at once if one is free.
func (g *gate) join(who Caller) *waiter {
	w := &waiter{who: who, done: make(chan struct{})}
	g.waiters = append(g.waiters, w)
	g.fill()
	return w
}

// leave gives up w's slot, or its place in line.
func (g *gate) leave(w *waiter) {
	if w.granted {
		g.inFlight--
		g.fill()
	} else if i := slices.Index(g.waiters, w); i >= 0 {
		g.waiters = slices.Delete(g.waiters, i, i+1)
	}
}

// evict sends every waiter away without a slot.
func (g *gate) evict() {
	for _, w := range g.waiters {
		close(w.done)
	}
	g.waiters, g.overtakes = nil, 0
}

// fill grants the free slots.
func (g *gate) fill() {
	for len(g.waiters) > 0 && (g.limit <= 0 || g.inFlight < g.limit) {
		i := g.next()
		w := g.waiters[i]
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
		g.inFlight++
		w.granted = true
		close(w.done)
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
