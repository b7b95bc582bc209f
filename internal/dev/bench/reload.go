package main

import (
	"fmt"
	"math"
	"time"
)

// reload times edits in a small workspace and in a large one. If only what
// changed is reconciled, an edit takes about as many controller passes in both:
// a slower one is probed with more items, whose counters take a pass or two.
func reload(t *trial) error {
	small, err := t.edits(workspace{})
	if err != nil {
		return err
	}
	t.report("from saving an agent to its first use, p50", small.p50, millis, under(100))
	t.note("controller passes for each edit", small.passes, plain)

	files := t.size(5000)
	large, err := t.edits(workspace{spares: files/2 - 1})
	if err != nil {
		return err
	}
	t.report(fmt.Sprintf("the same among %d files, p50", files), large.p50, millis, under(300))
	t.report("controller passes for each edit", large.passes, plain, atMost(2*small.passes))
	t.note("CPU for each edit", large.cpu, millis)
	return nil
}

type editCost struct{ p50, cpu, passes float64 }

func (t *trial) edits(w workspace) (editCost, error) {
	const edits = 9
	s, err := t.serve(w, instant)
	if err != nil {
		return editCost{}, err
	}
	defer s.stop()
	before, err := s.passes()
	if err != nil {
		return editCost{}, err
	}
	delays := make([]time.Duration, edits)
	cost, err := s.cost(func() (err error) {
		for i := range delays {
			if err := t.pause(); err != nil {
				return err
			}
			delays[i], err = s.edit()
			if err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return editCost{}, err
	}
	after, err := s.passes()
	return editCost{percentile(delays, 50), ms(cost.cpu) / edits, math.Round((after - before) / edits)}, err
}

// passes returns how often the controllers have reconciled, once that has stood still for a second.
func (s *server) passes() (float64, error) {
	last := -1.0
	for {
		if err := s.sleep(time.Second); err != nil {
			return 0, fmt.Errorf("wait for the controllers to rest: %w", err)
		}
		n, err := s.metric("leather_reconciles_total", "")
		if err != nil || n == last {
			return n, err
		}
		last = n
	}
}

// edit changes the final stage's prompt, and sends items until the model sees one with it.
func (s *server) edit() (time.Duration, error) {
	s.revision++
	files := map[string]string{agentFile(finalStage): s.workspace.agent(finalStage, s.revision)}
	if err := writeFiles(s.path(""), files); err != nil {
		return 0, err
	}
	began := time.Now()
	for {
		v, err := s.probe()
		if err != nil || v.revision == s.revision {
			return v.at.Sub(began), err
		}
		time.Sleep(5 * time.Millisecond)
	}
}
