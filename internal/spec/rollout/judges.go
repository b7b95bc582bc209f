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
	// Account makes the calls of a client of a Model count against the budgets of that Model and of an Agent.
	Account func(e *api.Eval, client *models.Client, agentName, model string) agent.Model
	// Guard is asked before a verdict is stored.
	Guard store.Fence
	// Changed is told of an Eval, and of its subject, when there is a verdict or a delay. It must not block.
	Changed func(api.Ref)

	mu      sync.Mutex
	started map[string]*startedTrial
}

// Trial is one Eval on one revision.
type Trial struct {
	Eval *api.Eval
	// Candidate is set for the Eval of an agent.
	Candidate *Candidate
	Subject   eval.Subject
	// Agents are those that the cases run, with their teams.
	Agents []*agent.Definition
}

// Revision returns the one that is judged. An agent's leaves out its team.
func (t Trial) Revision() string {
	if t.Candidate != nil {
		return t.Candidate.Revision
	}
	return t.Subject.Revision()
}

func (t Trial) version() string {
	return fmt.Sprint(t.Eval.UID, " ", t.Eval.Triggers, " ", Digest(t.Eval), " ", t.Revision())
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
	spec, verdict := &t.Eval.Spec, api.Verdict{Revision: t.Revision()}
	harness := func(agentName string) eval.Harness {
		model := func(name string) agent.Model { return j.client(t.Eval, agentName, name) }
		return eval.Harness{Tools: j.Tools, Secrets: j.Secrets, Model: model}
	}
	for _, one := range spec.Cases {
		var result api.CaseResult
		runCase := func() (err error) {
			result, err = j.latest(s).Subject.Case(ctx, harness, spec, one)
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
		return t.keep(store.Fenced(ctx, j.Guard), j.Store, verdict)
	}
	if j.untilSuccess(ctx, s, save) {
		j.Changed(spec.Subject())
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

// client takes turns with the other users of a Model.
func (j *Judges) client(e *api.Eval, agentName, model string) agent.Model {
	client := Client(j.Models, model, models.Caller{Queue: e.Ref().String()})
	return j.Account(e, client, agentName, model)
}

// Client returns one that refuses the Model's fallback, as a verdict would then be on another model.
func Client(pool *models.Pool, model string, caller models.Caller) *models.Client {
	client := pool.Client(model, caller)
	client.Before = func(serving string) error {
		if serving == model {
			return nil
		}
		return &llm.OutageError{
			Reason: llm.Unreachable, Err: fmt.Errorf("model/%s is down, and its fallback cannot stand in for a verdict", model),
		}
	}
	return client
}
