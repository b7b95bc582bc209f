package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/document"
	"leather/internal/agent/eval"
	"leather/internal/work"
	"leather/internal/work/pipeline"
	"leather/internal/work/retry"
	"leather/internal/work/scope"
	"leather/internal/work/step"
)

// run is one go at a case.
type run struct {
	curing  *Curing
	harness func(agent string) eval.Harness
	tools   *eval.Stubs

	items   []scope.Item
	input   step.Input
	attempt *step.Attempt
	stubs   *pipeline.Stubs
	// abort ends the steps, even where one says onError: continue.
	abort context.CancelCauseFunc

	outcome eval.Outcome
	// noVerdict is why nothing was learnt, such as a model that is down.
	noVerdict error
}

// execute goes through the steps and the outputs. The error is why the run has failed.
func (r *run) execute(ctx context.Context, c api.Case) error {
	for _, it := range r.items {
		if c.Expect.Judge == nil {
			break
		}
		if d, err := it.Document(); err == nil { // A step that needs one which is unreadable says so.
			r.outcome.Inputs = append(r.outcome.Inputs, agent.Input{}.With(d))
		}
	}
	ctx, r.abort = context.WithCancelCause(ctx)
	defer r.abort(nil)
	r.stubs = pipeline.NewStubs(c.Stubs)
	steps := r.curing.def.Steps
	if !r.curing.def.HasSteps() {
		steps = []api.Step{{Agent: r.curing.def.Agent}}
	}
	ended, err := pipeline.Execute(ctx, pipeline.Run{
		ID: r.attempt.Run.Name, Steps: pipeline.InOrder(steps), Scope: r.input.Scope, Item: r.input.Item,
		Approve: pipeline.ApproveAll, Instead: r.answerFromStub, Perform: r.runAgent,
	})
	if err != nil {
		return err
	}
	result := step.Result{Scope: ended.Scope, NoOutput: ended.Output == nil, Key: step.KeyOf(r.attempt.Items)}
	if ended.Output != nil {
		result.Output, result.MediaType = string(ended.Output.Content), ended.Output.MediaType
	}
	r.outcome.Answer = result.Output
	unsent, err := r.curing.job.Preview(ctx, r.curing.notifiers, r.attempt, c.State, result)
	for _, one := range unsent {
		if one.Text != "" {
			r.outcome.Sent = append(r.outcome.Sent, eval.Sending{Output: one.Output, Text: one.Text})
		}
	}
	return err
}

// answerFromStub notes what a step would send, and answers all but the agents that have no stub.
func (r *run) answerFromStub(ctx context.Context, call *pipeline.Call) (result pipeline.Data, answered bool, err error) {
	unsent, err := work.Describe(ctx, call)
	if err != nil {
		return result, true, err
	}
	r.outcome.Sent = append(r.outcome.Sent, eval.Sending{Step: call.Label(), Text: unsent.Text})
	if call.Step.Action() == api.ActionAgent && !r.stubs.Has(call) {
		return result, false, nil
	}
	result, err = r.stubs.Answer(call)
	if errors.Is(err, pipeline.ErrNoStub) {
		r.abort(err)
	}
	return result, true, err
}

func (r *run) runAgent(ctx context.Context, call *pipeline.Call) (pipeline.Data, error) {
	task, err := r.taskOf(call)
	if _, unreadable := errors.AsType[*document.Error](err); unreadable {
		return pipeline.Data{}, retry.Permanent(err)
	}
	var out eval.Outcome
	if err == nil {
		out, err = r.harness(task.Definition.Agent).TryWith(ctx, task, r.tools)
	}
	r.outcome.Usage.Add(out.Usage)
	r.outcome.Calls = append(r.outcome.Calls, out.Calls...)
	r.outcome.CutOff = r.outcome.CutOff || out.CutOff
	if err != nil {
		r.noVerdict = fmt.Errorf("step %s: %w", call.ID, err)
		r.abort(err)
		return pipeline.Data{}, err
	}
	return pipeline.Data{Content: []byte(out.Answer), Run: call.Key}, retry.PermanentUnlessOutage(out.Failure)
}

// taskOf returns what the run of an agent step is given on a server.
func (r *run) taskOf(call *pipeline.Call) (agent.Task, error) {
	recipe := r.attempt.Recipe
	task := agent.Task{
		Definition: cmp.Or(recipe.Definition.Agents[call.Step.Agent], recipe.Definition), Strict: recipe.Definition.HasSteps(),
		PageSize: recipe.PageSize, FanIn: recipe.FanIn && call.ReadsItem, Scope: call.Scope,
		Started: r.attempt.Run.CreationTimestamp, Timeout: cmp.Or(call.Step.Timeout.Std(), r.curing.job.Timeout()),
	}
	items := r.items
	if !call.ReadsItem {
		input, illustrated, err := step.OwnInput(call, r.items)
		if err != nil {
			return task, err
		}
		if illustrated != nil {
			task.Inputs = []agent.Input{agent.Input{Source: "user"}.With(illustrated)}
			return task, nil
		}
		hide := &api.Hide{HideKind: step.HideStepInput, Source: recipe.Definition.Name, MediaType: input.MediaType}
		items = []scope.Item{scope.InMemory(api.Item{}, hide, input.Content)}
	}
	for _, it := range items {
		hide, _ := it.Hide() // What is in memory is always read.
		d, err := it.Document()
		if err != nil {
			return task, err
		}
		in := agent.Input{ID: hide.Name, Kind: hide.HideKind, Source: hide.Source, From: hide.Source}
		task.Inputs = append(task.Inputs, in.With(d))
	}
	return task, nil
}
