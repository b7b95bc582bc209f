package step

import (
	"context"
	"errors"
	"fmt"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/work/pipeline"
	"leather/internal/work/retry"
	"leather/store"
)

// runAgent does an agent step in a run of its own. It goes on with the one that an earlier attempt has left, if there is one.
func (p *performer) runAgent(ctx context.Context, call *pipeline.Call) (pipeline.Data, error) {
	r := p.pipeline.Store.Read(context.WithoutCancel(ctx))
	earlier, err := runsOf(r, call.Key)
	if err != nil {
		return pipeline.Data{}, err
	}
	if len(earlier) > 0 {
		result, again, err := p.goOn(ctx, call, earlier[len(earlier)-1])
		if !again {
			return result, err
		}
	}
	for try := len(earlier) + 1; ; try++ {
		child, err := p.newChild(ctx, call, try)
		if err != nil {
			return pipeline.Data{}, err
		}
		result, again, err := p.attemptChild(ctx, call, child)
		if !again || !child.OnCandidate() {
			return result, err
		}
	}
}

// runsOf returns the runs of the agent step that has a key, oldest first.
func runsOf(r store.Reader, key string) (runs []*api.Run, err error) {
	for {
		run, err := r.Run(runName(key, len(runs)+1))
		if errors.Is(err, store.ErrNotFound) {
			return runs, nil
		}
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
	}
}

func runName(key string, try int) string {
	if try == 1 {
		return key
	}
	return fmt.Sprintf("%s.try%d", key, try)
}

// goOn takes an earlier run of an agent step to its end. again says that it cannot, so the step needs a new one.
func (p *performer) goOn(ctx context.Context, call *pipeline.Call, run *api.Run) (_ pipeline.Data, again bool, err error) {
	st := p.pipeline.Store
	reopens := run.Phase == api.Failed && p.attempt.Reopened && !p.corrected
	switch {
	case run.Phase == api.Succeeded:
		// The process died between the end of that run and the entry for it.
		_, replayed, err := Replay(ctx, st.Read(context.WithoutCancel(ctx)), run.Name)
		if errors.Is(err, store.ErrUnavailable) {
			return pipeline.Data{}, false, err
		}
		return pipeline.Data{Content: []byte(replayed.Output), Run: run.Name, Warnings: replayed.Warnings}, err != nil, nil
	case reopens:
		err = st.Reopen(ctx, run.Name)
	case run.Phase.Final(), p.corrected:
		return pipeline.Data{}, true, nil // One that is still open is cancelled when its parent ends.
	}
	if err != nil {
		return pipeline.Data{}, false, err
	}
	child, err := p.resumeChild(ctx, call, run)
	if err != nil {
		return pipeline.Data{}, false, err
	}
	child.Reopened = reopens
	return p.attemptChild(ctx, call, child)
}

// attemptChild makes one attempt, and stores how it has ended. again says that the step needs a new run at once.
func (p *performer) attemptChild(ctx context.Context, call *pipeline.Call, a *Attempt) (_ pipeline.Data, again bool, _ error) {
	childCtx, cancel, release := p.pipeline.Agent.InFlight.Track(ctx, a.Run.Name, CheckNow)
	defer release()
	a.Cancel = cancel
	result, err := p.pipeline.Agent.Run(childCtx, a)

	if a.Reopened && err != nil && !agent.Resumable(err) && !agent.IsPermanent(err) {
		err = retry.StartAgain(err.Error()) // Its journal leads straight back to the old failure.
	}
	// The attempts are the parent's, and a step that may fail has only one.
	judged := retry.Attempt{
		Err: err, Interrupted: childCtx.Err() != nil, Attended: a.Terminal != nil,
		Earlier: p.attempt.Run.Attempts, Max: p.attempt.MaxAttempts,
	}
	if call.Step.OnError == api.OnErrorContinue {
		judged.Max = 1
	}
	if fails(retry.Decide(judged)) {
		err = p.pipeline.Agent.stepFailure(ctx, a, err)
		judged.Err = err
	}
	decision := retry.Decide(judged)
	a.Run.Phase, a.Run.Error = phaseAfter(decision), ""
	if err != nil {
		a.Run.Error = p.pipeline.Actions.Secrets.Scrub(err.Error())
	}
	if decision.SpendsAttempt() {
		a.Run.Attempts++
	}
	if saveErr := p.save(ctx, a, result.Unsaved); saveErr != nil {
		return pipeline.Data{}, false, saveErr
	}
	data := pipeline.Data{Content: []byte(result.Output), Run: a.Run.Name, Warnings: result.Warnings}
	switch {
	case decision.Action == retry.Restart:
		return data, true, errors.New(a.Run.Error)
	case decision.Action == retry.Interrupt && ctx.Err() == nil:
		return data, false, retry.Permanent(fmt.Errorf("%s was cancelled", a.Run.Ref()))
	case decision.Action == retry.Retry:
		// Whatever this run needs, its parent goes on from its own journal.
		return data, false, errors.New(a.Run.Error)
	}
	return data, false, err
}

func phaseAfter(d retry.Decision) api.Phase {
	switch {
	case d.Action == retry.Finish:
		return api.Succeeded
	case d.Action == retry.Park:
		return api.Parked
	case d.Action == retry.Wait, d.Action == retry.Interrupt, d.Resume:
		return api.Waiting // The store cancels it if its parent ends.
	}
	return api.Failed
}

func (p *performer) save(ctx context.Context, a *Attempt, progress store.Progress) error {
	agents := p.pipeline.Agent
	defer agents.Budgets.Charged(a.Run.Agent, a.Run.Model)
	return Persist(ctx, p.pipeline.Store, agents.Runner.Log, a, "the run of a step", func(ctx context.Context) error {
		return p.pipeline.Store.Record(ctx, a.Run, progress, new(bool))
	})
}
