package controllers

import (
	"errors"

	"leather/api"
	"leather/internal/work"
	"leather/internal/work/step"
	"leather/reconciler"
	"leather/store"
)

// consumers starts and stops the engine's consumer of a Curing or a Lifecycle.
type consumers struct {
	running *work.Consumers
	hooks   *step.Hooks
	store   *store.Store
}

func newConsumers(m *Manager) consumers {
	return consumers{running: m.deps.Engine.Consumers, hooks: m.deps.Engine.Hooks, store: m.deps.Store}
}

// ensure keeps a consumer on the job, and says what holds its runs up.
func (c consumers) ensure(p *reconciler.Pass, job *work.Job, resolved resolvedWork) error {
	c.running.Ensure(job)
	failing, err := c.hooks.Failing(p.Context(), job.Owner(), resolved.def)
	if failing != "" {
		p.Degrade(api.AlertHookFailed, "%s", failing) // that stops no run
	}
	if err != nil {
		return err
	}
	for _, agent := range resolved.agents {
		if err := checkBudget(p, c.store, agent.def.Agent, agent.servingModel); err != nil {
			return err
		}
	}
	return nil
}

// pause drains a consumer that cannot go on, and returns why.
// One whose dependency has just been edited carries on until that is settled.
func (c consumers) pause(owner api.Ref, why error) error {
	if !reconciler.Undecided(why) {
		c.running.Drain(owner)
	}
	return why
}

// queueLimits returns the Queue that governs a queue, or nil. It waits while that is suspended.
func queueLimits(p *reconciler.Pass, active *activeSources, queue string) (*api.Queue, error) {
	q := api.QueueLimits(active.filter(p), queue)
	if q != nil && api.IsSuspended(q) {
		return nil, whyUnusable(p, q.Ref())
	}
	return q, nil
}

// checkNotifiers marks a job Degraded for each Notifier that cannot send. That stops no run.
func checkNotifiers(p *reconciler.Pass, job *work.Job) error {
	for _, name := range job.Notifiers() {
		err := p.Need(api.Ref{Kind: api.KindNotifier, Name: name})
		if why, ok := errors.AsType[*reconciler.NotReady](err); ok {
			p.Degrade(why.Reason, "notifying %s", why.Message)
		} else if err != nil {
			return err
		}
	}
	return nil
}
