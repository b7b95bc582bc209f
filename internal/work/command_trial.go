package work

import (
	"cmp"
	"context"
	"slices"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/work/retry"
	"leather/internal/work/step"
	"leather/store"
)

// Trial makes a command's run that of a Curing or a Lifecycle as a server would do it, with its scope and its state.
// It still feeds no queue and remembers nothing, so that it disturbs no work.
type Trial struct {
	// Curing is nil for a Lifecycle or an agent.
	Curing *api.Curing
	Given  Given
	// DryRun, if set, keeps everything else from the world too.
	DryRun *DryRun
	// OnStep is told of each entry in the journal of the steps, and OnUnsent of all that is held back.
	OnStep   func(agent.Step)
	OnUnsent func(Unsent)
}

// trialJobs returns the job that a trial runs, and the one that has the outputs which it only tells of.
func trialJobs(once Once, recipe step.Recipe) (live, held *Job, err error) {
	t, def := once.Trial, recipe.Definition
	if t.DryRun != nil {
		def = withoutHooks(def, t.OnUnsent)
	}
	switch {
	case t.Curing != nil:
		held, err = CuringJob(t.Curing, def, once.Lifecycle, nil)
	case once.Lifecycle != nil:
		held, err = LifecycleJob(once.Lifecycle, def, nil)
	default:
		held = &Job{mode: firings}
	}
	if err != nil {
		return nil, nil, err
	}
	recipe.Definition, recipe.PageSize = def, held.recipe.PageSize
	recipe.FanIn, recipe.Remembers = held.recipe.FanIn, held.recipe.Remembers
	held.recipe = recipe
	live = held.withoutOutputs()
	if t.Curing == nil {
		live.owner = api.Ref{}
	}
	if t.DryRun == nil {
		isQueue := func(o api.Output) bool { return o.Type == api.OutputQueue }
		live.mode, live.outputs = held.mode, slices.DeleteFunc(slices.Clone(held.outputs), isQueue)
		held.outputs = slices.DeleteFunc(slices.Clone(held.outputs), func(o api.Output) bool { return !isQueue(o) })
	}
	return live, held, nil
}

// addItems gives a new run its items, their hides and the state of their key.
func (c *Commands) addItems(ctx context.Context, fresh *store.NewRun, job *Job, given Given) (items []*store.Item, err error) {
	st := c.runs.store
	inMemory, err := job.Items(given, c.runs.settler.secrets, st.Now())
	if err != nil {
		return nil, err
	}
	for _, it := range inMemory {
		items = append(items, &store.Item{Item: it.Item})
		hide, _ := it.Hide() // What is in memory is always read.
		content, _ := it.Content()
		if hide != nil {
			fresh.Hides = append(fresh.Hides, store.NewHide{Hide: *hide, Content: store.NewBlob(content)})
			fresh.Run.Hides = append(fresh.Run.Hides, hide.Name)
		}
	}
	fresh.Origin, err = step.NewOrigin(st.Read(ctx), job.owner, job.recipe, items)
	return items, err
}

// concludeTrial tells of the outputs that are held back. One that cannot be filled in fails the run, as it would on a server.
func (c *Commands) concludeTrial(ctx context.Context, t *Trial, held *Job, o *outcome) {
	settler := c.runs.settler
	r, out := c.runs.store.Read(context.WithoutCancel(ctx)), settler.newOutputs(held, o.attempt)
	var unsent []Unsent
	if o.err == nil {
		unsent, o.err = out.preview(ctx, r, o.result)
		o.err = retry.PermanentUnlessOutage(o.err)
	}
	if o.err != nil && ctx.Err() == nil {
		unsent = out.previewFailure(ctx, step.InputOf(r, held.recipe, o.attempt.Items), settler.secrets.Scrub(o.err.Error()))
	}
	for _, one := range unsent {
		t.OnUnsent(one)
	}
	if t.DryRun != nil {
		o.result.Warnings = nil // They would become events, which a server may send on.
	}
	settler.conclude(ctx, o)
	if change := o.products.onChange; change != nil && t.Curing != nil {
		change.Key = "command/" + change.Key // The server's next answer is compared with its own last.
	}
}

// terminal returns the command's side of the run.
func (once Once) terminal(def *agent.Definition) *step.Terminal {
	terminal := &step.Terminal{Stream: once.Stream, Watch: once.Watch, Ask: once.Ask, Model: once.Model}
	t := cmp.Or(once.Trial, &Trial{})
	terminal.OnStep = t.OnStep
	if t.DryRun != nil {
		terminal.StandIn = t.DryRun.standIn(def, t.OnUnsent)
	}
	return terminal
}
