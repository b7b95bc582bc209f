package builtin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"leather/internal/agent/tools"
)

// argument is a property of a tool's schema.
type argument struct {
	name     string
	required bool

	Type        string    `json:"type"`
	Description string    `json:"description,omitempty"`
	Items       *argument `json:"items,omitempty"`
}

func required(name, description string) argument {
	return argument{name: name, required: true, Type: "string", Description: description}
}

func optional(name, jsonType, description string) argument {
	return argument{name: name, Type: jsonType, Description: description}
}

// define completes a tool with its schema, and a Call that decodes the arguments into T.
func define[T any](b tools.Builtin, call func(context.Context, T) (string, error), arguments ...argument) tools.Builtin {
	schema := struct {
		Type       string              `json:"type"`
		Properties map[string]argument `json:"properties"`
		Required   []string            `json:"required,omitempty"`
	}{Type: "object", Properties: map[string]argument{}}
	for _, a := range arguments {
		schema.Properties[a.name] = a
		if a.required {
			schema.Required = append(schema.Required, a.name)
		}
	}
	b.Schema, _ = json.Marshal(schema) // It holds only strings.
	b.Call = func(ctx context.Context, raw json.RawMessage) (string, error) {
		var given map[string]*json.RawMessage
		var args T
		err := json.Unmarshal(raw, &given)
		if err == nil {
			err = json.Unmarshal(raw, &args)
		}
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			name, _, _ := strings.Cut(wrong.Field, ".")
			return "", fmt.Errorf("argument %q must be of type %s", name, schema.Properties[name].typeName())
		} else if err != nil {
			return "", fmt.Errorf("read the arguments: %w", err)
		}
		for _, name := range schema.Required {
			if given[name] == nil {
				return "", fmt.Errorf("argument %q is required", name)
			}
		}
		return call(ctx, args)
	}
	return b
}

func (a argument) typeName() string {
	if a.Items != nil {
		return a.Type + " of " + a.Items.Type
	}
	return a.Type
}

// parseCount reads an optional count, which small models also send as "5" or 5.0. It is 0 if absent.
func parseCount(name string, n json.Number, most int) (int, error) {
	if n == "" {
		return 0, nil
	}
	f, err := n.Float64()
	if err != nil || f < 0 || f > float64(most) || f != float64(int(f)) {
		return 0, fmt.Errorf("%s must be a whole number from 1 to %d, not %s", name, most, n)
	}
	return int(f), nil
}
