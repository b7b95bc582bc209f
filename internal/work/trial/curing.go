// Package trial puts the cases of an Eval to a Curing, and makes such cases of its runs.
//
// The steps go through package pipeline and the outputs through [work.Job.Preview], as in a dry run.
// Nothing here holds a way to the world but the models, so no step and no output can reach it.
package trial

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/eval"
	"leather/internal/base/expr"
	"leather/internal/base/secret"
	"leather/internal/work"
	"leather/internal/work/scope"
	"leather/internal/work/step"
	"leather/store"
)

// Curing is the [eval.Subject] of an Eval that names one.
type Curing struct {
	def      *agent.Definition
	job      *work.Job
	revision string
	// notifiers give mails their subjects.
	notifiers api.Set
}

// New resolves a Curing, with its agents as the resolver has them.
func New(resolver agent.Resolver, curing *api.Curing) (*Curing, error) {
	def, err := resolver.ResolveWork(curing, resolver.Resolve)
	if err != nil {
		return nil, err
	}
	lifecycle, _ := agent.LifecycleOf(resolver.Catalog, curing) // Resolving has found it.
	job, err := work.CuringJob(curing, def, lifecycle, nil)
	if err != nil {
		return nil, err
	}
	spec := curing.Spec
	decisive := []any{def.Revision, spec.Output, spec.Remember, spec.Key, spec.PageSizeBytes, job.Recipe().FanIn}
	if lifecycle != nil {
		decisive = append(decisive, lifecycle.Spec.Output)
	}
	t := &Curing{def: def, job: job, notifiers: api.Set{}}
	for _, name := range job.Notifiers() {
		if n := api.Lookup[*api.Notifier](resolver.Catalog, api.KindNotifier, name); n != nil {
			t.notifiers[n.Ref()] = n
			decisive = append(decisive, n.Spec.Subject)
		}
	}
	encoded, err := json.Marshal(decisive)
	t.revision = store.NewBlob(encoded).Digest()[:len(def.Revision)]
	return t, err
}

// Revision implements [eval.Subject]. It covers the steps, their agents and the outputs.
func (t *Curing) Revision() string { return t.revision }

// Agents returns those that some case of spec runs, as no stub stands for their step.
func (t *Curing) Agents(spec *api.EvalSpec) (agents []*agent.Definition) {
	if !t.def.HasSteps() {
		return t.def.StepAgents()
	}
	runs := map[string]bool{}
	for _, c := range spec.Cases {
		stubbed := map[string]bool{}
		for _, stub := range c.Stubs {
			stubbed[stub.Step] = true
		}
		for i, s := range t.def.Steps {
			runs[s.Agent] = runs[s.Agent] || !stubbed[s.Label(i)]
		}
	}
	for _, def := range t.def.StepAgents() {
		if runs[def.Agent] {
			agents = append(agents, def)
		}
	}
	return agents
}

// Case implements [eval.Subject].
func (t *Curing) Case(
	ctx context.Context, harness func(string) eval.Harness, spec *api.EvalSpec, c api.Case,
) (api.CaseResult, error) {
	own := harness("")
	return own.Score(ctx, spec, c, func(tools *eval.Stubs) (eval.Outcome, error) {
		r := &run{curing: t, harness: harness, tools: tools}
		err := r.begin(c, own.Secrets)
		if err == nil {
			err = r.execute(ctx, c)
		}
		r.outcome.Failure = err
		if ctx.Err() != nil {
			return r.outcome, context.Cause(ctx)
		}
		return r.outcome, r.noVerdict
	})
}

// begin gives the run the items and the scope of a case.
func (r *run) begin(c api.Case, secrets *secret.Resolver) (err error) {
	recipe := r.curing.job.Recipe()
	started := time.Now()
	if fixed, ok := eval.TextsOf(c.Vars)["now"]; ok {
		started, err = time.ParseInLocation(time.DateTime, fixed, recipe.Definition.Zone())
		if err != nil {
			return errors.New("vars.now must be a time such as 2030-01-31 09:00:00")
		}
	}
	overrides := api.ObjectFields(c.Scope)
	given := work.Given{Vars: c.Vars, Details: eval.TextsOf(overrides[api.ScopeItem])}
	inputs := eval.InputsOf(c)
	for _, in := range inputs {
		given.Files = append(given.Files, eval.FileOf(in))
	}
	r.items, err = r.curing.job.Items(given, secrets, started)
	if err != nil {
		return err
	}
	r.attempt = &step.Attempt{Run: &api.Run{Header: api.NewHeader(api.KindRun, "eval")}, Recipe: recipe}
	r.attempt.Run.CreationTimestamp = started
	for i, it := range r.items {
		r.attempt.Items = append(r.attempt.Items, &store.Item{Item: it.Item})
		hide, _ := it.Hide() // What is in memory is always read.
		if len(inputs) == len(r.items) && inputs[i].Source != "" {
			hide.Source = inputs[i].Source
		}
		if len(inputs) == len(r.items) && inputs[i].ID != "" {
			hide.Name = inputs[i].ID
		}
	}
	r.input = step.NewInput(r.items, recipe.FanIn)
	return r.completeScope(c, started.In(recipe.Definition.Zone()))
}

func (r *run) completeScope(c api.Case, now time.Time) error {
	variables := r.input.Scope
	variables[api.ScopeState], variables[expr.Now] = scope.Object(c.State), now
	overrides := api.ObjectFields(c.Scope)
	if items := overrides[api.ScopeItems]; items != nil {
		variables[api.ScopeItems] = expr.FromJSON(items)
	}
	item, err := variables.Get(api.ScopeItem)
	if err != nil {
		return fmt.Errorf("scope: %w", err)
	}
	// The hide has the others already. Only here can a case fix its id and its time.
	maps.Copy(item.(map[string]any), scope.Object(overrides[api.ScopeItem]))
	return nil
}
