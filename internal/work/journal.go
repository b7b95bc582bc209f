package work

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"leather/api"
	"leather/internal/agent"
	"leather/store"
)

var errHideMissing = errors.New("hide missing")

// journal keeps an attempt's steps in the store.
type journal struct {
	*attempt
	// ctx is the attempt's, without the run's deadline: a full disk is waited out.
	ctx context.Context
}

// Append implements [agent.Journal].
func (j *journal) Append(_ context.Context, steps ...agent.Step) error {
	encoded, progress := make([]json.RawMessage, len(steps)), false
	for i, step := range steps {
		var err error
		if encoded[i], err = json.Marshal(step); err != nil {
			return err
		}
		progress = progress || step.Kind == agent.StepReply || step.Kind == agent.StepSummary
	}
	acquit := progress && len(j.items) > 0 && j.items[0].Crashes > 0
	write := func(tx *store.Tx) error {
		if err := tx.AppendSteps(j.run.Name, encoded...); err != nil || !acquit {
			return err
		}
		return tx.Acquit(j.run.Name)
	}
	err := j.Store.Update(context.WithoutCancel(j.ctx), write)
	if err != nil && !j.ownOutbox {
		j.stalled = true
		err = j.persist(j.ctx, "a run's journal", write)
	}
	if err == nil && acquit {
		for _, it := range j.items {
			it.Crashes = 0
		}
	}
	return err
}

func recipeOf(r store.Reader, run string) (recipe Recipe, err error) {
	data, err := r.Definition(run)
	if err == nil {
		err = json.Unmarshal(data, &recipe)
	}
	return recipe, err
}

// request reads back what a run was given and, if asked, what it has journalled.
func request(r store.Reader, run *api.Run, recipe Recipe, withPast bool) (agent.Request, error) {
	req := agent.Request{
		Definition: recipe.Definition, PageSize: recipe.PageSize, FanIn: recipe.FanIn,
		Message: recipe.Message, Vars: recipe.Vars, Started: run.CreationTimestamp,
	}
	for _, id := range run.Hides {
		hide, err := r.Hide(id)
		if errors.Is(err, store.ErrNotFound) {
			return req, fmt.Errorf("%w: %s has been deleted", errHideMissing, id)
		} else if err != nil {
			return req, err
		}
		content, err := r.Content(hide.Digest)
		if err != nil {
			return req, err
		}
		req.Inputs = append(req.Inputs, agent.Input{ID: id, Kind: hide.HideKind, Source: hide.Source, From: hide.Source, Content: content})
	}
	if !withPast {
		return req, nil
	}
	steps, err := r.Steps(run.Name, 0)
	req.Past = make([]agent.Step, len(steps))
	for i, step := range steps {
		err = errors.Join(err, json.Unmarshal(step, &req.Past[i]))
	}
	return req, err
}

// Replay executes a stored run again from its journal, with no model and no tool. See [agent.Replay].
func Replay(ctx context.Context, r store.Reader, id string) (*api.Run, agent.Result, error) {
	run, err := r.Run(id)
	if err != nil {
		return nil, agent.Result{}, err
	}
	recipe, err := recipeOf(r, id)
	if err != nil {
		return nil, agent.Result{}, err
	}
	req, err := request(r, run, recipe, true)
	if err != nil {
		return nil, agent.Result{}, err
	}
	result, err := agent.Replay(ctx, req)
	return run, result, err
}
