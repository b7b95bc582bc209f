package work

import (
	"errors"
	"fmt"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/store"
)

// Given is all that a run was started with, in a form that can leave the store.
type Given struct {
	Recipe
	Inputs  []agent.Input `json:"inputs,omitempty"`
	Started time.Time     `json:"started"`
}

// Request returns the start of the same run.
func (g Given) Request() agent.Request {
	return agent.Request{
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
