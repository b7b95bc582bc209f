package step

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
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
	if err != nil {
		return err
	}
	if illustrated != nil {
		recipe.Documents = []*document.Document{illustrated}
		return nil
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
