package step

import (
	"cmp"
	"context"
	"sync"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/base/expr"
	"leather/internal/work/derive"
	"leather/internal/work/pipeline"
	"leather/internal/work/scope"
	"leather/store"
)

// Pipeline is the [Step] of every run. It builds the run's scope, and goes through its steps.
//
// An agent that is the only step works in the run itself. Any other gets a run of its own below that, so that each has its own
// revision, journal and budget.
type Pipeline struct {
	Store   *store.Store
	Agent   *Agent
	Actions pipeline.Actions
}

// Run implements [Step].
func (p *Pipeline) Run(ctx context.Context, a *Attempt) (result Result, err error) {
	origin, err := readOrigin(a.Run, a.Origin, a.Items)
	if err != nil {
		return result, err
	}
	input := origin.input(p.Store.Read(context.WithoutCancel(ctx)), derive.Keeping(ctx, p.Store), a.Run, a.Recipe, a.Inputs)
	if a.Recipe.Definition.HasSteps() {
		result, err = p.runSteps(ctx, a, input)
	} else {
		a.scope = input.Scope
		result, err = p.Agent.Run(ctx, a)
		result.Scope = withOutput(input.Scope, result.Output)
	}
	result.Key = origin.Key()
	return result, err
}

func withOutput(variables expr.Scope, output string) expr.Scope {
	variables[api.ScopeOutput] = expr.Lazy(sync.OnceValues(func() (any, error) { return expr.Parse([]byte(output)), nil }))
	return variables
}

func (p *Pipeline) runSteps(ctx context.Context, a *Attempt, input Input) (result Result, err error) {
	ctx, meter := p.Agent.Telemetry.startPipelineMeter(ctx, p.Store, a)
	defer func() { meter.end(ctx, err) }()
	run := pipeline.Run{ID: a.Run.Name, Scope: input.Scope, Item: input.Item, Scrub: p.Actions.Secrets.Scrub}
	began := a.Run.Revision
	if a.Current != nil {
		run.Past, err = p.resume(ctx, a)
		if err != nil {
			return result, err
		}
	}
	root := newRoot(ctx, a)
	bill := &bill{budgets: p.Agent.Budgets, catalog: p.Agent.Catalog, owner: a.Owner}
	steps := &performer{pipeline: p, attempt: a, items: input.items, def: p.Agent.atCommit(ctx, a.Run, a.Recipe.Definition)}
	steps.corrected = a.Reopened && a.Run.Revision != began
	if len(a.Items) > 0 {
		steps.crashes = a.Items[0].Crashes
	}
	run.Steps, run.Perform = a.Recipe.Definition.Steps, steps.perform
	run.Journal = newJournal(ctx, p.Store, p.Agent.Runner.Log, a, bill, nil)
	run.Approve = steps.inTurn(approver(p.Store, root))
	run.Observe = meter.observe
	if a.Terminal != nil {
		run.Watch = a.Terminal.showStep
	}
	if a.Terminal != nil && a.Terminal.StandIn != nil {
		run.Steps, run.Instead = pipeline.InOrder(run.Steps), a.Terminal.StandIn.Step
	}

	outcome, err := pipeline.Execute(ctx, run)
	result = Result{Scope: outcome.Scope, Warnings: outcome.Warnings, NoOutput: outcome.Output == nil}
	result.BeganToWait, result.Traceparent = outcome.BeganToWait, meter.span.Traceparent()
	if outcome.Output != nil {
		result.Output, result.MediaType = string(outcome.Output.Content), outcome.Output.MediaType
		result.Unknown = outcome.Output.Unknown
	}
	result.Transcript = agent.Result{Output: result.Output, Warnings: result.Warnings, Usage: p.usageOf(ctx, a)}
	unsaved, encodeErr := bill.charge(a.Run, outcome.Unsaved)
	result.Unsaved = unsaved
	return result, cmp.Or(err, encodeErr)
}

// usageOf returns what the agents of a run's steps have spent. It is only reported, so a store that is away makes it zero.
func (p *Pipeline) usageOf(ctx context.Context, a *Attempt) api.Usage {
	if len(a.Recipe.Definition.Agents) == 0 {
		return api.Usage{}
	}
	stored, err := p.Store.Read(context.WithoutCancel(ctx)).Run(a.Run.Name)
	if err != nil {
		return api.Usage{}
	}
	return stored.Usage
}

// resume returns the journal. The run goes on with the steps as they are now, so that a correction reaches it,
// unless those that it has finished no longer line up with them.
func (p *Pipeline) resume(ctx context.Context, a *Attempt) ([]agent.Step, error) {
	past, err := readJournal(p.Store.Read(context.WithoutCancel(ctx)), a.Run.Name)
	if err != nil {
		return nil, err
	}
	stored, current := a.Recipe.Definition, a.Current
	if !current.HasSteps() || !pipeline.Follows(stored.Steps, current.Steps, past) {
		p.reopenStored(stored, current)
		return past, nil
	}
	a.Recipe.Definition = current
	if current.Revision == stored.Revision {
		return past, nil
	}
	encoded, err := a.Recipe.Encode()
	if err != nil {
		return nil, err
	}
	a.Run.Revision, a.Run.Commit = current.Revision, current.Commit
	return past, Persist(ctx, p.Store, p.Agent.Runner.Log, a, "a run's steps", func(ctx context.Context) error {
		return p.Store.Redefine(ctx, a.Run, encoded)
	})
}

// reopenStored readies steps that were read from the store. An agent that is still in use is taken as it is now.
func (p *Pipeline) reopenStored(stored, current *agent.Definition) {
	for _, member := range stored.Members() {
		member.Library.Reopen(p.Agent.Catalog)
	}
	for _, serving := range current.StepAgents() {
		if stored.Agents[serving.Agent] != nil {
			stored.Agents[serving.Agent] = serving
		}
	}
}

// performer does the steps of one attempt.
type performer struct {
	pipeline *Pipeline
	attempt  *Attempt
	items    []scope.Item
	// def has the directory and the tools of the steps that are not agents.
	def *agent.Definition
	// corrected says that the run has been requeued after an edit, so what its unfinished agents have done is out of date.
	corrected bool
	// crashes is how often the process had died on the item when the attempt began.
	crashes int
	// asking is held while a person at a terminal is asked.
	asking sync.Mutex
}

func (p *performer) perform(ctx context.Context, call *pipeline.Call) (pipeline.Data, error) {
	if confirm := p.attempt.Confirm; confirm != nil {
		if err := confirm(ctx); err != nil {
			return pipeline.Data{}, err
		}
	}
	if call.Step.Action() == api.ActionAgent {
		return p.runAgent(ctx, call)
	}
	return p.pipeline.Actions.Perform(ctx, p.def, call, p.attempt.Timeout)
}

type approveFunc = func(context.Context, agent.Call) (agent.Decision, error)

// inTurn has the elements of a forEach ask one after the other.
func (p *performer) inTurn(approve approveFunc) approveFunc {
	if approve == nil {
		return nil
	}
	return func(ctx context.Context, call agent.Call) (agent.Decision, error) {
		p.asking.Lock()
		defer p.asking.Unlock()
		return approve(ctx, call)
	}
}
