package rollout

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"leather/api"
	"leather/store"
)

// Read returns an agent's state, which is empty until it is first stored.
func Read(r store.Reader, agent string) (*State, error) {
	s := &State{Agent: agent}
	if err := r.Rollout(agent, s); err != nil {
		return nil, fmt.Errorf("read the rollout of agent/%s: %w", agent, err)
	}
	return s, nil
}

// Preview is [State.Advance] that reports whether there is anything to store.
func (s *State) Preview(c *Candidate, gates []*api.Eval) (changed bool) {
	before := digest(s)
	s.Advance(c, gates, time.Now())
	return digest(s) != before
}

// Update applies update to an agent's stored state. It returns the new state, and the change for the store, which is
// nil if the state is the same. c is the candidate that update may advance to, or nil.
func Update(r store.Reader, agent string, c *Candidate, update func(*State) error) (*State, *store.RolloutChange, error) {
	s, err := Read(r, agent)
	if err != nil {
		return nil, nil, err
	}
	before, had := digest(s), slices.Clone(s.Revisions)
	if err := update(s); err != nil {
		return nil, nil, err
	}
	if digest(s) == before {
		return s, nil, nil
	}
	change := &store.RolloutChange{Agent: agent, State: s}
	for _, e := range s.Revisions {
		if e.Blobs != nil {
			continue
		}
		blobs, err := c.blobs()
		if err != nil {
			return nil, nil, err
		}
		for _, blob := range blobs {
			e.Blobs = append(e.Blobs, blob.Digest())
		}
		change.Keep = append(change.Keep, blobs...)
	}
	for _, e := range had {
		if !slices.Contains(s.Revisions, e) {
			change.Discard = append(change.Discard, e.Blobs...)
		}
	}
	return s, change, nil
}

// recordVerdict returns the change that keeps a verdict, or nil if the Eval has been triggered or deleted since the trial began.
func recordVerdict(r store.Reader, t Trial, verdict api.Verdict) (*store.RolloutChange, error) {
	of := t.Eval
	current, err := r.Resource(of.Ref())
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	}
	if err != nil || current.Head().Triggers != of.Triggers {
		return nil, err
	}
	_, change, err := Update(r, of.Spec.Agent, nil, func(s *State) error {
		e := s.entry(t.Revision())
		if e == nil {
			return fmt.Errorf("revision %s is not in the agent's history yet", t.Revision())
		}
		e.forget(of)
		e.addVerdict(kept(of, verdict))
		return nil
	})
	return change, err
}

// addVerdict appends a verdict, and drops the oldest of its Eval if there are then too many.
func (e *entry) addVerdict(v api.KeptVerdict) {
	e.Verdicts = append(e.Verdicts, v)
	own := slices.DeleteFunc(slices.Clone(e.Verdicts), func(old api.KeptVerdict) bool { return old.Eval != v.Eval })
	if len(own) > keptVerdicts {
		oldest := own[0].Digest
		e.Verdicts = slices.DeleteFunc(e.Verdicts, func(old api.KeptVerdict) bool { return old.Eval == v.Eval && old.Digest == oldest })
	}
}

// Forget returns the change that drops an Eval's verdict on the declared revision, so that it is judged again.
func Forget(r store.Reader, of *api.Eval) (*store.RolloutChange, error) {
	_, change, err := Update(r, of.Spec.Agent, nil, func(s *State) error {
		if e := s.entry(s.Declared); e != nil {
			e.forget(of)
		}
		return nil
	})
	return change, err
}

func (e *entry) forget(of *api.Eval) {
	asked := Digest(of)
	e.Verdicts = slices.DeleteFunc(e.Verdicts, func(v api.KeptVerdict) bool { return v.Eval == of.Name && v.Digest == asked })
}

func (e *entry) content(r store.Reader) (*api.RevisionContent, error) {
	content := new(api.RevisionContent)
	for _, blob := range e.Blobs {
		data, err := r.Kept(blob)
		if err == nil {
			err = json.Unmarshal(data, content)
		}
		if err != nil {
			return nil, fmt.Errorf("read revision %s: %w", e.Revision.Revision, err)
		}
	}
	return content, nil
}

// DefaultToolsets returns what the settings gave to the newest revision, for a caller that has no settings.
func (s *State) DefaultToolsets(r store.Reader) ([]string, error) {
	if len(s.Revisions) == 0 {
		return nil, nil
	}
	content, err := s.Revisions[len(s.Revisions)-1].content(r)
	if err != nil {
		return nil, err
	}
	return content.DefaultToolsets, nil
}

// Show returns the state as the API has it. c is the candidate that it has advanced to since it was read, or nil.
// evals are all that are stored.
func (s *State) Show(r store.Reader, c *Candidate, evals []api.Object, withContent bool) (shown api.Rollout, err error) {
	shown = api.Rollout{
		Agent: s.Agent, Serving: s.Serving, Declared: s.Declared, Progress: s.Progress(Gates(evals, s.Agent)),
		Stages: s.Stages, Revisions: []api.Revision{},
	}
	asked := s.digests(evals)
	byNumber := func(a, b *entry) int { return a.Number - b.Number }
	for _, e := range slices.SortedFunc(slices.Values(s.Revisions), byNumber) {
		revision := e.Revision
		revision.Verdicts = slices.Clone(e.Verdicts)
		for i, v := range revision.Verdicts {
			revision.Verdicts[i].Stale = asked[v.Eval] != v.Digest
		}
		stored := e.Blobs != nil
		if !stored {
			revision.Number = 0 // Another edit may come first, and get the number.
		}
		if withContent && !stored {
			revision.Content = c.content()
		} else if withContent {
			revision.Content, err = e.content(r)
			if err != nil {
				return shown, err
			}
		}
		shown.Revisions = append(shown.Revisions, revision)
	}
	return shown, nil
}

// digests returns the [Digest] of each Eval of the agent, by name.
func (s *State) digests(evals []api.Object) map[string]string {
	asked := map[string]string{}
	for _, obj := range evals {
		if e, ok := obj.(*api.Eval); ok && e.Spec.Agent == s.Agent {
			asked[e.Name] = Digest(e)
		}
	}
	return asked
}
