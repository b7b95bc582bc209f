package work

import "sync"

// quota keeps to a limit on jobs exactly: no run starts that could take the count past it.
type quota struct {
	limit          int
	mu             sync.Mutex
	done, reserved int
	spent          chan struct{}
}

func (q *quota) reserve() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.limit > 0 && q.done+q.reserved >= q.limit {
		return false
	}
	q.reserved++
	return true
}

// release ends a reservation, as a job done or as nothing.
func (q *quota) release(counts bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.reserved--; counts {
		if q.done++; q.done == q.limit {
			close(q.spent)
		}
	}
}
