package ask

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"leather/internal/agent"
)

// maxSchemaValues bounds a schema that comes with a message, with each reference written out.
const maxSchemaValues = 10_000

// Check says why no run could keep to the options.
func (o Options) Check() error {
	switch {
	case o.MaxReplyTokens < 0:
		return errors.New("the limit on a reply's tokens must be positive")
	case o.Temperature != nil && (*o.Temperature < 0 || *o.Temperature > 2):
		return errors.New("the temperature must be from 0 to 2")
	case o.TopP != nil && (*o.TopP < 0 || *o.TopP > 1):
		return errors.New("top_p must be from 0 to 1")
	case len(o.OutputSchema) == 0:
		return nil
	}
	if err := checkSchema(o.OutputSchema); err != nil {
		return fmt.Errorf("the schema for the answer: %w", err)
	}
	return nil
}

// checkSchema refuses a schema that would keep the validator from ever returning, as a stranger may have written it.
func checkSchema(raw json.RawMessage) error {
	w := schemaWalk{left: maxSchemaValues}
	if err := json.Unmarshal(raw, &w.root); err != nil {
		return errors.New("it must be a JSON object")
	}
	if err := w.visit(w.root); err != nil {
		return err
	}
	return agent.CheckSchema(raw)
}

type schemaWalk struct {
	root map[string]any
	left int
}

func (w *schemaWalk) visit(value any) error {
	w.left--
	if w.left < 0 {
		return fmt.Errorf("it refers to itself, or has more than %d values", maxSchemaValues)
	}
	children, _ := value.([]any)
	object, _ := value.(map[string]any)
	for key, child := range object {
		text, isText := child.(string)
		switch {
		case isText && key == "$ref":
			child = w.definition(text)
			if child == nil {
				return fmt.Errorf("the $ref %q names nothing in its $defs", text)
			}
		case isText && (key == "$id" || key == "$dynamicRef"):
			return fmt.Errorf("%s is not supported", key)
		}
		children = append(children, child)
	}
	for _, child := range children {
		if err := w.visit(child); err != nil {
			return err
		}
	}
	return nil
}

// definition returns what a plain reference such as #/$defs/Step leads to, or nil.
func (w *schemaWalk) definition(ref string) any {
	path := strings.Split(ref, "/")
	if len(path) != 3 || path[0] != "#" || strings.ContainsAny(ref, "~%") {
		return nil
	}
	definitions, _ := w.root[path[1]].(map[string]any)
	return definitions[path[2]]
}
