package models

import (
	"errors"
	"fmt"

	"leather/llm"
)

const (
	// Any outage finds some call in flight, so it takes a second to cast doubt on a run. From then on its
	// calls have the server to themselves, so that the runs that were beside it are not blamed with it.
	suspectTrips = 2
	// maxTrips is how often in a row a server may go down on a run's call before that is the run's own failure.
	maxTrips = 3
	// A run may end without another call, so the counts are forgotten past this many.
	maxTripped = 1024
)

// mayHaveCrashed reports whether a call's failure and its probe's are those of a server that the call may have crashed or hung.
func mayHaveCrashed(failure, probed *llm.OutageError) bool {
	if failure != nil && failure.Reason != llm.Unreachable || probed.Quota {
		return false
	}
	// A server that has restarted may be loading its model.
	return probed.Reason == llm.Unreachable || probed.Reason == llm.Failing || probed.Reason == llm.Overloaded
}

// countTrip takes the error that ends a call. If the server went down on that call, it counts this against the run.
func (c *call) countTrip(err error) error {
	outage, ok := errors.AsType[*llm.OutageError](err)
	run := c.client.caller.Run
	if !ok || c.tripped == nil || run == "" {
		return err
	}
	p := c.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.trips) > maxTripped {
		clear(p.trips)
	}
	p.trips[run]++
	trips := p.trips[run]
	if trips >= maxTrips {
		const format = "%s; the server went down %d times in a row on this request, so check its size and content"
		last, _ := errors.AsType[advisedError](c.tripped.Err)
		return fmt.Errorf(format, last.cause, trips)
	}
	marked := *outage
	marked.Suspect = trips >= suspectTrips
	return &marked
}
