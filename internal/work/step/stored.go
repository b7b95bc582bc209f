package step

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/document"
	"leather/internal/base/expr"
	"leather/internal/work/derive"
	"leather/internal/work/pipeline"
	"leather/internal/work/scope"
	"leather/store"
)

// ErrHasSteps means that what was asked for is an agent's, and the run has steps.
var ErrHasSteps = errors.New("has steps; name the run of one of its agents")

// readInput returns what a stored run is about.
func readInput(r store.Reader, run *api.Run, recipe Recipe) (Origin, Input, error) {
	stored, err := r.Origin(run.Name)
	if err != nil {
		return Origin{}, Input{}, err
	}
	origin, err := readOrigin(run, stored, nil)
	return origin, origin.input(r, derive.Reading(r), run, recipe, nil), err
}

// readScope returns what the prompts of a stored run are filled from. That of a subagent is its root's.
func readScope(r store.Reader, run *api.Run, recipe Recipe) (source expr.Source, err error) {
	if run.Root != "" && run.Step == "" {
		run, err = r.Run(run.Root)
		if err != nil {
			return nil, err
		}
	}
	origin, input, err := readInput(r, run, recipe)
	if run.Step != "" {
		return origin.Values, err
	}
	return input.Scope, err
}

func readRun(r store.Reader, id string) (*api.Run, Recipe, agent.Task, error) {
	run, err := r.Run(id)
	if err != nil {
		return nil, Recipe{}, agent.Task{}, err
	}
	recipe, err := ReadRecipe(r, id)
	if err != nil {
		return run, recipe, agent.Task{}, err
	}
	if recipe.Definition.HasSteps() {
		return run, recipe, agent.Task{}, fmt.Errorf("%s %w", run.Ref(), ErrHasSteps)
	}
	task, err := readTask(r, run, recipe, nil, derive.Reading(r))
	if err == nil && recipe.Definition.MayReadScope() {
		task.Scope, err = readScope(r, run, recipe)
	}
	return run, recipe, task, err
}

// Given is all that the run of an agent was started with, in a form that can leave the store.
type Given struct {
	Recipe
	Inputs []agent.Input `json:"inputs,omitempty"`
	// Scope has what its prompts could read, besides the input.
	Scope   expr.Recording `json:"scope,omitempty"`
	Started time.Time      `json:"started"`
}

// Task returns the start of the same run.
func (g Given) Task() agent.Task {
	task := agent.Task{
		Definition: g.Definition, Inputs: g.Inputs, PageSize: g.PageSize, FanIn: g.FanIn,
		Message: g.Message, Vars: g.Vars, Chat: g.Chat, Started: g.Started,
	}
	if g.Scope != nil {
		task.Scope = g.Scope
	}
	return task
}

// GivenTo reads back what a run was given. If part of that is gone, the error is [store.ErrNotFound].
func GivenTo(ctx context.Context, r store.Reader, id string) (Given, error) {
	run, recipe, task, err := readRun(r, id)
	if _, unreadable := errors.AsType[*document.Error](err); unreadable || errors.Is(err, scope.ErrHideMissing) {
		err = fmt.Errorf("its input is %w: %w", store.ErrNotFound, err)
	}
	if err != nil {
		return Given{}, err
	}
	given := Given{Recipe: recipe, Inputs: task.Inputs, Started: task.Started}
	given.Message, given.Chat, given.Stdin, given.Documents = task.Message, task.Chat, "", nil
	if given.Chat != nil {
		return given, nil
	}
	source, err := readScope(r, run, recipe)
	switch source := source.(type) {
	case expr.Recording:
		given.Scope = expr.Recording{}
		if err == nil && run.Step != "" {
			given.Scope, err = recordScopeOfStep(ctx, r, run)
		}
		maps.Copy(given.Scope, source)
	case expr.Scope:
		given.Scope, err = recordVariables(source)
	}
	return given, err
}

// recordScopeOfStep returns all that the prompts of an agent step could have read. It is empty if part of that is gone.
func recordScopeOfStep(ctx context.Context, r store.Reader, run *api.Run) (recording expr.Recording, err error) {
	var past Past
	parent, err := r.Run(run.Parent)
	if err == nil {
		past, err = ReadPast(r, parent)
	}
	if err == nil {
		recording, err = recordVariables(pipeline.ScopeOf(ctx, past.run(parent), run.Step))
	}
	if errors.Is(err, store.ErrUnavailable) {
		return expr.Recording{}, err
	}
	if err != nil {
		return expr.Recording{}, nil //nolint:nilerr // The values that the run itself has kept still serve.
	}
	return recording, nil
}

// Journalled returns the stored run of an agent, with what it was given and what it has journalled.
func Journalled(r store.Reader, id string) (*api.Run, agent.Request, error) {
	run, _, task, err := readRun(r, id)
	req := agent.Request{Task: task}
	if err != nil {
		return run, req, err
	}
	req.History.Past, err = readJournal(r, id)
	return run, req, err
}

// Replay executes a stored run again from its journal, with no model, tool, command or request. See [agent.Replay].
func Replay(ctx context.Context, r store.Reader, id string) (*api.Run, agent.Result, error) {
	run, req, err := Journalled(r, id)
	var result agent.Result
	switch {
	case errors.Is(err, ErrHasSteps):
		result, err = replaySteps(ctx, r, run)
	case err == nil:
		result, err = agent.Replay(ctx, req)
	}
	return run, result, err
}

// Past is what a stored run of steps was given, and what it has done.
type Past struct {
	Recipe  Recipe
	Origin  Origin
	Input   Input
	Journal []agent.Step
}

func (p Past) run(of *api.Run) pipeline.Run {
	return pipeline.Run{ID: of.Name, Steps: p.Recipe.Definition.Steps, Scope: p.Input.Scope, Item: p.Input.Item, Past: p.Journal}
}

// ReadPast returns that of a run of steps.
func ReadPast(r store.Reader, run *api.Run) (past Past, err error) {
	past.Recipe, err = ReadRecipe(r, run.Name)
	if err != nil {
		return past, err
	}
	past.Origin, past.Input, err = readInput(r, run, past.Recipe)
	if err != nil {
		return past, err
	}
	past.Journal, err = readJournal(r, run.Name)
	return past, err
}

// replaySteps evaluates every expression and template again, and replays each agent. The world answers as it did.
func replaySteps(ctx context.Context, r store.Reader, run *api.Run) (result agent.Result, err error) {
	past, err := ReadPast(r, run)
	if err != nil {
		return result, err
	}
	replayAgent := func(ctx context.Context, child string) (string, error) {
		_, answered, err := Replay(ctx, r, child)
		return answered.Output, err
	}
	outcome, err := pipeline.Replay(ctx, past.run(run), replayAgent)
	if outcome.Output != nil && err == nil {
		result.Output = string(outcome.Output.Content)
	}
	return result, err
}
