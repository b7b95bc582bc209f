package failure_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"leather/internal/agent"
	"leather/internal/work/failure"
	"leather/llm"
	"leather/store"
)

func TestDecide(t *testing.T) {
	plain := errors.New("the tool is broken")
	down := &llm.OutageError{Reason: llm.Unreachable, Err: plain}
	limited := &llm.OutageError{Err: plain, Quota: true, RetryAfter: time.Hour}
	for name, tc := range map[string]struct {
		attempt failure.Attempt
		action  failure.Action
		pause   time.Duration
	}{
		"a success, though interrupted": {failure.Attempt{Interrupted: true}, failure.Finish, 0},
		"a call that needs approval":    {failure.Attempt{Err: fmt.Errorf("x: %w", agent.ErrParked)}, failure.Park, 0},
		"a shutdown":                    {failure.Attempt{Err: plain, Interrupted: true, Max: 1}, failure.Interrupt, time.Second},
		"an outage on the last attempt": {failure.Attempt{Err: down, Earlier: 2, Max: 3}, failure.Wait, time.Second},
		"an outage under a command":     {failure.Attempt{Err: down, Attended: true}, failure.GiveUp, 0},
		"a long Retry-After":            {failure.Attempt{Err: limited}, failure.Wait, 5 * time.Minute},
		"a database that is away":       {failure.Attempt{Err: store.ErrUnavailable, Max: 1}, failure.Wait, time.Second},
		"a run that the store held up":  {failure.Attempt{Err: failure.Postponed(plain), Max: 1}, failure.Wait, time.Second},
		"a deleted model":               {failure.Attempt{Err: failure.StartAgain("gone"), Max: 1}, failure.Restart, 0},
		"a missing hide":                {failure.Attempt{Err: failure.Permanent(plain)}, failure.GiveUp, 0},
		"an altered hide":               {failure.Attempt{Err: store.ErrAltered}, failure.GiveUp, 0},
		"the second of three attempts":  {failure.Attempt{Err: plain, Earlier: 1, Max: 3}, failure.Retry, 2 * time.Second},
		"the third of three":            {failure.Attempt{Err: plain, Earlier: 2, Max: 3}, failure.GiveUp, 0},
		"the hundredth, with no limit":  {failure.Attempt{Err: plain, Earlier: 99}, failure.Retry, 5 * time.Minute},
	} {
		got := failure.Decide(tc.attempt)
		if got.Action != tc.action || got.Pause != tc.pause {
			t.Errorf("%s: got %+v, want action %d after %s", name, got, tc.action, tc.pause)
		}
	}
}
