package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/models"
	"leather/internal/work/subagent"
	"leather/llm"
	"leather/store"
)

// kin is an attempt's place in a family of runs.
type kin struct {
	// parent is nil for a run that is no subagent.
	parent *attempt
	// hold ends when a child should stop at its next model call.
	hold context.Context
	// own and below count the tokens of the run and of its descendants.
	own, below atomic.Int64

	// once is set on the root if a command waits for it.
	once *Once
	// floor holds a token while the root waits for a child. Whoever takes it may ask the command's user.
	floor chan struct{}
	// asking is the root's context. A question outlives the child that put it, as a read cannot be called off.
	asking context.Context
}

func (a *attempt) root() *attempt {
	for a.parent != nil {
		a = a.parent
	}
	return a
}

// parked is why a child waits: the approval that the root has to ask for.
type parked struct{ approval *api.Approval }

func (p *parked) Error() string { return "its call of " + p.approval.Tool + " needs approval" }
func (p *parked) Unwrap() error { return agent.ErrParked }

// runFamily runs the agent with its children, and returns once none of them runs.
func (a *attempt) runFamily(ctx context.Context, req agent.Request) (result agent.Result, err error) {
	if a.parent == nil {
		a.hold, a.asking, a.floor = context.Background(), ctx, make(chan struct{}, 1)
	}
	family, ctx := subagent.New(ctx, subagent.Parent{
		Store: a.Store, Tools: a.Tools, Limits: a.Subagents, Run: a.run.Name, Root: a.root().run.Name,
		Definition: req.Definition, Hold: a.hold, Execute: a.carryChild, Idle: a.yieldFloor,
		Encode: func(d *agent.Definition) (store.Blob, error) { return Recipe{Definition: d}.blob() },
	})
	defer func() {
		family.Close(a.waitsOut(err) || a.parent == nil && a.once == nil && err != nil && agent.Resumable(err))
		if child, ok := errors.AsType[*parked](err); ok {
			a.asks = child.approval
		}
		if a.below.Load() > 0 {
			below, _ := a.usageBelow() // it only adds to what is shown
			result.Usage.Add(below)
		}
	}()
	if len(req.History.Past) > 0 {
		below, err := a.usageBelow()
		if err != nil {
			return result, outage(err)
		}
		a.own.Store(a.run.Usage.Total())
		a.below.Store(below.Total())
		if err := family.Resume(); err != nil {
			return result, outage(err)
		}
	}
	req.Guards.Spend = a.spend
	runner := agent.Runner{Tools: a.Tools, Secrets: a.Secrets, Log: a.Log, CacheDir: a.CacheDir, HookEnv: a.hookEnv}
	if a.root().once != nil {
		runner.CacheDir = "" // someone waits for a fresh answer
	}
	if result, err = runner.Run(ctx, req); len(result.Last) > 0 && family.Started() {
		// What has been paid for does not wait for the children to stop.
		err, result.Last = req.History.Journal.Append(ctx, result.Last...), nil
	}
	return result, err
}

// waitsOut reports whether an attempt's error only puts the run off. A command waits for nothing.
func (a *attempt) waitsOut(err error) bool {
	return err != nil && a.root().once == nil && (errors.Is(err, agent.ErrParked) || agent.IsOutage(err) || a.stalled)
}

func (a *attempt) usageBelow() (sum api.Usage, err error) {
	runs, err := a.Store.Read(context.Background()).Runs(store.RunFilter{Root: a.root().run.Name})
	for _, run := range runs {
		if strings.HasPrefix(run.Name, a.run.Name+"-") {
			sum.Add(run.Usage)
		}
	}
	return sum, err
}

// spend counts tokens against the tokensPerRun of the run and of each above it.
// The agent itself judges a run that has spent alone.
func (a *attempt) spend(tokens int64) (err error) {
	a.own.Add(tokens)
	for p := a; p != nil; p = p.parent {
		if p != a {
			p.below.Add(tokens)
		}
		below, limit := p.below.Load(), p.recipe.Definition.TokensPerRun
		if total := p.own.Load() + below; limit > 0 && total > limit && (below > 0 || p != a) {
			err = fmt.Errorf("%s and its subagents spent %d tokens, and its budget tokensPerRun is %d", p.recipe.Definition.Agent, total, limit)
		}
	}
	return err
}

