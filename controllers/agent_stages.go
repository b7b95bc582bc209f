package controllers

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/eval"
	"leather/internal/agent/models"
	"leather/internal/base/task"
	"leather/internal/spec/rollout"
	"leather/internal/work/budget"
	"leather/internal/work/shadow"
	"leather/store"
)

// shadowPriority puts a shadow's calls behind those of any real work.
const shadowPriority = math.MinInt32

// stageTasks keeps the background work of the agents' rollouts going on the leader.
type stageTasks struct {
	deps     Dependencies
	tasks    *task.Group
	resolver *agentResolver
}

// ensure runs the agent's shadow while it has one, and has the agent looked at whenever a stage of it may have news.
func (t stageTasks) ensure(state *rollout.State) {
	name, stage := state.Agent, state.Shadow()
	if !t.deps.Node.Leader() || stage == nil && state.Canary() == nil {
		t.stop(name)
		return
	}
	t.tasks.Ensure("stages of "+name, "", func(ctx context.Context) { t.follow(ctx, name) })
	if stage == nil {
		t.tasks.Stop("shadow of " + name)
		return
	}
	t.tasks.Ensure("shadow of "+name, strconv.Itoa(stage.Trial), t.newShadow(name, state.Declared, stage.Trial).Run)
}

func (t stageTasks) stop(name string) {
	t.tasks.Stop("stages of " + name)
	t.tasks.Stop("shadow of " + name)
}

func (t stageTasks) follow(ctx context.Context, name string) {
	changed, stop := t.deps.Store.Watch(store.Rollouts, store.Ratings)
	defer stop()
	for ctx.Err() == nil {
		t.deps.Loop.Requeue(api.Ref{Kind: api.KindAgent, Name: name})
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (t stageTasks) newShadow(name, revision string, trial int) *shadow.Shadow {
	d, ref := t.deps, api.Ref{Kind: api.KindAgent, Name: name}
	model := func(model string) agent.Model {
		client := rollout.Client(d.Models, model, models.Caller{Queue: "shadow of " + name, Priority: shadowPriority})
		return budget.Account{Budgets: d.Engine.Budgets, Owner: ref, Agent: name}.Model(client, model)
	}
	resolve := func(r store.Reader, owner api.Ref) (shadow.Revisions, error) {
		return t.revisions(r, name, revision, owner)
	}
	return &shadow.Shadow{
		Agent: name, Trial: trial, Store: d.Store, Guard: d.Node.CheckLeader, Resolve: resolve,
		Harness: eval.Harness{Tools: d.Tools, Secrets: d.Secrets, Model: model},
	}
}

// revisions is [shadow.Shadow.Resolve] for an agent whose candidate is the given revision.
func (t stageTasks) revisions(r store.Reader, name, revision string, owner api.Ref) (both shadow.Revisions, err error) {
	catalog := t.resolver.active.filter(t.deps.Loop.Catalog())
	resolver := agent.Resolver{Catalog: catalog, Defaults: t.resolver.settings().AgentDefaults()}
	a := api.Lookup[*api.Agent](catalog, api.KindAgent, name)
	if a == nil || rollout.Capture(agent.Basis{Catalog: catalog, Agent: a, Defaults: resolver.Defaults}).Revision != revision {
		return both, errors.New("the agent has been edited")
	}
	job, runsIt := overridesOf(catalog, owner, name)
	if !runsIt {
		return both, nil
	}
	serving := rollout.Serving(r, func(name string) []*api.Eval { return rollout.Gates(catalog.List(api.KindEval), name) })
	resolver.TeamView = orDeclared(serving)
	both.Candidate, err = resolver.Resolve(a, job)
	if err != nil {
		return both, fmt.Errorf("it cannot run for %s: %w", owner, err)
	}
	resolver.View = serving
	both.Serving, _ = resolver.Resolve(a, job) // Its stored runs are of use even if it cannot run now.
	return both, nil
}

// overridesOf returns the Lifecycle that the owner of a run lays over an agent, or nil, and whether it still runs that agent.
func overridesOf(catalog api.Catalog, owner api.Ref, name string) (job *api.Lifecycle, runsIt bool) {
	obj := catalog.Get(owner)
	if obj == nil {
		return nil, false
	}
	runs := api.KindOf(obj).Runs
	if runs == nil {
		return nil, true
	}
	agentName, lifecycle := runs(obj)
	if lifecycle == "" {
		return nil, agentName == name
	}
	job = api.Lookup[*api.Lifecycle](catalog, api.KindLifecycle, lifecycle)
	return job, job != nil && agentName == name
}
