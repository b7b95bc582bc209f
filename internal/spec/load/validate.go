package load

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/jsonschema-go/jsonschema"

	"leather/api"
	"leather/internal/agent/prompt"
	"leather/internal/base/cron"
	"leather/internal/base/textx"
)

// Validate returns every fault that a defaulted resource has on its own: those
// of [api.Validate], and those in its schedule, output paths, conditions and JSON Schemas.
func Validate(obj api.Object) []api.FieldError {
	faults := ownFaults(obj)
	if e, ok := obj.(*api.Eval); ok {
		faults = append(faults, unreadFiles(e)...)
	}
	return faults
}

// ownFaults is [Validate] for a resource whose other files are yet to be read.
func ownFaults(obj api.Object) []api.FieldError {
	texts := api.Texts(obj)
	faults := append(api.Validate(obj), literalCredentials(texts)...)
	if s, ok := obj.(*api.Source); ok {
		faults = append(faults, sourceCredentials(s)...)
	}
	expressions := api.Expressions(obj)
	for _, stray := range strayPlaceholders(obj, texts, expressions) {
		if !slices.ContainsFunc(faults, func(f api.FieldError) bool { return f.Path == stray.Path }) {
			faults = append(faults, stray)
		}
	}
	for _, e := range expressions {
		if err := parseExpression(e, obj.Head().Name); err != nil {
			faults = append(faults, api.FieldError{Path: e.Path, Message: err.Error()})
		}
	}
	return faults
}

// parseExpression returns what is wrong in an expression of the named resource.
func parseExpression(e api.Expression, name string) (err error) {
	if e.Text == "" {
		return nil
	}
	switch e.Language {
	case api.JSONSchema:
		err = checkSchema([]byte(e.Text))
	case api.ExprCondition, api.ExprValue:
		err = checkExpression(e)
	case api.Template:
		err = checkTemplate(e)
	case api.TimeZoneName:
		err = checkZone(e.Text)
	case api.CronSchedule:
		zone := e.TimeZone
		if checkZone(zone) != nil {
			zone = "" // that is a fault of its own field
		}
		_, err = cron.Parse(e.Text, zone, e.BothDays)
	case api.GoTemplatePath:
		_, err = prompt.OutputPath(e.Text, name, time.Time{})
	}
	return err
}

func checkZone(zone string) error {
	_, err := cron.Parse("* * * * *", zone, false)
	return err
}

func checkSchema(raw []byte) error {
	var schema jsonschema.Schema
	err := json.Unmarshal(raw, &schema)
	if err == nil {
		_, err = schema.Resolve(nil)
	}
	if err == nil {
		err = checkTypes(&schema)
	}
	if err != nil {
		return fmt.Errorf("is not a valid JSON Schema: %w", err)
	}
	return nil
}

// checkTypes finds a misspelt type, which the library takes and no value satisfies.
func checkTypes(s *jsonschema.Schema) error {
	if s == nil {
		return nil
	}
	types := []string{"object", "array", "string", "number", "integer", "boolean", "null"}
	for _, name := range append(s.Types, s.Type) {
		if name != "" && !slices.Contains(types, name) {
			return fmt.Errorf("%q is no type%s", name, textx.Suggest(name, types))
		}
	}
	inner := slices.Concat(s.AllOf, s.AnyOf, s.OneOf, s.PrefixItems, []*jsonschema.Schema{s.Items, s.AdditionalProperties})
	for _, named := range []map[string]*jsonschema.Schema{s.Properties, s.Defs, s.Definitions} {
		for _, name := range slices.Sorted(maps.Keys(named)) {
			inner = append(inner, named[name])
		}
	}
	for _, schema := range inner {
		if err := checkTypes(schema); err != nil {
			return err
		}
	}
	return nil
}
