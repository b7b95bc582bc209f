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

// Topic is woken when an agent's state changes.
const Topic store.Topic = "rollouts"

func key(agent string) string { return "rollout:" + agent }

// Read returns an agent's state, which is empty until it is first stored.
func Read(r store.Reader, agent string) (*State, error) {
	s := &State{Agent: agent}
	if _, err := r.Mark(key(agent), s); err != nil {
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

// Update changes an agent's state, and writes only if it differs. c is the candidate that change may advance to, or nil.
func Update(tx *store.Tx, agent string, c *Candidate, change func(*State) error) (*State, error) {
	s, err := Read(tx.Reader, agent)
	if err != nil {
		return nil, err
	}
	before, had := digest(s), slices.Clone(s.Revisions)
	if err := change(s); err != nil || digest(s) == before {
		return s, err
	}
	for _, e := range s.Revisions {
		if e.Blobs == nil && err == nil {
			e.Blobs, err = c.keep(tx)
		}
	}
	for _, e := range had {
		if !slices.Contains(s.Revisions, e) {
			for _, blob := range e.Blobs {
				err = errors.Join(err, tx.Discard(blob))
			}
		}
	}
	tx.Wake(Topic)
	return s, errors.Join(err, tx.SetMark(key(agent), s))
}

// record keeps a verdict, unless the Eval has been triggered since it was asked.
func record(tx *store.Tx, t Trial, verdict api.Verdict) error {
	of := t.Eval
	now, err := tx.Resource(of.Ref())
	if errors.Is(err, store.ErrNotFound) || err == nil && now.Head().Triggers != of.Triggers {
		return nil
	} else if err != nil {
		return err
	}
	v := api.KeptVerdict{Eval: of.Name, Digest: Digest(of), Pass: of.Spec.Accepts(verdict.Passed, verdict.Total), Verdict: verdict}
	if v.JudgedAt = tx.Now().UTC(); len(v.Cases) > keptCases {
		failed := slices.DeleteFunc(slices.Clone(v.Cases), func(one api.CaseResult) bool { return one.Passed })
		v.Cases = failed[:min(len(failed), keptCases)]
	}
	_, err = Update(tx, of.Spec.Agent, nil, func(s *State) error {
		e := s.entry(t.Candidate.Revision)
		if e == nil {
			return fmt.Errorf("revision %s is not in the agent's history yet", t.Candidate.Revision)
		}
		e.forget(of)
		e.Verdicts = append(e.Verdicts, v)
		others := func(old api.KeptVerdict) bool { return old.Eval != of.Name }
		if own := slices.DeleteFunc(slices.Clone(e.Verdicts), others); len(own) > keptVerdicts {
			e.Verdicts = slices.DeleteFunc(e.Verdicts, func(old api.KeptVerdict) bool { return !others(old) && old.Digest == own[0].Digest })
		}
		return nil
	})
	return err
}

// Forget drops an Eval's verdict on the declared revision, so that it is judged again.
func Forget(tx *store.Tx, of *api.Eval) error {
	_, err := Update(tx, of.Spec.Agent, nil, func(s *State) error {
		if e := s.entry(s.Declared); e != nil {
			e.forget(of)
		}
		return nil
	})
	return err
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
func (s *State) Show(r store.Reader, c *Candidate, gates []*api.Eval, withContent bool) (shown api.Rollout, err error) {
	shown = api.Rollout{Agent: s.Agent, Serving: s.Serving, Declared: s.Declared, Progress: s.Progress(gates), Revisions: []api.Revision{}}
	for _, e := range s.Revisions {
		revision := e.Revision
		if withContent && e.Blobs == nil { // it is not stored yet
			revision.Content = c.content()
		} else if withContent {
			if revision.Content, err = e.content(r); err != nil {
				return shown, err
			}
		}
		shown.Revisions = append(shown.Revisions, revision)
	}
	return shown, nil
}
