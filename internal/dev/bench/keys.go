package main

import "fmt"

// keyedFlow gives each item a key of its own, which is remembered and looked up.
const keyedFlow = "key: \"{{input.item}}\"\ndedupe: 24h\nsupersede: true\n"

// keys compares the cost of working through distinct keys at two numbers of them.
func keys(t *trial) error {
	few, many := t.size(10_000), t.size(100_000)
	small, err := t.workKeys(few)
	if err != nil {
		return err
	}
	large, err := t.workKeys(many)
	if err != nil {
		return err
	}
	cpuFew, cpuMany := ms(small.cpu)/float64(few), ms(large.cpu)/float64(many)
	t.note(fmt.Sprintf("CPU for each of %d keys", few), cpuFew, cpuMillis)
	t.note(fmt.Sprintf("CPU for each of %d keys", many), cpuMany, cpuMillis)
	t.report("the many against the few", cpuMany/cpuFew, multiple, atMost(1.5))
	t.note(fmt.Sprintf("peak memory with %d keys", few), small.peakMB, megabytes)
	t.note(fmt.Sprintf("peak memory with %d keys", many), large.peakMB, megabytes)
	t.report("the many against the few", large.peakMB/small.peakMB, multiple, atMost(1.5))
	return nil
}

// workKeys lets n keys wait at once, and measures all from the first webhook to the last run.
func (t *trial) workKeys(n int) (usage, error) {
	s, err := t.serve(workspace{flow: keyedFlow}, instant)
	if err != nil {
		return usage{}, err
	}
	defer s.stop()
	if _, _, err := s.leather("suspend", "queue/"+finalStage); err != nil {
		return usage{}, err
	}
	return s.cost(func() error {
		if _, err := s.flood(s.ctx, n); err != nil {
			return err
		}
		if _, _, err := s.leather("resume", "queue/"+finalStage); err != nil {
			return err
		}
		return s.work(0)
	})
}