// carryChild is [subagent.Parent.Execute].
func (a *attempt) carryChild(ctx, hold context.Context, run *api.Run) error {
	c := &attempt{Engine: a.Engine, job: &Job{owner: a.job.owner, timeout: run.Subagent.Timeout.Std()},
		run: run, resumed: true, announced: a.announced, ownOutbox: a.ownOutbox, kin: kin{parent: a, hold: hold}}
	ctx, release := c.track(ctx)
	defer release()
	var result agent.Result
	run.Phase, run.Error, run.Node = api.Running, "", a.nodeName()
	err := c.saveChild(ctx)
	if err == nil {
		c.recipe, err = recipeOf(a.Store.Read(context.WithoutCancel(ctx)), run.Name)
	}
	if err = outage(err); err == nil {
		// A chat reads its skills at each turn, so the catalog may not hold the family's.
		for _, member := range a.root().recipe.Definition.Members() {
			c.recipe.Definition.Library.Share(member.Library)
		}
		c.recipe.Definition.Library.Reopen(a.Catalog)
		a.repoint(c.recipe.Definition, a.root().recipe.Definition)
		result, err = c.execute(ctx, c.equipChild)
	}
	var held error
	switch {
	case err == nil:
		run.Phase, run.Subagent.Result = api.Succeeded, subagent.Clip(result.Output, a.Subagents.MaxResultChars)
	case ctx.Err() != nil:
		// The store cancels it if its parent has ended for good.
		run.Phase, held = api.Waiting, context.Cause(ctx)
	case errors.Is(err, agent.ErrParked):
		run.Phase, held = api.Parked, &parked{c.asks}
	case c.waitsOut(err):
		run.Phase, held = api.Waiting, err
	default:
		run.Phase, run.Subagent.TimedOut = api.Failed, errors.Is(err, agent.ErrTimedOut)
	}
	if err != nil {
		run.Error = a.Secrets.Scrub(cmp.Or(held, err).Error())
	}
	if held == nil {
		run.Attempts++
	}
	if err := c.saveChild(ctx); err != nil || run.Phase == api.Cancelled {
		return err
	}
	return held
}

func (a *attempt) saveChild(ctx context.Context) error {
	save := func(tx *store.Tx) error { return tx.UpdateRun(a.run) }
	if a.ownOutbox {
		return a.Store.Update(context.WithoutCancel(ctx), save)
	}
	return a.persist(ctx, "a subagent's state", save)
}

// equipChild gives a child the root's way to models and to approval.
func (a *attempt) equipChild(req *agent.Request) {
	root := a.root()
	req.Model = a.line(models.Caller{Interactive: root.once != nil, Priority: root.job.priority, Queue: root.job.owner.String()})
	switch o := root.once; {
	case o == nil:
		req.Model, req.Guards.Approve = holdable{req.Model, a.hold}, a.approve
	case o.Model != nil:
		req.Model = o.Model
	}
	if root.once != nil && root.once.Ask != nil {
		req.Guards.Approve = a.askForChild
	}
}

// yieldFloor lets the children ask their questions until resume is called, which waits for an open one.
func (a *attempt) yieldFloor() (resume func()) {
	if a.parent != nil {
		return func() {}
	}
	a.floor <- struct{}{}
	return func() { <-a.floor }
}

func (a *attempt) askForChild(ctx context.Context, call agent.Call) (agent.Decision, error) {
	root := a.root()
	select {
	case <-root.floor:
	case <-ctx.Done():
		return agent.Decision{}, context.Cause(ctx)
	}
	defer func() { root.floor <- struct{}{} }()
	call.Risk = strings.TrimSuffix(fmt.Sprintf("%s (%s) asks: %s", a.run.Subagent.ID, cmp.Or(a.run.Subagent.Name, a.run.Agent), call.Risk), ": ")
	return a.ask(root.asking, *root.once, call)
}

// holdable is a model whose calls end when hold does.
type holdable struct {
	agent.Model
	hold context.Context
}

// Complete implements [agent.Model].
func (h holdable) Complete(ctx context.Context, req llm.Request, waiting func() func()) (*llm.Reply, error) {
	if err := context.Cause(h.hold); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.hold, cancel)()
	reply, err := h.Model.Complete(ctx, req, waiting)
	if err != nil {
		err = cmp.Or(context.Cause(h.hold), err)
	}
	return reply, err
}
