package main

import (
	"fmt"
	"time"
)

// The first rounds fill caches and pools, and give the footprint that the last must keep.
const (
	soakRounds   = 10
	warmRounds   = 2
	memoryMargin = 1.1
)

// A footprint is what a server holds between rounds.
type footprint struct{ residentMB, goroutines, handles float64 }

// soak alternates items and edits on one server.
func soak(t *trial) error {
	s, err := t.serve(workspace{spares: 9}, instant)
	if err != nil {
		return err
	}
	var warm, last footprint
	for round := 1; round <= soakRounds; round++ {
		for range t.size(100) {
			if _, err := s.edit(); err != nil {
				return err
			}
		}
		if err := s.work(t.size(10_000)); err != nil {
			return err
		}
		last, err = s.footprint()
		if err != nil {
			return err
		}
		if round <= warmRounds {
			warm = footprint{max(warm.residentMB, last.residentMB), max(warm.goroutines, last.goroutines), max(warm.handles, last.handles)}
		}
		t.note(fmt.Sprintf("memory after %d items and %d reloads", s.sent, s.revision), last.residentMB, megabytes)
	}
	t.report("memory at the end, against the first fifth + 10%", last.residentMB, megabytes, atMost(warm.residentMB*memoryMargin))
	t.report("goroutines, against the first fifth", last.goroutines, plain, atMost(warm.goroutines))
	t.report("file handles, against the first fifth", last.handles, plain, atMost(warm.handles))
	return nil
}

// footprint first closes the connections, since how many connections a burst leaves open is chance.
func (s *server) footprint() (footprint, error) {
	s.client.CloseIdleConnections()
	s.model.CloseClientConnections()
	if err := s.sleep(2 * time.Second); err != nil {
		return footprint{}, err
	}
	u, err := s.usage()
	if err != nil {
		return footprint{}, err
	}
	goroutines, err := s.metric("go_goroutines", "")
	return footprint{u.residentMB, goroutines, float64(u.handles)}, err
}
