package work

import "testing"

func TestAnEmptyFiringCountsOnceAnIdleClaimHasEnded(t *testing.T) {
	jobs := newLimits(0, 0, 1).jobs
	reserved := jobs.reserve(4)
	jobs.countOne()
	jobs.cancel(reserved)
	select {
	case <-jobs.spent:
	default:
		t.Error("the quota of one job is not spent")
	}
}
