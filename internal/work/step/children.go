package step

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/work/retry"
	"leather/internal/work/subagent"
	"leather/store"
)

// runWithChildren runs the agent loop, and returns once none of the run's children is running either.
func (s *Agent) runWithChildren(ctx context.Context, m *member, req agent.Request, j *journal) (result agent.Result, err error) {
	children, ctx := subagent.New(ctx, subagent.Parent{
		Store: s.Store, Tools: s.Runner.Tools, Limits: s.Subagents, Definition: req.Definition,
		Run: m.attempt.Run.Name, Root: m.root().attempt.Run.Name, Pause: m.pause, Idle: m.releaseTerminal,
		Encode:  func(def *agent.Definition) (store.Blob, error) { return Recipe{Definition: def}.Encode() },
		Execute: func(ctx, pause context.Context, run *api.Run) error { return s.runChild(ctx, pause, m, run) },
	})
	defer func() {
		if err != nil && j.stalled {
			err = retry.Postponed(err)
		}
		children.Close(m.resumesAfter(ctx, err))
		if m.tokensBelow.Load() > 0 {
			below, _ := s.usageBelow(m) // It only adds to what is shown.
			result.Usage.Add(below)
		}
	}()
	if len(req.History.Past) > 0 {
		if err := s.resumeChildren(m, children); err != nil {
			return result, err
		}
	}
	runner := s.Runner
	if m.attempt.Terminal != nil {
		runner.CacheDir = "" // Someone waits for a fresh answer.
		if standIn := m.attempt.Terminal.StandIn; standIn != nil {
			runner.Tools = standIn.toolsOf(runner.Tools, req.Definition)
		}
	}
	result, err = runner.Run(ctx, req)
	if len(result.Last) > 0 && children.Started() {
		// What has been paid for is stored before the children are waited for.
		err = j.Append(ctx, result.Last...)
		result.Last = nil
	}
	return result, err
}

// resumesAfter reports whether a later attempt may go on from the journal. Only a root is retried.
func (m *member) resumesAfter(ctx context.Context, err error) bool {
	d := m.attempt.Decide(ctx, err, 0)
	return d.Action == retry.Park || d.Action == retry.Wait || d.Resume && m.parent == nil
}

func (s *Agent) resumeChildren(m *member, children *subagent.Supervisor) error {
	below, err := s.usageBelow(m)
	if err != nil {
		return err
	}
	m.ownTokens.Store(m.attempt.Run.Usage.Total())
	m.tokensBelow.Store(below.Total())
	return children.Resume()
}

func (s *Agent) usageBelow(m *member) (sum api.Usage, err error) {
	runs, err := s.Store.Read(context.Background()).Runs(store.RunFilter{Root: m.root().attempt.Run.Name})
	for _, run := range runs {
		if strings.HasPrefix(run.Name, m.attempt.Run.Name+"-") {
			sum.Add(run.Usage)
		}
	}
	return sum, err
}

// runChild is [subagent.Parent.Execute].
func (s *Agent) runChild(ctx, pause context.Context, parent *member, run *api.Run) error {
	ctx, cancel, release := s.InFlight.Track(ctx, run.Name, CheckNow)
	defer release()
	root := parent.root().attempt
	a := &Attempt{
		Run: run, Current: root.Recipe.Definition, Timeout: run.Subagent.Timeout.Std(), Cancel: cancel,
		Owner: root.Owner, Priority: root.Priority, Confirm: root.Confirm, FeedEvent: root.FeedEvent, Terminal: root.Terminal,
	}
	run.Node = root.Run.Node
	result, err := s.startChild(ctx, &member{attempt: a, parent: parent, pause: pause})
	var waitsFor error
	switch a.Decide(ctx, err, 1).Action {
	case retry.Finish:
		run.Phase = api.Succeeded
		run.Subagent.Result = subagent.Clip(result.Output, s.Subagents.MaxResultChars)
	case retry.Interrupt:
		// The store cancels it if its parent has ended for good.
		run.Phase, waitsFor = api.Waiting, context.Cause(ctx)
	case retry.Park:
		run.Phase, waitsFor = api.Parked, err
	case retry.Wait:
		run.Phase, waitsFor = api.Waiting, retry.AsOutage(err)
	default:
		run.Phase = api.Failed
		run.Subagent.TimedOut = errors.Is(err, agent.ErrTimedOut)
	}
	if err != nil {
		run.Error = s.Runner.Secrets.Scrub(cmp.Or(waitsFor, err).Error())
	}
	if waitsFor == nil {
		run.Attempts++
	}
	cancelled, err := s.saveChild(ctx, a)
	if err != nil || cancelled {
		return err
	}
	return waitsFor
}

func (s *Agent) startChild(ctx context.Context, m *member) (Result, error) {
	a := m.attempt
	a.Run.Phase, a.Run.Error = api.Running, ""
	if _, err := s.saveChild(ctx, a); err != nil {
		return Result{}, err
	}
	recipe, err := ReadRecipe(s.Store.Read(context.WithoutCancel(ctx)), a.Run.Name)
	if err != nil {
		return Result{}, err
	}
	a.Recipe = recipe
	s.reopen(recipe.Definition, a.Current)
	return s.run(ctx, m)
}

func (s *Agent) saveChild(ctx context.Context, a *Attempt) (cancelled bool, err error) {
	err = Persist(ctx, s.Store, s.Runner.Log, a, "a subagent's state", func(ctx context.Context) error {
		return s.Store.Record(ctx, a.Run, store.Progress{}, &cancelled)
	})
	return cancelled, err
}
