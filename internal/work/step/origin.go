package step

import (
	"encoding/json"
	"slices"

	"leather/api"
	"leather/internal/base/expr"
	"leather/internal/work/derive"
	"leather/internal/work/pipeline"
	"leather/internal/work/scope"
	"leather/store"
)

// Origin is what the scope of a run is made of. It is stored with the run, as its items go and its state moves on.
type Origin struct {
	Items []api.Item `json:"items,omitempty"`
	// State is what had been remembered when the run began.
	State json.RawMessage `json:"state,omitempty"`
	// Values is all that the run of an agent step has: what its prompts take from the scope of that step.
	Values expr.Recording `json:"values,omitempty"`
}

// NewOrigin returns that of a new run on some items, as it is stored. It is nil if the run's hides tell all that it needs.
func NewOrigin(r store.Reader, owner api.Ref, recipe Recipe, items []*store.Item) (data json.RawMessage, err error) {
	hasVars := slices.ContainsFunc(items, func(it *store.Item) bool { return len(it.Vars) > 0 })
	if !recipe.Definition.HasSteps() && !recipe.Remembers && !hasVars && !recipe.Definition.MayReadScope() {
		return nil, nil
	}
	origin := originOf(items)
	if recipe.Remembers {
		origin.State, err = r.State(owner, origin.Key())
		if err != nil {
			return nil, err
		}
	}
	return json.Marshal(origin)
}

func originOf(items []*store.Item) (origin Origin) {
	for _, it := range items {
		kept := api.Item{ID: it.ID, Queue: it.Queue, Hide: it.Hide, Key: it.Key, Vars: it.Vars, EnqueuedAt: it.EnqueuedAt}
		if it.Hide == "" {
			kept.Payload = it.Payload
		}
		origin.Items = append(origin.Items, kept)
	}
	return origin
}

// Key returns the one that all the items have, which is what their state is remembered by. It is empty if there is none.
func (o Origin) Key() string {
	if len(o.Items) == 0 || slices.ContainsFunc(o.Items, func(it api.Item) bool { return it.Key != o.Items[0].Key }) {
		return ""
	}
	return o.Items[0].Key
}

// KeyOf is [Origin.Key] for some items.
func KeyOf(items []*store.Item) string { return originOf(items).Key() }

// readOrigin returns that of a stored run. stored is the origin if it has been read already, and items may be nil.
func readOrigin(run *api.Run, stored json.RawMessage, items []*store.Item) (origin Origin, err error) {
	if len(stored) > 0 {
		err = json.Unmarshal(stored, &origin)
		return origin, err
	}
	if len(items) > 0 {
		return originOf(items), nil
	}
	for _, hide := range run.Hides {
		origin.Items = append(origin.Items, api.Item{Queue: run.Queue, Hide: hide, EnqueuedAt: run.CreationTimestamp})
	}
	return origin, nil
}

// Input is what a run is about.
type Input struct {
	// Scope has the variables of its items, and state.
	Scope expr.Scope
	// Item returns the input of its first step.
	Item  func() (pipeline.Data, error)
	items []scope.Item
}

// InputOf returns that of items which have no run, such as a group that is given up.
func InputOf(r store.Reader, recipe Recipe, items []*store.Item) Input {
	run := &api.Run{}
	run.CreationTimestamp = r.Now()
	return originOf(items).input(r, derive.Reading(r), run, recipe, nil)
}

// input makes the scope. It reads nothing until that is used. known are the hides that have been read already.
func (o Origin) input(r store.Reader, convert derive.Converter, run *api.Run, recipe Recipe, known []store.Input) Input {
	var items []scope.Item
	for _, it := range o.Items {
		items = append(items, scope.Stored(r, convert, it, known...))
	}
	if len(items) == 0 {
		it := api.Item{ID: run.Name, EnqueuedAt: run.CreationTimestamp}
		items = append(items, scope.InMemory(it, nil, []byte(recipe.text())))
	}
	in := NewInput(items, recipe.FanIn)
	in.Scope[api.ScopeState] = scope.Object(o.State)
	in.Scope[expr.Now] = run.CreationTimestamp.In(recipe.Definition.Zone())
	return in
}

// NewInput returns that of one item or, with isList, of a batch or a fan-in.
func NewInput(items []scope.Item, isList bool) Input {
	if !isList {
		return Input{Scope: scope.New(items[0]), Item: func() (pipeline.Data, error) { return bytesOf(items[0]) }, items: items}
	}
	variables := scope.NewList(items)
	list := func() (pipeline.Data, error) {
		inputs, err := variables.Get(api.ScopeInput)
		if err != nil {
			return pipeline.Data{}, err
		}
		return pipeline.DataOf(inputs)
	}
	return Input{Scope: variables, Item: list, items: items}
}

// bytesOf returns an item as it came.
func bytesOf(it scope.Item) (data pipeline.Data, err error) {
	hide, err := it.Hide()
	if err != nil {
		return data, err
	}
	if hide != nil {
		data.MediaType = hide.MediaType
	}
	data.Content, err = it.Content()
	return data, err
}

// recordVariables returns the whole scope in a form that can leave the store.
func recordVariables(variables expr.Scope) (expr.Recording, error) {
	recording := expr.Recording{}
	for _, name := range append(api.RunScope(), api.ScopeEach) {
		value, err := variables.Get(name)
		if err == nil && value != nil {
			recording[name], err = expr.JSON(value)
		}
		if err != nil {
			return nil, err
		}
	}
	return recording, nil
}
