// Package scope builds the variables that every template and expression sees, whatever produced the item.
package scope

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"sync"
	"time"

	"leather/api"
	"leather/internal/agent/document"
	"leather/internal/base/expr"
)

// Item is a piece of work, and the way to what it holds. Each function is called at most once, and only if it is needed.
type Item struct {
	api.Item
	// Hide returns its hide without the content, or nil if it has none.
	Hide func() (*api.Hide, error)
	// Content returns the hide's bytes, or else the item's payload.
	Content func() ([]byte, error)
	// Document returns what is derived from those.
	Document func() (*document.Document, error)
}

// New returns the scope of one item: input, item and vars.
func New(it Item) expr.Scope {
	return expr.Scope{
		api.ScopeInput: lazy(it.input),
		api.ScopeItem:  lazy(it.fields),
		api.ScopeVars:  Object(it.Vars),
	}
}

// NewList returns the scope of a batch or a fan-in. Its input is a list, and items has the scope of each.
// Its item and vars hold only the values on which the items agree.
func NewList(items []Item) expr.Scope {
	scopes := make([]expr.Scope, len(items))
	for i, it := range items {
		scopes[i] = New(it)
	}
	shared := func(name string) expr.Lazy {
		return lazy(func() (any, error) {
			values, err := collect(scopes, name)
			return agreed(values), err
		})
	}
	return expr.Scope{
		api.ScopeInput: lazy(func() (any, error) { return collect(scopes, api.ScopeInput) }),
		api.ScopeItem:  shared(api.ScopeItem),
		api.ScopeVars:  shared(api.ScopeVars),
		api.ScopeItems: lazy(func() (any, error) { return listItems(scopes) }),
	}
}

// Object returns the fields of a stored JSON object, which may be empty.
func Object(data json.RawMessage) map[string]any {
	fields, ok := expr.FromJSON(data).(map[string]any)
	if !ok {
		return map[string]any{}
	}
	return fields
}

func lazy(compute func() (any, error)) expr.Lazy { return sync.OnceValues(compute) }

func (it Item) input() (any, error) {
	d, err := it.Document()
	if err != nil {
		return nil, err
	}
	return expr.Parse([]byte(d.Text)), nil
}

// fields returns the variable item. What is not known is left out, so that a template which needs it says so.
func (it Item) fields() (any, error) {
	fields := map[string]any{"id": it.ID, "key": it.Key, "queue": it.Queue, "time": it.EnqueuedAt.UTC().Format(time.RFC3339)}
	hide, err := it.Hide()
	var headers map[string]string
	if hide != nil {
		var mediaType string
		mediaType, headers, err = it.describe(hide)
		maps.Copy(fields, map[string]any{
			"hide": hide.Name, "kind": hide.HideKind, "source": hide.Source, "name": hide.FileName, "mediaType": mediaType,
			"event": hide.Details["event_type"],
		})
		addMissing(fields, hide.Details)
		addMissing(fields, headers)
	}
	maps.DeleteFunc(fields, func(name string, value any) bool {
		_, isHeader := headers[name] // A mail with no subject is known to have none.
		return value == "" && !isHeader
	})
	return fields, err
}

func addMissing(fields map[string]any, more map[string]string) {
	for name, value := range more {
		if fields[name] == nil {
			fields[name] = value
		}
	}
}

func collect(scopes []expr.Scope, name string) ([]any, error) {
	values := make([]any, len(scopes))
	for i, s := range scopes {
		var err error
		values[i], err = s.Get(name)
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}

// agreed merges maps, and leaves out each name to which two of them give different values.
func agreed(objects []any) map[string]any {
	merged, disputed := map[string]any{}, map[string]bool{}
	for _, object := range objects {
		fields, _ := object.(map[string]any)
		for name, value := range fields {
			earlier, seen := merged[name]
			disputed[name] = disputed[name] || seen && !reflect.DeepEqual(earlier, value)
			merged[name] = value
		}
	}
	maps.DeleteFunc(merged, func(name string, _ any) bool { return disputed[name] })
	return merged
}

// listItems returns the fields of each item, with its input and its vars among them.
func listItems(scopes []expr.Scope) ([]any, error) {
	items, itemErr := collect(scopes, api.ScopeItem)
	inputs, inputErr := collect(scopes, api.ScopeInput)
	if err := errors.Join(itemErr, inputErr); err != nil {
		return nil, err
	}
	for i, item := range items {
		fields := maps.Clone(item.(map[string]any))
		fields[api.ScopeInput], fields[api.ScopeVars] = inputs[i], scopes[i][api.ScopeVars]
		items[i] = fields
	}
	return items, nil
}
