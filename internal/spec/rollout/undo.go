package rollout

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

// GoBack holds an earlier revision in place, given by number or hash. With none
// given, it gives up a candidate that does not serve, or else goes one step back.
func (s *State) GoBack(to, by string, now time.Time) error {
	e, err := s.target(to)
	if err != nil {
		return err
	}
	if e.Served.IsZero() {
		return fmt.Errorf("revision %s of agent/%s has never served; declare it, and force it with leather rollout promote",
			e.Revision.Revision, s.Agent)
	}
	s.serve(e, now)
	s.Undo, s.Promoted = nil, false
	if s.Serving != s.Declared {
		s.Undo = &undo{By: by, From: s.Parts, To: e.Parts}
	}
	return nil
}

func (s *State) target(to string) (*entry, error) {
	if to != "" {
		for _, e := range s.Revisions {
			if e.Revision.Revision == to || strconv.Itoa(e.Number) == to {
				return e, nil
			}
		}
		return nil, fmt.Errorf("agent/%s has no revision %q; see leather rollout history agent/%[1]s", s.Agent, to)
	}
	serving := s.entry(s.Serving)
	if serving != nil && s.Undo == nil && s.Serving != s.Declared {
		return serving, nil
	}
	before := s.Revisions[:max(slices.Index(s.Revisions, serving), 0)]
	for _, e := range slices.Backward(before) {
		if !e.Served.IsZero() {
			return e, nil
		}
	}
	return nil, fmt.Errorf("agent/%s has no earlier revision that has served", s.Agent)
}

// Promote lets the declared revision serve, whatever its gates and stages say. It ends an undo.
func (s *State) Promote(by string, now time.Time) error {
	e := s.entry(s.Declared)
	if s.Fault != nil {
		return fmt.Errorf("agent/%s cannot run as it is declared: %s", s.Agent, s.Fault.Message)
	}
	if e == nil {
		return fmt.Errorf("agent/%s cannot run as it is declared: it has no revision", s.Agent)
	}
	s.Undo, s.Promoted, e.PromotedBy = nil, true, by
	s.serve(e, now)
	return nil
}
