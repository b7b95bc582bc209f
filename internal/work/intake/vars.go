package intake

import (
	"encoding/json"
	"sync"
	"time"

	"leather/api"
	"leather/internal/base/expr"
	"leather/internal/work/scope"
)

// scope returns what a Route's condition and its vars see of the input.
func (a *arrival) scope() expr.Scope {
	if a.variables == nil {
		a.variables = scope.New(scope.InMemory(api.Item{EnqueuedAt: time.Now()}, &a.hide, a.body))
		decode := func() (any, error) { return expr.Decode(a.body), nil }
		a.variables[api.VariableBody] = expr.Lazy(sync.OnceValues(decode))
	}
	return a.variables
}

// fillVars returns the vars that a template sets, or nil. Input is never refused for one that has no value:
// it is left out, and the step that needs it says so.
func (a *arrival) fillVars(template api.JSONTemplate) json.RawMessage {
	if template == nil {
		return nil
	}
	f := expr.Filler{Source: a.scope()}
	var fields map[string]json.RawMessage
	if json.Unmarshal(template, &fields) != nil {
		// One placeholder gives them all.
		all, _ := f.JSON(json.RawMessage(template))
		encoded, _ := expr.JSON(all)
		return encoded
	}
	vars := map[string]json.RawMessage{}
	for name, field := range fields {
		value, err := f.JSON(field)
		if err != nil {
			continue
		}
		if encoded, err := expr.JSON(value); err == nil {
			vars[name] = encoded
		}
	}
	encoded, _ := json.Marshal(vars) // Each value has just been encoded.
	return encoded
}
