package work

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/document"
	"leather/internal/base/task"
	"leather/internal/work/budget"
	"leather/internal/work/housekeeping"
	"leather/internal/work/outbox"
	"leather/internal/work/step"
	"leather/store"
)

// Once is a run that a command starts and waits for.
type Once struct {
	Definition *agent.Definition
	// Lifecycle, which may be nil, gives the outputs.
	Lifecycle *api.Lifecycle
	// Trial may be nil.
	Trial   *Trial
	Message string
	Vars    map[string]string
	// AskedBy is the name of the token that has asked for the run, if any.
	AskedBy string
	// Stdin, unless empty, is read as a hide is.
	Stdin string
	// Documents are the files that come with Message.
	Documents []*document.Document
	// Chat is [agent.Task.Chat].
	Chat *agent.Chat
	// Stream, Watch, Ask and Model are those of [step.Terminal].
	Stream func(soFar string)
	Watch  func(*api.Run, agent.Event)
	Ask    func(context.Context, agent.Call) (d agent.Decision, by string, err error)
	Model  agent.Model
}

// Commands carries out the runs that have no item, because someone waits for them.
type Commands struct {
	runs        *runner
	outbox      *outbox.Outbox
	housekeeper *housekeeping.Housekeeper
	chores      *task.Group
}

// Run runs an agent or steps now, with no retry, and records the run like any other.
// It then tries the run's deliveries. Those that fail are logged, and stay in the outbox for a server.
func (c *Commands) Run(ctx context.Context, once Once) (Report, error) {
	job, held, err := c.jobsFor(once)
	if err != nil {
		return Report{}, err
	}
	def, fresh := job.recipe.Definition, new(store.NewRun)
	fresh.Run = api.Run{Agent: def.Agent, Revision: def.Revision, Commit: def.Commit, Model: def.ModelRef, AskedBy: once.AskedBy}
	run := &fresh.Run
	run.Name = store.NewID("run")
	a := &step.Attempt{Run: run, Recipe: job.recipe, Timeout: job.timeout, Terminal: once.terminal(def)}
	if once.Trial != nil {
		a.Items, err = c.addItems(ctx, fresh, held, once.Trial.Given)
		if err != nil {
			return Report{}, err
		}
	}
	unlock, err := c.runs.store.LockRun(run.Name)
	if err != nil {
		return Report{}, err
	}
	defer unlock()
	c.housekeeper.Reap(ctx)
	if err := c.start(ctx, fresh, job.recipe); err != nil {
		return Report{}, err
	}
	runCtx, cancel, release := c.runs.inFlight.Track(ctx, run.Name, step.CheckNow)
	defer release()
	c.chores.Ensure("cancellations", "", c.runs.inFlight.FollowCancellations)
	a.Cancel, a.Origin = cancel, fresh.Origin
	defer c.runs.countersMoved(a)

	o := &outcome{job: job, attempt: a, started: time.Now()}
	o.result, o.err = c.runs.step.Run(runCtx, a)
	if once.Trial != nil {
		c.concludeTrial(runCtx, once.Trial, held, o)
	} else {
		c.runs.settler.conclude(runCtx, o)
	}
	if err := c.runs.settler.settle(ctx, o); err != nil {
		return o.report(), err
	}
	c.runs.settler.announcer.nextStages(o)
	c.runs.settler.announcer.report(o.report())
	c.deliver(ctx, o)
	return o.report(), o.err
}

// jobsFor returns the job to run. held is set for a trial, as by [trialJobs].
func (c *Commands) jobsFor(once Once) (job, held *Job, err error) {
	// The recipe is stored as JSON, and must come back the same.
	clean := func(text string) string { return strings.ToValidUTF8(c.runs.settler.secrets.Scrub(text), "\uFFFD") }
	job = &Job{mode: firings}
	job.recipe = step.Recipe{
		Definition: once.Definition, Message: clean(once.Message), Vars: once.Vars, Chat: once.Chat, Stdin: clean(once.Stdin),
	}
	for _, d := range once.Documents {
		scrubbed := *d
		scrubbed.Text, scrubbed.Fields = clean(d.Text), nil
		job.recipe.Documents = append(job.recipe.Documents, &scrubbed)
	}
	if once.Trial != nil {
		return trialJobs(once, job.recipe)
	}
	if once.Lifecycle != nil {
		job.outputs, job.baseDir = once.Lifecycle.Spec.Output, once.Lifecycle.Origin.BaseDir
	}
	return job, nil, nil
}

// start stores the run, unless a daily budget is spent.
func (c *Commands) start(ctx context.Context, fresh *store.NewRun, recipe step.Recipe) (err error) {
	fresh.Definition, err = recipe.Encode()
	if err != nil {
		return err
	}
	withinBudget := func(r store.Reader) error {
		spent, err := budget.Spent(r, c.runs.catalog, fresh.Run.Agent, fresh.Run.Model, r.Now())
		if spent != nil {
			return errors.New(spent.Message)
		}
		return err
	}
	return c.runs.store.Start(store.Fenced(ctx, withinBudget), fresh)
}

func (c *Commands) deliver(ctx context.Context, o *outcome) {
	var tried []string
	for _, item := range o.enqueued() {
		isDelivery := item.Hide == ""
		if !isDelivery || slices.Contains(tried, item.Queue) {
			continue
		}
		tried = append(tried, item.Queue)
		if err := c.outbox.DeliverNow(ctx, item.Queue); err != nil {
			c.runs.settler.log.Warn("delivery failed", "agent", o.job.recipe.Definition.Name,
				"error", fmt.Sprintf("%v; it stays in the outbox for leather serve", err))
		}
	}
}
