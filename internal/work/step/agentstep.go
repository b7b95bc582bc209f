package step

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/document"
	"leather/internal/work/budget"
	"leather/internal/work/pipeline"
	"leather/internal/work/retry"
	"leather/internal/work/scope"
	"leather/store"
)

// HideStepInput is the kind of the hide that holds what an agent step reads, unless that is the item.
const HideStepInput = "step"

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

// childAttempt returns an attempt at the run of an agent step.
func (p *performer) childAttempt(call *pipeline.Call, run *api.Run, recipe Recipe) *Attempt {
	parent := p.attempt
	child := &Attempt{
		Run: run, Recipe: recipe, Owner: parent.Owner, Inputs: parent.Inputs, parent: parent.Run,
		Timeout:  cmp.Or(call.Step.Timeout.Std(), parent.Timeout),
		Priority: parent.Priority, Confirm: parent.Confirm, FeedEvent: parent.FeedEvent,
	}
	// The copy is for the trace and the count of crashes, which elements that run at once cannot share.
	if len(parent.Items) > 0 {
		child.Items = []*store.Item{{Item: parent.Items[0].Item, Crashes: p.crashes}}
	}
	if parent.Terminal != nil {
		child.Terminal = p.childTerminal()
	}
	run.Node = parent.Run.Node
	return child
}

// childTerminal lets an agent step ask in its turn. Its text is not streamed, as it is not the run's answer.
func (p *performer) childTerminal() *Terminal {
	terminal := *p.attempt.Terminal
	terminal.Stream = nil
	if ask := terminal.Ask; ask != nil {
		terminal.Ask = func(ctx context.Context, call agent.Call) (agent.Decision, string, error) {
			p.asking.Lock()
			defer p.asking.Unlock()
			return ask(ctx, call)
		}
	}
	return &terminal
}

func (p *performer) newChild(ctx context.Context, call *pipeline.Call, try int) (*Attempt, error) {
	parent, name := p.attempt, runName(call.Key, try)
	def := parent.Recipe.Definition.Agents[call.Step.Agent]
	recipe := Recipe{PageSize: parent.Recipe.PageSize, FanIn: parent.Recipe.FanIn && call.ReadsItem}
	// Only a step's first run goes to a candidate.
	if side := parent.Recipe.Sides[def.Agent]; side.Chosen && try == 1 {
		def, recipe.Sides = side.Pick(def), map[string]Side{def.Agent: side}
	}
	recipe.Definition = def
	fresh := &store.NewRun{Run: api.Run{
		Header: api.NewHeader(api.KindRun, name), Parent: parent.Run.Name, Root: parent.Run.Name, Step: call.ID,
		Agent: def.Agent, Revision: def.Revision, Commit: def.Commit, Model: def.ModelRef, AskedBy: parent.Run.AskedBy,
	}}
	child := p.childAttempt(call, &fresh.Run, recipe)
	values := def.RecordScope(call.Scope)
	child.scope = values
	if err := p.addInput(fresh, &child.Recipe, call); err != nil {
		return nil, err
	}
	var err error
	fresh.Definition, err = child.Recipe.Encode()
	if err != nil {
		return nil, err
	}
	fresh.Origin, err = json.Marshal(Origin{Values: values})
	if err != nil {
		return nil, err
	}
	return child, p.pipeline.Store.Start(store.Fenced(ctx, p.withinBudget(def)), fresh)
}

// withinBudget returns the condition for a new run of an agent. While a daily budget is spent, the step waits.
func (p *performer) withinBudget(def *agent.Definition) func(store.Reader) error {
	return func(r store.Reader) error {
		spent, err := budget.Spent(r, p.pipeline.Agent.Catalog, def.Agent, def.ModelRef, r.Now())
		if spent != nil {
			return retry.PostponedFor(budgetRecheck, errors.New(spent.Message))
		}
		return err
	}
}

// budgetRecheck is how soon a step looks again at a spent budget, which may be raised at any time.
const budgetRecheck = time.Minute

// addInput gives a new run the hides of the item, or one that holds the step's own input.
// An input with pictures goes into the recipe instead.
func (p *performer) addInput(fresh *store.NewRun, recipe *Recipe, call *pipeline.Call) error {
	parent := p.attempt.Run
	if call.ReadsItem {
		fresh.Run.Hides = parent.Hides
		return nil
	}
	input, illustrated, err := OwnInput(call, p.items)
	if err != nil || illustrated != nil {
		recipe.Documents = []*document.Document{illustrated}
		return err
	}
	hide := api.Hide{
		Header: api.NewHeader(api.KindHide, store.NewID("hide_step")), HideKind: HideStepInput,
		Source: p.attempt.Recipe.Definition.Name, MediaType: input.MediaType,
	}
	fresh.Hides = []store.NewHide{{Hide: hide, Content: store.NewBlob(input.Content)}}
	fresh.Run.Hides = []string{hide.Name}
	return nil
}

// OwnInput returns what an agent step reads in the place of the items. illustrated stands for it if it quotes their pictures.
func OwnInput(call *pipeline.Call, items []scope.Item) (input pipeline.Data, illustrated *document.Document, err error) {
	input, err = call.Input()
	if err != nil {
		return input, nil, err
	}
	if call.Step.Input != "" || call.Step.ForEach != "" {
		images, err := imagesQuotedIn(input.Content, items)
		if err != nil || len(images) > 0 {
			return input, &document.Document{Text: string(input.Content), Images: images}, err
		}
	}
	if call.Step.Input != "" || input.Run != "" {
		// What a template or an agent has written stays as it is, even if it looks like a page or a mail.
		input.MediaType = cmp.Or(input.MediaType, "text/plain")
	}
	return input, nil, nil
}

func (p *performer) resumeChild(ctx context.Context, call *pipeline.Call, run *api.Run) (*Attempt, error) {
	r := p.pipeline.Store.Read(context.WithoutCancel(ctx))
	recipe, err := ReadRecipe(r, run.Name)
	if err != nil {
		return nil, err
	}
	child := p.childAttempt(call, run, recipe)
	child.Current = p.attempt.Recipe.Definition.Agents[call.Step.Agent]
	child.scope, err = readScope(r, run, recipe)
	if err != nil {
		return nil, err
	}
	run.Phase, run.Error = api.Running, ""
	return child, p.save(ctx, child, store.Progress{})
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
