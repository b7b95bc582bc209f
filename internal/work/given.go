package work

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/store"
)

var errHideMissing = errors.New("hide missing")

// Given is all that a run was started with, in a form that can leave the store.
type Given struct {
	Recipe
	Inputs  []agent.Input `json:"inputs,omitempty"`
	Started time.Time     `json:"started"`
}

// Task returns the start of the same run.
func (g Given) Task() agent.Task {
	return agent.Task{
		Definition: g.Definition, Inputs: g.Inputs, PageSize: g.PageSize, FanIn: g.FanIn,
		Message: g.Message, Vars: g.Vars, Chat: g.Chat, Started: g.Started,
	}
}

// GivenTo reads back what a run was given. If part of that is gone, the error is [store.ErrNotFound].
func GivenTo(r store.Reader, id string) (Given, error) {
	_, recipe, req, err := readBack(r, id, false)
	if errors.Is(err, errHideMissing) {
		err = fmt.Errorf("its input is %w: %w", store.ErrNotFound, err)
	}
	recipe.Message, recipe.Stdin = req.Message, ""
	return Given{recipe, req.Inputs, req.Started}, err
}

// Journalled returns a stored run, with what it was given and what it has journalled.
func Journalled(r store.Reader, id string) (*api.Run, agent.Request, error) {
	run, _, req, err := readBack(r, id, true)
	return run, req, err
}

func readBack(r store.Reader, id string, withPast bool) (run *api.Run, recipe Recipe, req agent.Request, err error) {
	if run, err = r.Run(id); err == nil {
		recipe, err = recipeOf(r, id)
	}
	if err == nil {
		req, err = request(r, run, recipe, withPast)
	}
	return run, recipe, req, err
}

func recipeOf(r store.Reader, run string) (recipe Recipe, err error) {
	data, err := r.Definition(run)
	if err == nil {
		err = json.Unmarshal(data, &recipe)
	}
	return recipe, err
}

// request reads back what a run was given and, if asked, what it has journalled. known are inputs that need no reading.
func request(r store.Reader, run *api.Run, recipe Recipe, withPast bool, known ...agent.Input) (agent.Request, error) {
	req := agent.Request{Task: agent.Task{
		Definition: recipe.Definition, PageSize: recipe.PageSize, FanIn: recipe.FanIn,
		Message: cmp.Or(run.Subagent.Question, recipe.Message), Vars: recipe.Vars, Started: run.CreationTimestamp, Chat: recipe.Chat,
	}}
	if recipe.Stdin != "" {
		req.Inputs = []agent.Input{{ID: "stdin", Source: "stdin", Content: []byte(recipe.Stdin)}}
	}
	for _, id := range run.Hides {
		if i := slices.IndexFunc(known, func(in agent.Input) bool { return in.ID == id }); i >= 0 {
			req.Inputs = append(req.Inputs, known[i])
			continue
		}
		in, err := input(r, id, math.MaxInt64)
		if errors.Is(err, store.ErrNotFound) {
			return req, fmt.Errorf("%w: %s has been deleted", errHideMissing, id)
		} else if err != nil {
			return req, err
		}
		req.Inputs = append(req.Inputs, in)
	}
	if !withPast {
		return req, nil
	}
	steps, err := r.Steps(run.Name, 0)
	req.History.Past = make([]agent.Step, len(steps))
	for i, step := range steps {
		err = errors.Join(err, json.Unmarshal(step, &req.History.Past[i]))
	}
	return req, err
}

// input reads a hide of up to maxBytes.
func input(r store.Reader, id string, maxBytes int64) (agent.Input, error) {
	kind, source, content, err := r.HideContent(id, maxBytes)
	return agent.Input{ID: id, Kind: kind, Source: source, From: source, Content: content}, err
}

// Replay executes a stored run again from its journal, with no model and no tool. See [agent.Replay].
func Replay(ctx context.Context, r store.Reader, id string) (*api.Run, agent.Result, error) {
	run, req, err := Journalled(r, id)
	if err != nil {
		return nil, agent.Result{}, err
	}
	result, err := agent.Replay(ctx, req)
	return run, result, err
}
