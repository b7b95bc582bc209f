package work

import (
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/work/schedule"
	"leather/internal/work/step"
	"leather/store"
)

// intakeMode is how a job gets its items.
type intakeMode int

const (
	// hides: a Curing's queue.
	hides intakeMode = iota
	// firings: a Lifecycle's own queue, which holds its slots.
	firings
	// payloads: a queueInput, taken as items come.
	payloads
	// batches: a queueInput, taken as far as the schedule's firings allow.
	batches
)

// Job is a Curing or a Lifecycle, resolved. It never changes: an edit makes a new one.
type Job struct {
	owner  api.Ref
	mode   intakeMode
	want   store.Want
	recipe step.Recipe
	// encoded is the recipe as JSON, for the runs that add nothing to it.
	encoded store.Blob
	// messages is set if its items are messages to an agent.
	messages *messages

	// maxAttempts is 0 for ever.
	maxAttempts             int
	priority                int
	timeout, collectTimeout time.Duration

	// next is the object form of a Curing's output.
	next     api.CuringOutput
	remember map[string]string
	outputs  []api.Output
	baseDir  string

	// evenCached are the outputs that a cached answer does not skip: a Curing's own.
	evenCached []api.Output
}

// CuringSelector returns the queues that a curing consumes.
func CuringSelector(c *api.Curing) store.Selector {
	return store.Selector{Queue: c.Spec.Queue, Prefix: c.Spec.QueuePrefix}
}

func curingWant(c *api.Curing) store.Want {
	return store.Want{
		Selector: CuringSelector(c), Concurrency: 1, Collect: c.Spec.CollectSize, CollectBy: c.Spec.CollectBy, Flow: curingFlow(c),
	}
}

// CuringJob resolves a curing. Its Lifecycle and its Queue may be nil.
func CuringJob(c *api.Curing, def *agent.Definition, l *api.Lifecycle, q *api.Queue) (job *Job, err error) {
	job = &Job{
		owner: c.Ref(), mode: hides, want: curingWant(c), baseDir: c.Origin.BaseDir,
		recipe:      step.Recipe{Definition: def, PageSize: c.Spec.PageSizeBytes, FanIn: c.Spec.CollectSize > 1 || c.Spec.Batch != nil},
		maxAttempts: c.Spec.MaxAttempts, priority: c.Spec.Priority, next: c.Spec.Output,
		timeout: seconds(c.Spec.TimeoutSeconds), collectTimeout: seconds(c.Spec.CollectTimeoutSeconds),
	}
	job.limitBy(q)
	if l != nil {
		job.outputs, job.baseDir = append(job.outputs, l.Spec.Output...), l.Origin.BaseDir
	}
	job.evenCached = c.Spec.Output.List
	if out := c.Spec.Output; out.Notify != "" {
		job.evenCached = []api.Output{{Type: api.OutputNotify, Backend: out.Notify, On: out.On}}
	}
	job.outputs = append(job.outputs, job.evenCached...)
	job.keepState(c.Spec.Remember, c.Spec.Key != "")
	job.encoded, err = job.recipe.Encode()
	return job, err
}

// LifecycleJob resolves a lifecycle. q, which may be nil, is the Queue of its queueInput.
func LifecycleJob(l *api.Lifecycle, def *agent.Definition, q *api.Queue) (job *Job, err error) {
	job = &Job{
		owner: l.Ref(), mode: firings, recipe: step.Recipe{Definition: def}, baseDir: l.Origin.BaseDir,
		want:        store.Want{Selector: schedule.Selector(l), Concurrency: 1, Serial: true},
		maxAttempts: l.Spec.MaxAttempts, priority: l.Spec.Priority, outputs: l.Spec.Output,
	}
	if l.Spec.QueueInput != "" {
		job.mode, job.want.Serial, job.maxAttempts = batches, false, l.Spec.ItemAttempts()
		if l.Spec.Schedule == "" {
			job.mode = payloads
			job.limitBy(q)
		}
	}
	job.keepState(l.Spec.Remember, false)
	job.encoded, err = job.recipe.Encode()
	return job, err
}

// keepState has the job remember values. Runs that share a state go one at a time, so that each sees what the last has stored.
func (j *Job) keepState(remember map[string]string, hasKeys bool) {
	j.remember, j.recipe.Remembers = remember, len(remember) > 0
	if j.recipe.Remembers && !hasKeys {
		j.want.Concurrency = 1
		j.want.Serial = j.want.Serial || !j.recipe.FanIn && j.mode != batches
	}
}

func (j *Job) limitBy(q *api.Queue) {
	if q == nil {
		return
	}
	j.want.Concurrency = q.Spec.Concurrency
	if q.Spec.MaxAttempts > 0 {
		j.maxAttempts = q.Spec.MaxAttempts
	}
}

func seconds(n *int) time.Duration {
	if n == nil {
		return 0
	}
	return time.Duration(*n) * time.Second
}

// Notifiers returns the names of the Notifiers that the job's outputs go to.
func (j *Job) Notifiers() (names []string) {
	for _, o := range j.outputs {
		if o.Type == api.OutputNotify {
			names = append(names, o.Backend)
		}
	}
	return names
}

// Owner returns the Curing or the Lifecycle.
func (j *Job) Owner() api.Ref { return j.owner }

// Recipe returns what its runs start with.
func (j *Job) Recipe() step.Recipe { return j.recipe }

// Timeout returns the bound on a run or, with steps, on each that has none of its own. It is 0 if there is none.
func (j *Job) Timeout() time.Duration { return j.timeout }
