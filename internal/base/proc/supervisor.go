package proc

import (
	"context"
	"slices"
	"sync"
)

// Supervisor runs programs, and lets what they leave in the background run until it is closed.
// The zero value is ready for use. It is safe for concurrent use.
type Supervisor struct {
	reaper reaper

	mu         sync.Mutex
	background []*Group
}

// Run is [Run] for a program in a group of its own. If ctx has ended by the time that it returns, the whole group is killed.
func (s *Supervisor) Run(ctx context.Context, c Command) error {
	c.Isolation = OwnGroup
	return run(ctx, c, &s.reaper, func(id int) {
		g := &Group{ids: []int{id}}
		if ctx.Err() != nil {
			g.kill()
			return
		}
		s.adopt(g)
	})
}

// adopt keeps a group that still has processes, and forgets those that have become empty.
func (s *Supervisor) adopt(g *Group) {
	if !g.guardSurvivors() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.background = slices.DeleteFunc(s.background, func(other *Group) bool { return !other.guardSurvivors() })
	s.background = append(s.background, g)
}

// Close kills whatever the programs have left running. No call of Run may be in flight.
func (s *Supervisor) Close() {
	s.reaper.close()
	for _, g := range s.background {
		g.kill()
	}
	s.background = nil
}
