package main

import (
	"fmt"
	"time"
)

// A reader describes a workspace with one curing, in which all but the timeouts are the defaults.
type reader struct {
	bin, endpoint, model string
	// turn, if set, is the agent's one turn.
	turn string
}

const readerConfigText = `agent_dir: agents
state_dir: .state
log_level: warn
model: %s
llm_endpoint: %s
llm_timeout: 3600s
api: true
api_addr: %s
`

func (r reader) files(apiAddr string) map[string]string {
	agent := "---\nname: reader\n---\nYou read operations logs. List the incidents in Lisbon.\n"
	if r.turn != "" {
		agent += "---\n" + r.turn
	}
	return map[string]string{
		"config.yaml":                fmt.Sprintf(readerConfigText, r.model, r.endpoint, apiAddr),
		"tannery.yaml":               "curing_dir: curings\n",
		"agents/reader.agent.md":     agent,
		"curings/reader.curing.yaml": "name: reader\nagent: reader\nqueue: reader\ntimeout_seconds: 3600\n",
	}
}

// serveReader starts a server on a reader's workspace.
func (t *trial) serveReader(r reader) (*server, error) {
	s, err := t.newServer(r.bin)
	if err != nil {
		return nil, err
	}
	if err := writeFiles(s.path(""), r.files(s.addr())); err != nil {
		return nil, err
	}
	return s, s.start()
}

// read gives a reader's curing a text, and returns the time until its run has succeeded.
func (s *server) read(text string) (time.Duration, error) {
	if err := writeFiles(s.path(""), map[string]string{"input.txt": text}); err != nil {
		return 0, err
	}
	began := time.Now()
	if _, _, err := s.leather("ingest", "--kind", "log", "--curing", "reader", "input.txt"); err != nil {
		return 0, err
	}
	s.sent++
	for {
		if err := s.sleep(100 * time.Millisecond); err != nil {
			return 0, fmt.Errorf("wait for the run: %w", err)
		}
		succeeded, err := s.metric("leather_runs_total", `outcome="succeeded"`)
		if err != nil {
			return 0, err
		}
		if int(succeeded) >= s.sent {
			return time.Since(began), nil
		}
		if ended, _ := s.metric("leather_runs_total", ""); ended > succeeded {
			letters, _, _ := s.leather("dlq", "inspect")
			return 0, fmt.Errorf("the run of %s failed:\n%s", s.bin, letters)
		}
	}
}
