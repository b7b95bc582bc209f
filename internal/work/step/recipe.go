package step

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/document"
	"leather/internal/work/derive"
	"leather/internal/work/retry"
	"leather/store"
)

// ErrHideMissing means that a run's input has been deleted.
var ErrHideMissing = errors.New("hide missing")

// ErrBadRecipe means that what a run was started with can no longer be understood.
var ErrBadRecipe = errors.New("the run's stored definition cannot be read")

// Recipe is all that a run was started with, its hides aside. It is stored with the run.
type Recipe struct {
	Definition *agent.Definition `json:"definition"`
	PageSize   int               `json:"pageSize,omitempty"`
	FanIn      bool              `json:"fanIn,omitempty"`
	Message    string            `json:"message,omitempty"`
	Vars       map[string]string `json:"vars,omitempty"`
	Chat       *agent.Chat       `json:"chat,omitempty"`
	// Stdin is the input of a command's run.
	Stdin string `json:"stdin,omitempty"`
	// Documents are the files that came with Message, as [document.Convert] returns them.
	Documents []*document.Document `json:"documents,omitempty"`
}

// Encode returns the recipe as it is stored.
func (r Recipe) Encode() (store.Blob, error) {
	data, err := json.Marshal(r)
	return store.NewBlob(data), err
}

// ReadRecipe returns that of a stored run.
func ReadRecipe(r store.Reader, run string) (recipe Recipe, err error) {
	data, err := r.Definition(run)
	if err != nil {
		return recipe, err
	}
	if err := json.Unmarshal(data, &recipe); err != nil {
		return recipe, fmt.Errorf("%w: %w", ErrBadRecipe, err)
	}
	return recipe, nil
}

// A converter gives the document of a hide.
type converter func(store.Input) (*document.Document, error)

// readTask returns what a run is asked to do. known are those of its inputs that need no reading.
func readTask(r store.Reader, run *api.Run, recipe Recipe, known []store.Input, convert converter) (agent.Task, error) {
	task := agent.Task{
		Definition: recipe.Definition, PageSize: recipe.PageSize, FanIn: recipe.FanIn, Vars: recipe.Vars, Chat: recipe.Chat,
		Message: cmp.Or(run.Subagent.Question, recipe.Message), Started: run.CreationTimestamp,
	}
	if recipe.Stdin != "" {
		task.Inputs = []agent.Input{{ID: "stdin", Source: "stdin", Content: []byte(recipe.Stdin)}}
	}
	for _, d := range recipe.Documents {
		task.Inputs = append(task.Inputs, agent.Input{Source: "user"}.With(d))
	}
	for _, id := range run.Hides {
		in, err := readInput(r, id, known)
		if err != nil {
			return task, err
		}
		d, err := convert(in)
		if err != nil {
			return task, err
		}
		task.Inputs = append(task.Inputs, agent.Input{ID: id, Kind: in.Kind, Source: in.Source, From: in.Source}.With(d))
	}
	if recipe.Chat != nil && len(run.Hides) > 0 {
		return asMessage(task)
	}
	return task, nil
}

func readInput(r store.Reader, id string, known []store.Input) (store.Input, error) {
	if i := slices.IndexFunc(known, func(in store.Input) bool { return in.ID == id }); i >= 0 {
		return known[i], nil
	}
	in, err := r.Input(id)
	if errors.Is(err, store.ErrNotFound) {
		return in, retry.Permanent(fmt.Errorf("%w: %s has been deleted", ErrHideMissing, id))
	}
	return in, err
}

func readJournal(r store.Reader, run string) ([]agent.Step, error) {
	stored, err := r.Steps(run, 0)
	if err != nil {
		return nil, err
	}
	steps := make([]agent.Step, len(stored))
	for i, data := range stored {
		if err := json.Unmarshal(data, &steps[i]); err != nil {
			return nil, err
		}
	}
	return steps, nil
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
	task, err := readTask(r, run, recipe, nil, func(in store.Input) (*document.Document, error) { return derive.Read(r, in) })
	return run, recipe, task, err
}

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
	_, recipe, task, err := readRun(r, id)
	if _, unreadable := errors.AsType[*document.Error](err); unreadable || errors.Is(err, ErrHideMissing) {
		err = fmt.Errorf("its input is %w: %w", store.ErrNotFound, err)
	}
	recipe.Message, recipe.Chat, recipe.Stdin, recipe.Documents = task.Message, task.Chat, "", nil
	return Given{recipe, task.Inputs, task.Started}, err
}

// Journalled returns a stored run, with what it was given and what it has journalled.
func Journalled(r store.Reader, id string) (*api.Run, agent.Request, error) {
	run, _, task, err := readRun(r, id)
	req := agent.Request{Task: task}
	if err != nil {
		return run, req, err
	}
	req.History.Past, err = readJournal(r, id)
	return run, req, err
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
