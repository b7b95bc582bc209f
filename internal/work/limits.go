package work

import (
	"context"
	"sync"
)

// limits are the bounds that all consumers of a process share.
type limits struct {
	// runs has a slot for each run in flight, and scheduled one for each that is a Lifecycle's.
	runs, scheduled semaphore
	jobs            *quota
}

func newLimits(maxRuns, maxScheduled, maxJobs int) *limits {
	return &limits{
		runs:      newSemaphore(maxRuns),
		scheduled: newSemaphore(max(maxScheduled, 1)),
		jobs:      &quota{limit: maxJobs, spent: make(chan struct{})},
	}
}

// apply reports whether any of them can hold a job back.
func (l *limits) apply(job *Job) bool { return job.mode != hides || l.runs != nil || l.jobs.limit > 0 }

// acquire waits until the job may start a run, and returns how many it may start, up to most. It returns 0 if ctx ends first.
func (l *limits) acquire(ctx context.Context, job *Job, most int) int {
	if job.mode == hides {
		return l.runs.acquire(ctx, most)
	}
	if l.scheduled.acquire(ctx, 1) == 0 {
		return 0
	}
	if l.runs.acquire(ctx, 1) == 0 {
		l.scheduled.release(1)
		return 0
	}
	return 1
}

func (l *limits) release(job *Job, n int) {
	l.runs.release(n)
	if job.mode != hides {
		l.scheduled.release(n)
	}
}

// semaphore serves those who wait in turn, so a busy queue starves no other. Nil is no bound.
type semaphore chan struct{}

func newSemaphore(limit int) semaphore {
	if limit == 0 {
		return nil
	}
	return make(semaphore, limit)
}

// acquire waits for one slot, and takes up to most if they are free. It returns 0 if ctx ends first.
func (s semaphore) acquire(ctx context.Context, most int) (taken int) {
	if s == nil {
		return most
	}
	select {
	case s <- struct{}{}:
	case <-ctx.Done():
		return 0
	}
	for taken = 1; taken < most; taken++ {
		select {
		case s <- struct{}{}:
		default:
			return taken
		}
	}
	return taken
}

func (s semaphore) release(n int) {
	for ; s != nil && n > 0; n-- {
		<-s
	}
}

// quota keeps to a limit on jobs exactly: no run starts that could take the count past it. A limit of 0 is none.
type quota struct {
	limit          int
	spent          chan struct{}
	mu             sync.Mutex
	done, reserved int
	// owed counts the jobs that were done while all that is left was reserved.
	owed int
}

// reserve returns how many more jobs may start, up to most.
func (q *quota) reserve(most int) int {
	if q.limit == 0 {
		return most
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	n := min(most, q.limit-q.done-q.reserved)
	q.reserved += n
	return n
}

// cancel ends reservations that have come to nothing.
func (q *quota) cancel(n int) {
	if q.limit == 0 {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.reserved -= n
	q.countOwed()
}

// complete ends a reservation as a job done.
func (q *quota) complete() {
	if q.limit == 0 {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.reserved--
	q.count()
}

// countOne counts a job that took no run, such as a firing on an empty queueInput.
func (q *quota) countOne() {
	if q.limit == 0 {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.owed++
	q.countOwed()
}

func (q *quota) countOwed() {
	for q.owed > 0 && q.done+q.reserved < q.limit {
		q.owed--
		q.count()
	}
}

func (q *quota) count() {
	q.done++
	if q.done == q.limit {
		close(q.spent)
	}
}
