package step

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/document"
	"leather/internal/work/derive"
	"leather/internal/work/scope"
	"leather/store"
)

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
	// Remembers says that its owner keeps a state.
	Remembers bool `json:"remembers,omitempty"`
	// Stdin is the input of a command's run.
	Stdin string `json:"stdin,omitempty"`
	// Documents are the files that came with Message, as [document.Convert] returns them.
	Documents []*document.Document `json:"documents,omitempty"`
	// Sides has one for each agent whose canary the run is part of.
	Sides map[string]Side `json:"sides,omitempty"`
}

// text returns the input of a command's run: what was piped in, or else its last file, or else its message.
func (r Recipe) text() string {
	if r.Stdin == "" && len(r.Documents) > 0 {
		return r.Documents[len(r.Documents)-1].Text
	}
	return cmp.Or(r.Stdin, r.Message)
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

// readTask returns what a run is asked to do. known are those of its inputs that need no reading.
func readTask(r store.Reader, run *api.Run, recipe Recipe, known []store.Input, convert derive.Converter) (agent.Task, error) {
	task := agent.Task{
		Definition: recipe.Definition, PageSize: recipe.PageSize, FanIn: recipe.FanIn, Vars: recipe.Vars, Chat: recipe.Chat,
		Message: cmp.Or(run.Subagent.Question, recipe.Message), Started: run.CreationTimestamp, Strict: run.Step != "",
	}
	if recipe.Stdin != "" {
		task.Inputs = []agent.Input{{ID: "stdin", Source: "stdin", Content: []byte(recipe.Stdin)}}
	}
	for _, d := range recipe.Documents {
		task.Inputs = append(task.Inputs, agent.Input{Source: "user"}.With(d))
	}
	for _, id := range run.Hides {
		in, err := scope.ReadInput(r, id, known)
		if err != nil {
			return task, err
		}
		d, err := convert(in)
		if err != nil {
			return task, err
		}
		task.Inputs = append(task.Inputs, agent.Input{ID: id, Kind: in.Kind, Source: in.Source, From: in.Source}.With(d))
	}
	return withMessageParts(r, task, convert)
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
