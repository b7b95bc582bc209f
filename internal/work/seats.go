package work

import "context"

// seats bound the runs in flight. Those who wait are served in turn, so a busy queue starves no other. Nil is no bound.
type seats chan struct{}

func newSeats(limit int) seats {
	if limit == 0 {
		return nil
	}
	return make(seats, limit)
}

// take waits for one seat, and takes up to most if they are free. It returns 0 if ctx ends first.
func (s seats) take(ctx context.Context, most int) (taken int) {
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

func (s seats) free(n int) {
	for ; s != nil && n > 0; n-- {
		<-s
	}
}

// seat waits until the job may start a run, and returns how many of room it may start.
func (e *Engine) seat(ctx context.Context, job *Job, room int) int {
	if job.mode == hides {
		return e.seats.take(ctx, room)
	}
	lifecycles := e.scheduled.take(ctx, 1)
	if lifecycles == 1 && e.seats.take(ctx, 1) == 1 {
		return 1
	}
	e.scheduled.free(lifecycles)
	return 0
}

func (e *Engine) unseat(job *Job, n int) {
	if e.seats.free(n); job.mode != hides {
		e.scheduled.free(n)
	}
}
