package step

import (
	"context"
	"fmt"
	"runtime/debug"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/models"
	"leather/internal/agent/tools"
	"leather/internal/spec/config"
	"leather/internal/spec/git"
	"leather/internal/work/budget"
	"leather/internal/work/derive"
	"leather/internal/work/retry"
	"leather/store"
)

// Agent is the step that runs an agent, with its subagents.
type Agent struct {
	Runner    agent.Runner
	Store     *store.Store
	Catalog   api.Catalog
	Models    *models.Pool
	Budgets   *budget.Budgets
	Hooks     *Hooks
	InFlight  *InFlight
	Telemetry Telemetry
	Subagents config.Subagents
}

// Run implements [Step].
func (s *Agent) Run(ctx context.Context, a *Attempt) (Result, error) {
	if a.Current != nil {
		a.Current = a.Recipe.Sides[a.Run.Agent].Pick(a.Current)
		s.reopen(a.Recipe.Definition, a.Current)
		if err := s.checkCanary(ctx, a); err != nil {
			return Result{}, err
		}
		if s.lacksTools(a.Recipe.Definition) && !s.lacksTools(a.Current) {
			return Result{}, retry.StartAgain("its model takes no tools; its item starts again on the current revision")
		}
	}
	return s.run(ctx, newRoot(ctx, a))
}

// run makes an attempt at one member of a family.
func (s *Agent) run(ctx context.Context, m *member) (result Result, err error) {
	bill := &bill{budgets: s.Budgets, catalog: s.Catalog, owner: m.attempt.Owner, payer: m.root().attempt.Run.Agent}
	ctx, meter := s.Telemetry.startMeter(ctx, s.Store, s.Catalog, m, bill)
	defer func() {
		if p := recover(); p != nil {
			s.Runner.Log.Error("run panicked", "run", m.attempt.Run.Name, "panic", p, "stack", string(debug.Stack()))
			err = fmt.Errorf("the run panicked: %v; this is a bug in leather, and the log has the stack", p)
		}
		result.Traceparent = meter.traceparent()
		meter.end(ctx, err)
	}()
	req, err := s.request(ctx, m, bill, meter)
	if err != nil {
		return result, err
	}
	journal := newJournal(ctx, s.Store, s.Runner.Log, m.attempt, bill, req.History.Past)
	req.History.Journal = journal
	transcript, err := s.runWithChildren(tools.WithAgent(ctx, req.Definition.Name), m, req, journal)
	result = Result{Output: transcript.Output, Cached: transcript.Cached, Warnings: transcript.Warnings, Transcript: transcript}
	if err != nil {
		return result, err
	}
	result.Unsaved, err = bill.charge(m.attempt.Run, transcript.Last)
	return result, err
}

// request reads back what the run was given and has journalled, and connects it to its model, approvals and observers.
func (s *Agent) request(ctx context.Context, m *member, bill *bill, meter *meter) (req agent.Request, err error) {
	a, r := m.attempt, s.Store.Read(context.WithoutCancel(ctx))
	req.Task, err = readTask(r, a.Run, a.Recipe, a.Inputs, derive.Keeping(ctx, s.Store))
	if err != nil {
		return req, err
	}
	if a.Current != nil {
		req.History.Past, err = readJournal(r, a.Run.Name)
		if err != nil {
			return req, err
		}
	}
	req.Definition = s.atCommit(ctx, a.Run, req.Definition)
	req.Timeout = a.Timeout
	req.Scope = m.root().attempt.scope
	req.History.LeaveLast = m.parent == nil
	req.Model = meter.wrap(s.model(m, bill))
	req.Guards = agent.Guards{Approve: approver(s.Store, m), Spend: m.spend}
	if a.Confirm != nil {
		req.Guards.Confirm = func() error { return a.Confirm(ctx) }
	}
	req.Observer.OnEvent = func(e agent.Event) {
		meter.count(e)
		s.Telemetry.publish(a, e)
	}
	req.Observer.OnHook = func(hook string, err error) { s.Hooks.record(a, hook, err) }
	req.Observer.OnText = a.Stream
	if a.Terminal != nil && m.parent == nil {
		req.Observer.OnText = a.Terminal.Stream
	}
	return req, nil
}

func (s *Agent) model(m *member, bill *bill) agent.Model {
	a := m.attempt
	if a.Terminal != nil && a.Terminal.Model != nil {
		return a.Terminal.Model
	}
	caller := models.Caller{Run: a.Run.Name, Interactive: a.Terminal != nil}
	if a.Terminal == nil {
		caller.Priority, caller.Queue = a.Priority, a.Owner.String()
	}
	client := s.Models.Client(a.Recipe.Definition.ModelRef, caller)
	client.Before = bill.beforeCall
	if m.parent != nil && a.Terminal == nil {
		return pausableModel{client, m.pause}
	}
	return client
}

// atCommit returns the definition with its directories in a checkout of its own commit, which later commits leave alone.
// What is stored keeps the Source's work directory, and that serves when the commit is no longer to be had.
func (s *Agent) atCommit(ctx context.Context, run *api.Run, def *agent.Definition) *agent.Definition {
	if def.Commit == "" {
		return def
	}
	move, err := git.Pin(ctx, s.Store.Dir(), def.BaseDir, def.Commit)
	if err != nil {
		s.Runner.Log.Warn("cannot check out the run's commit; it uses the files of the applied one",
			"run", run.Name, "commit", def.Commit, "error", err)
		return def
	}
	moved := *def
	moved.BaseDir = move(def.BaseDir)
	moved.Workspace.Dir = move(def.Workspace.Dir)
	moved.Library = def.Library.Moved(move)
	return &moved
}
