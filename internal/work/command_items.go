package work

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"leather/api"
	"leather/internal/agent/document"
	"leather/internal/base/secret"
	"leather/internal/work/intake"
	"leather/internal/work/request"
	"leather/internal/work/scope"
	"leather/store"
)

// Given is what stands for the items of a queue, when a job is tried.
type Given struct {
	// Files hold the content of each item. One JSON list stands for all the items of a batch or a fan-in.
	Files []document.File
	// Details are fields of the variable item, and Vars is a JSON object. They go with each item.
	Details map[string]string
	Vars    json.RawMessage
}

// Items returns those that the job would get, with their keys. Nothing is stored.
func (j *Job) Items(given Given, secrets *secret.Resolver, now time.Time) (items []scope.Item, err error) {
	files, err := j.filesOf(given)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 && len(given.Vars) > 0 {
		return []scope.Item{scope.InMemory(api.Item{ID: store.NewID("item"), Vars: given.Vars, EnqueuedAt: now}, nil, nil)}, nil
	}
	keys := admitter{secrets: secrets, want: j.want}
	for _, file := range files {
		hide := newGivenHide(file, given.Details)
		it := scope.InMemory(api.Item{
			ID: store.NewID("item"), Queue: j.want.Queue, Hide: hide.Name, HideKind: hide.HideKind, Correlation: hide.Name,
			Vars: given.Vars, EnqueuedAt: now,
		}, hide, file.Content)
		if j.want.Flow.Template != "" {
			key, _ := keys.keyOf(it) // Only a store can fail to be read.
			if key.Fault != "" {
				return nil, fmt.Errorf("item %d: %s", len(items)+1, key.Fault)
			}
			if !j.want.Flow.Pools() {
				it.Key = key.Value
			}
		}
		items = append(items, it)
	}
	return items, nil
}

// filesOf returns one file for each item.
func (j *Job) filesOf(given Given) (files []document.File, err error) {
	var elements []json.RawMessage
	isList := len(given.Files) == 1 && j.recipe.FanIn && json.Unmarshal(given.Files[0].Content, &elements) == nil
	switch n := len(given.Files); {
	case n == 0 && j.mode == hides:
		return nil, fmt.Errorf("%s needs an item; give one on stdin, or with --input FILE", j.owner)
	case n == 0 && len(given.Details) > 0:
		return nil, errors.New("there is no item for the fields that were given")
	case n > 1 && !j.recipe.FanIn:
		return nil, fmt.Errorf("%s takes one item at a time, and %d were given", j.owner, n)
	case !isList:
		return given.Files, nil
	case len(elements) == 0:
		return nil, fmt.Errorf("the list has no item, and %s does not run on none", j.owner)
	}
	for _, element := range elements {
		var text string
		if json.Unmarshal(element, &text) == nil {
			files = append(files, document.File{Content: []byte(text)})
		} else {
			files = append(files, document.File{Content: element, MediaType: request.JSON})
		}
	}
	return files, nil
}

func newGivenHide(file document.File, details map[string]string) *api.Hide {
	req := intake.Request{Content: file.Content, Kind: "cli", Source: "cli", FileName: file.Name, MediaType: file.MediaType}
	hide := new(req.Hide())
	own := map[string]*string{"kind": &hide.HideKind, "source": &hide.Source, "name": &hide.FileName, "mediaType": &hide.MediaType}
	for name, value := range details {
		switch {
		case own[name] != nil:
			*own[name] = value
		case name == "event":
			hide.Details["event_type"] = value
		default:
			hide.Details[name] = value
		}
	}
	return hide
}
