// Package shadow tries a candidate revision on the inputs of the serving one, with no effect on the world.
//
// shadow.go finds the stored runs, newest first, and keeps what comes of them in the rollout. pair.go tries one.
package shadow

import (
	"context"
	"errors"
	"slices"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/eval"
	"leather/internal/base/backoff"
	"leather/internal/spec/rollout"
	"leather/store"
)

const (
	// searchedRuns is how many of an agent's newest runs are looked at.
	searchedRuns = 10000
	// searchPause keeps a busy store from having the shadow look after each commit.
	searchPause = 250 * time.Millisecond
)

var retryPauses = backoff.Exponential{Base: 250 * time.Millisecond, Max: 5 * time.Second}

// errOver says that the shadow has all the pairs that it needs, or has been ended.
var errOver = errors.New("the shadow is over")

// Revisions are an agent's two, with the overrides under which a Curing or a Lifecycle runs it.
type Revisions struct {
	// Serving is nil while that revision cannot run.
	Serving   *agent.Definition
	Candidate *agent.Definition
}

// Shadow is one trial of one agent.
type Shadow struct {
	Agent string
	Trial int
	Store *store.Store
	// Harness has the candidate's Model and the judge's.
	Harness eval.Harness
	// Resolve returns the revisions as they are for a run's owner. They are zero if that no longer runs the agent.
	Resolve func(r store.Reader, owner api.Ref) (Revisions, error)
	// Guard is asked before anything is stored.
	Guard store.Fence

	// searched is the version of the records up to which every run has been looked at.
	searched int64
}

// Run compares pairs until there are enough or ctx ends. It waits out whatever keeps it from that, and says so in the rollout.
func (s *Shadow) Run(ctx context.Context) {
	changed, stop := s.Store.Watch(store.Records)
	defer stop()
	for s.retry(ctx, func() error { return s.catchUp(ctx) }) == nil {
		_ = backoff.Sleep(ctx, searchPause)
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

// retry repeats do until it succeeds or the shadow is over, and meanwhile keeps its error in the rollout as the delay.
func (s *Shadow) retry(ctx context.Context, do func() error) error {
	for failures := 1; ctx.Err() == nil; failures++ {
		err := do()
		if err == nil || errors.Is(err, errOver) {
			return err
		}
		if ctx.Err() != nil {
			break
		}
		delay := s.Harness.Secrets.Scrub(err.Error())
		_ = s.store(ctx, rollout.NoteDelay(s.Agent, s.Trial, delay)) // The next try says it again.
		_ = backoff.Sleep(ctx, retryPauses.Pause(failures))
	}
	return errOver
}

// catchUp tries the runs that have succeeded since it last did.
func (s *Shadow) catchUp(ctx context.Context) error {
	r := s.Store.Read(ctx)
	version, err := r.RecordVersion()
	if err != nil {
		return err
	}
	page := store.Page{Limit: searchedRuns, ChangedAfter: s.searched}
	runs, err := r.Runs(store.RunFilter{Page: page, Agent: s.Agent, Phase: api.Succeeded})
	if err != nil {
		return err
	}
	state, err := s.state(r)
	for _, run := range runs {
		if err != nil {
			break
		}
		state, err = s.consider(ctx, state, run)
	}
	if err != nil {
		return err
	}
	s.searched = version
	if stage := state.Shadow(); stage.CaughtUp && stage.Delay == "" {
		return nil
	}
	return s.store(ctx, rollout.NoteCaughtUp(s.Agent, s.Trial))
}

// consider makes a pair of a run, if that is new and of use, and returns the rollout as it is then.
func (s *Shadow) consider(ctx context.Context, state *rollout.State, run *api.Run) (*rollout.State, error) {
	if slices.Contains(state.Shadowed, run.Name) {
		return state, nil
	}
	pair, err := s.pair(ctx, state, run)
	if pair == nil || err != nil {
		return state, err
	}
	add := rollout.AddPair(s.Agent, s.Trial, *pair)
	if err := s.retry(ctx, func() error { return s.store(ctx, add) }); err != nil {
		return nil, err
	}
	return s.state(s.Store.Read(ctx))
}

func (s *Shadow) state(r store.Reader) (*rollout.State, error) {
	state, err := rollout.Read(r, s.Agent)
	if err != nil {
		return nil, err
	}
	if stage := state.Shadow(); stage == nil || stage.Trial != s.Trial {
		return nil, errOver
	}
	return state, nil
}

func (s *Shadow) store(ctx context.Context, change store.RolloutFunc) error {
	return s.Store.UpdateRollout(store.Fenced(ctx, s.Guard), change)
}
