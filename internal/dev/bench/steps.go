package main

import (
	"fmt"
	"time"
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
	t.note(fmt.Sprintf("peak memory with %d elements", many), cost[1].peakMB, megabytes)
	t.report("that against the few", cost[1].peakMB/cost[0].peakMB, multiple, atMost(float64(many)/float64(few)))
	return nil
}

// timeStage measures from the first of n webhooks until the runs of them all have succeeded.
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
		return s.awaitDone(s.sent)
	})
	return time.Since(began), cost, err
}

func (s *server) awaitDone(want int) error {
	metric := "leather_runs_total"
	if s.workspace.steps != "" {
		metric = "leather_pipeline_runs_total"
	}
	for {
		if err := s.sleep(20 * time.Millisecond); err != nil {
			return fmt.Errorf("wait for %d runs to succeed: %w", want, err)
		}
		// The metric appears with the first run that ends.
		done, _ := s.metric(metric, `outcome="succeeded"`)
		if done >= float64(want) {
			return nil
		}
	}
}
