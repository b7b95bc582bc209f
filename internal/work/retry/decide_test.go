package retry_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"leather/internal/agent"
	"leather/internal/work/retry"
	"leather/llm"
	"leather/store"
)

func TestDecide(t *testing.T) {
	plain := errors.New("the tool is broken")
	down := &llm.OutageError{Reason: llm.Unreachable, Err: plain}
	limited := &llm.OutageError{Err: plain, Quota: true, RetryAfter: time.Hour}
	for name, tc := range map[string]struct {
		attempt retry.Attempt
		action  retry.Action
		pause   time.Duration
	}{
		"a success, though interrupted": {retry.Attempt{Interrupted: true}, retry.Finish, 0},
		"a call that needs approval":    {retry.Attempt{Err: fmt.Errorf("x: %w", agent.ErrParked)}, retry.Park, 0},
		"a shutdown":                    {retry.Attempt{Err: plain, Interrupted: true, Max: 1}, retry.Interrupt, time.Second},
		"an outage on the last attempt": {retry.Attempt{Err: down, Earlier: 2, Max: 3}, retry.Wait, time.Second},
		"an outage under a command":     {retry.Attempt{Err: down, Attended: true}, retry.GiveUp, 0},
		"a long Retry-After":            {retry.Attempt{Err: limited}, retry.Wait, 5 * time.Minute},
		"a database that is away":       {retry.Attempt{Err: store.ErrUnavailable, Max: 1}, retry.Wait, time.Second},
		"a run that the store held up":  {retry.Attempt{Err: retry.Postponed(plain), Max: 1}, retry.Wait, time.Second},
		"a deleted model":               {retry.Attempt{Err: retry.StartAgain("gone"), Max: 1}, retry.Restart, 0},
		"a missing hide":                {retry.Attempt{Err: retry.Permanent(plain)}, retry.GiveUp, 0},
		"an altered hide":               {retry.Attempt{Err: store.ErrAltered}, retry.GiveUp, 0},
		"the second of three attempts":  {retry.Attempt{Err: plain, Earlier: 1, Max: 3}, retry.Retry, 2 * time.Second},
		"the third of three":            {retry.Attempt{Err: plain, Earlier: 2, Max: 3}, retry.GiveUp, 0},
		"the hundredth, with no limit":  {retry.Attempt{Err: plain, Earlier: 99}, retry.Retry, 5 * time.Minute},
	} {
		got := retry.Decide(tc.attempt)
		if got.Action != tc.action || got.Pause != tc.pause {
			t.Errorf("%s: got %+v, want action %d after %s", name, got, tc.action, tc.pause)
		}
	}
}
