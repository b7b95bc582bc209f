package main

import (
	"fmt"
)

// fanInText sends each delivery to one fan-in by two routes.
const fanInText = `curing_dir: curings

webhooks:
  - {name: bench, source: bench, path: ` + webhookPath + `, secret: "{{env:BENCH_SECRET}}"}

routes:
  - {name: early, match: {source: bench}, hide_kind: bench.item, curing: final, queue: final}
  - {name: late, match: {source: bench}, hide_kind: bench.item, curing: final, queue: final}

queues:
  final: {concurrency: 8}
`

// fanIn compares the cost of draining a fan-in at two depths.
func fanIn(t *trial) error {
	shallow, err := t.drainFanIn(t.size(1000))
	if err != nil {
		return err
	}
	deep, err := t.drainFanIn(t.size(10_000))
	if err != nil {
		return err
	}
	t.note(fmt.Sprintf("CPU for each run, with %d groups", t.size(1000)), shallow, cpuMillis)
	t.note(fmt.Sprintf("CPU for each run, with %d groups", t.size(10_000)), deep, cpuMillis)
	t.report("the deep backlog against the shallow one", deep/shallow, multiple, atMost(1.5))
	return nil
}

// drainFanIn lets n groups wait for their second item, sends those, and returns the CPU milliseconds for each run.
func (t *trial) drainFanIn(n int) (float64, error) {
	s, err := t.serveFanIn()
	if err != nil {
		return 0, err
	}
	defer s.stop()
	if _, _, err := s.leather("suspend", "route/late"); err != nil {
		return 0, err
	}
	if _, err := s.flood(s.ctx, n); err != nil {
		return 0, err
	}
	cost, err := s.cost(func() error {
		if _, _, err := s.leather("resume", "route/late"); err != nil {
			return err
		}
		return s.until("the groups to reach the model", func() bool { return s.model.reached(finalStage) >= n })
	})
	return ms(cost.cpu) / float64(n), err
}

func (t *trial) serveFanIn() (*server, error) {
	s, err := t.newServer(t.bin)
	if err != nil {
		return nil, err
	}
	s.model = startModel(instant)
	t.cleanups = append(t.cleanups, s.model.Close)
	files := s.workspace.files(s.addr(), s.model.URL)
	files["tannery.yaml"] = fanInText
	files["curings/"+finalStage+".curing.yaml"] += "collect_size: 2\ncollect_by: correlation_id\n"
	if err := writeFiles(s.path(""), files); err != nil {
		return nil, err
	}
	return s, s.start()
}
