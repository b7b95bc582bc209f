package step

import (
	"errors"
	"slices"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/base/expr"
	"leather/store"
)

// PastRun is the stored run of an agent, in the form that it takes to try another revision on its input.
type PastRun struct {
	// Task has the whole scope, whatever the run's own prompts took from it.
	Task    agent.Task
	Journal []agent.Step
	// Unrecorded is the first expression that has been asked of the scope, and whose value was not kept.
	Unrecorded string

	// recorded is what the run of an agent step has, and variables are those of the run that holds the items.
	recorded  expr.Recording
	variables expr.Source
}

// ReadPastRun reads back a run that is no subagent's.
func ReadPastRun(r store.Reader, run *api.Run) (*PastRun, error) {
	_, req, err := Journalled(r, run.Name)
	if err != nil {
		return nil, err
	}
	past := &PastRun{Task: req.Task, Journal: req.History.Past}
	source, err := wholeScope(r, run.Name)
	if err != nil {
		return nil, err
	}
	past.Task.Scope = source
	if run.Step == "" {
		return past, nil
	}
	past.recorded, _ = source.(expr.Recording)
	past.Task.Scope = past
	past.variables, err = wholeScope(r, run.Parent)
	return past, err
}

func wholeScope(r store.Reader, id string) (expr.Source, error) {
	run, err := r.Run(id)
	if err != nil {
		return nil, err
	}
	recipe, err := ReadRecipe(r, id)
	if err != nil {
		return nil, err
	}
	return readScope(r, run, recipe)
}

// Value implements [expr.Source] for the run of an agent step. Of the steps before it, only what its own prompts read was kept.
func (p *PastRun) Value(e *expr.Expression) (any, error) {
	if _, kept := p.recorded[e.String()]; kept {
		return p.recorded.Value(e)
	}
	if !slices.ContainsFunc([]string{api.ScopeSteps, api.ScopeEach, api.ScopeOutput}, e.ReadsVariable) {
		return p.variables.Value(e)
	}
	if p.Unrecorded == "" {
		p.Unrecorded = e.String()
	}
	return nil, errors.New("its value was not kept")
}
