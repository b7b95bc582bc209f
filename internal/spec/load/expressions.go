package load

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/base/expr"
)

// checkExpression returns what is wrong in a field that is an expr expression.
func checkExpression(field api.Expression) error {
	e, err := expr.Compile(field.Text)
	if err != nil && strings.Contains(field.Text, "{{") {
		return errors.New("is an expression, so write it without {{ and }}")
	}
	if err != nil {
		return err
	}
	if err := checkReads(e, field); err != nil {
		return err
	}
	if field.Language == api.ExprCondition {
		return e.CheckCondition()
	}
	return nil
}

// checkTemplate returns what is wrong in a field that is a template.
func checkTemplate(field api.Expression) error {
	template, err := expr.ParseTemplate(field.Text)
	if err != nil {
		return err
	}
	for _, segment := range template {
		if segment.Env != "" && !field.TakesEnv {
			return fmt.Errorf("{{env:%s}} is not filled in here, as only requests, commands and arguments read the environment",
				segment.Env)
		}
		if segment.Expression == nil {
			continue
		}
		if err := checkReads(segment.Expression, field); err != nil {
			return err
		}
	}
	return nil
}

// checkReads finds a variable, a step or a remembered name that does not exist where the field stands.
func checkReads(e *expr.Expression, field api.Expression) error {
	if err := e.CheckVariables(field.Variables); err != nil {
		return err
	}
	for _, path := range e.Reads() {
		known, closed := field.Fields[path.Variable]
		why, exists := known[path.Field]
		switch {
		case !closed || path.Field == "":
		case !exists:
			hint := suggestVariable(path.Field, slices.Sorted(maps.Keys(known)))
			return fmt.Errorf("expression %q: there is no %s.%s%s", e, path.Variable, path.Field, hint)
		case why != "":
			return fmt.Errorf("expression %q: %s.%s %s", e, path.Variable, path.Field, why)
		}
	}
	return nil
}
