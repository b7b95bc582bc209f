package rollout

import (
	"context"
	"fmt"
	"sync"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/eval"
	"leather/internal/agent/models"
	"leather/internal/agent/tools"
	"leather/internal/base/backoff"
	"leather/internal/base/secret"
	"leather/llm"
	"leather/store"
)

const (
	firstPause   = 250 * time.Millisecond
	longestPause = 5 * time.Second
)

// Tasks owns goroutines, one for each name and version.
type Tasks interface {
	Ensure(name, version string, run func(context.Context)) (started bool)
	Stop(name string)
}

// Judges puts revisions through Evals in the background, and stores the verdicts.
type Judges struct {
	Store   *store.Store
	Models  *models.Pool
	Tools   *tools.Registry
	Secrets *secret.Resolver
	Tasks   Tasks
	// Account makes the calls of a client of a Model count against the budgets of that Model and of the Eval's Agent.
	Account func(e *api.Eval, client *models.Client, model string) agent.Model
	// Guard is asked before a verdict is stored.
	Guard store.Fence
	// Changed is told of an Eval, and of its Agent, when there is a verdict or a delay. It must not block.
	Changed func(api.Ref)

	mu      sync.Mutex
	started map[string]*startedTrial
}

// Trial is one Eval on one revision.
type Trial struct {
	Eval      *api.Eval
	Candidate *Candidate
	// Definition is the candidate's, with its team.
	Definition *agent.Definition
}

func (t Trial) version() string {
	return fmt.Sprint(t.Eval.UID, " ", t.Eval.Triggers, " ", Digest(t.Eval), " ", t.Candidate.Revision)
}

// startedTrial is a trial that has begun. [Judges.mu] guards it.
type startedTrial struct {
	// Trial is the latest of its version, so that a retry uses the current limits and servers.
	Trial
	delay error
}

// Ensure starts a trial unless it has begun, and cancels any other of that Eval.
// It returns what holds the trial up, if anything does.
func (j *Judges) Ensure(t Trial) (delay error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if s := j.started[t.Eval.Name]; s != nil && s.version() == t.version() {
		s.Trial = t
		return s.delay
	}
	if j.started == nil {
		j.started = map[string]*startedTrial{}
	}
	s := &startedTrial{Trial: t}
	j.started[t.Eval.Name] = s
	j.Tasks.Ensure(t.Eval.Ref().String(), t.version(), func(ctx context.Context) { j.run(ctx, s) })
	return nil
}

// Begun reports whether [Judges.Ensure] has started the trial.
func (j *Judges) Begun(t Trial) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	s := j.started[t.Eval.Name]
	return s != nil && s.version() == t.version()
}

// Stop cancels an Eval's trial.
func (j *Judges) Stop(name string) {
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.started, name)
	j.Tasks.Stop(api.Ref{Kind: api.KindEval, Name: name}.String())
}

func (j *Judges) run(ctx context.Context, s *startedTrial) {
	t := j.latest(s)
	spec, verdict := &t.Eval.Spec, api.Verdict{Revision: t.Candidate.Revision}
	harness := eval.Harness{
		Tools: j.Tools, Secrets: j.Secrets, Model: func(name string) agent.Model { return j.client(t.Eval, name) },
	}
	for _, one := range spec.Cases {
		var result api.CaseResult
		runCase := func() (err error) {
			result, err = harness.Case(ctx, j.latest(s).Definition, spec, one)
			return err
		}
		if !j.untilSuccess(ctx, s, runCase) {
			return
		}
		verdict.Cases = append(verdict.Cases, result)
		if result.Passed {
			verdict.Passed++
		}
	}
	verdict.Total = len(spec.Cases)
	verdict.PassRate = float64(verdict.Passed) / float64(max(verdict.Total, 1))
	save := func() error {
		verdict.JudgedAt = j.Store.Now().UTC().Truncate(time.Microsecond)
		return j.Store.UpdateRollout(store.Fenced(ctx, j.Guard), func(r store.Reader) (*store.RolloutChange, error) {
			return recordVerdict(r, t, verdict)
		})
	}
	if j.untilSuccess(ctx, s, save) {
		j.Changed(api.Ref{Kind: api.KindAgent, Name: spec.Agent})
		j.Changed(t.Eval.Ref())
	}
}

func (j *Judges) latest(s *startedTrial) Trial {
	j.mu.Lock()
	defer j.mu.Unlock()
	return s.Trial
}

// untilSuccess repeats a step until it succeeds, and reports whether it did before ctx ended.
func (j *Judges) untilSuccess(ctx context.Context, s *startedTrial, step func() error) bool {
	pauses := backoff.Exponential{Base: firstPause, Max: longestPause}
	for n := 1; ; n++ {
		err := step()
		if ctx.Err() != nil {
			return false
		}
		j.mu.Lock()
		changed, ref := err != nil || s.delay != nil, s.Eval.Ref()
		s.delay = err
		j.mu.Unlock()
		if changed {
			j.Changed(ref)
		}
		if err == nil {
			return true
		}
		if backoff.Sleep(ctx, pauses.Pause(n)) != nil {
			return false
		}
	}
}

// client takes turns with the other users of a Model, and refuses its fallback.
func (j *Judges) client(e *api.Eval, model string) agent.Model {
	client := j.Models.Client(model, models.Caller{Queue: e.Ref().String()})
	client.Before = func(serving string) error {
		if serving == model {
			return nil
		}
		return &llm.OutageError{
			Reason: llm.Unreachable, Err: fmt.Errorf("model/%s is down, and its fallback cannot stand in for a verdict", model),
		}
	}
	return j.Account(e, client, model)
}
