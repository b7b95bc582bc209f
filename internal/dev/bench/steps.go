package main

import (
	"encoding/json"
	"fmt"
	"time"

	"leather/api"
)

// setStep compares a stage of one set step with a stage of one agent, on a model that answers at once.
func setStep(t *trial) error {
	n := t.size(3000)
	withAgent, _, err := t.timeStage(workspace{}, n)
	if err != nil {
		return err
	}
	withSet, _, err := t.timeStage(workspace{steps: "- set: {item: input.item}\n"}, n)
	if err != nil {
		return err
	}
	t.note("items through one agent", rate(n, withAgent), perSecond)
	t.report("items through one set step, against that", rate(n, withSet), perSecond, atLeast(rate(n, withAgent)))
	return nil
}

// forEach compares the cost of one run over a list at two lengths. Each element is a call of a tool, with its own commit.
func forEach(t *trial) error {
	few, many := t.size(1000), t.size(10_000)
	var took [2]time.Duration
	var cost [2]usage
	for i, n := range []int{few, many} {
		steps := fmt.Sprintf("- forEach: 1..%d\n  tool: list_files\n  args: {path: .}\n", n)
		var err error
		took[i], cost[i], err = t.timeStage(workspace{steps: steps}, 1)
		if err != nil {
			return err
		}
	}
	eachFew, eachMany := ms(took[0])/float64(few), ms(took[1])/float64(many)
	t.note(fmt.Sprintf("time for each of %d elements", few), eachFew, millis)
	t.note(fmt.Sprintf("time for each of %d elements", many), eachMany, millis)
	t.report("the many against the few", eachMany/eachFew, multiple, atMost(1.5))
	t.note(fmt.Sprintf("peak memory with %d elements", few), cost[0].peakMB, megabytes)
	t.report(fmt.Sprintf("peak memory with %d elements", many), cost[1].peakMB, megabytes, under(80))
	return nil
}

// timeStage measures from the first of n webhooks until the final stage's status counts them all as done.
func (t *trial) timeStage(w workspace, n int) (took time.Duration, cost usage, err error) {
	s, err := t.serve(w, instant)
	if err != nil {
		return 0, cost, err
	}
	defer s.stop()
	began := time.Now()
	cost, err = s.cost(func() error {
		if _, err := s.flood(s.ctx, n); err != nil {
			return err
		}
		return s.awaitDone(int64(s.sent))
	})
	return time.Since(began), cost, err
}

func (s *server) awaitDone(want int64) error {
	for {
		text, err := s.get("/apis/leather/v1/curings/" + finalStage)
		if err != nil {
			return err
		}
		var curing api.Curing
		if err := json.Unmarshal([]byte(text), &curing); err != nil {
			return err
		}
		if curing.Status.Dead > 0 {
			return fmt.Errorf("a run failed: %s", curing.Status.LastError)
		}
		if curing.Status.Done >= want {
			return nil
		}
		if err := s.sleep(20 * time.Millisecond); err != nil {
			return fmt.Errorf("wait for %d runs to succeed: %w", want, err)
		}
	}
}
