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
	"leather/internal/base/expr"
	"leather/internal/base/textx"
)

// Validate returns every fault that a defaulted resource has on its own: those
// of [api.Validate], and those in its schedule, output paths, conditions and JSON Schemas.
func Validate(obj api.Object) []api.FieldError {
	faults := ownFaults(obj)
	if e, ok := obj.(*api.Eval); ok && e.Spec.CasesFile != "" {
		faults = append(faults, api.FieldError{Path: "spec.casesFile", Message: "is read only when leather loads the eval from a file; send its cases instead"})
	}
	return faults
}

// ownFaults is [Validate] for a resource whose other files are yet to be read.
func ownFaults(obj api.Object) []api.FieldError {
	texts := api.Texts(obj)
	faults := append(api.Validate(obj), literalCredentials(texts)...)
	for _, stray := range strayPlaceholders(obj, texts) {
		if !slices.ContainsFunc(faults, func(f api.FieldError) bool { return f.Path == stray.Path }) {
			faults = append(faults, stray)
		}
	}
	check := func(path string, err error) bool {
		if err != nil {
			faults = append(faults, api.FieldError{Path: path, Message: err.Error()})
		}
		return err == nil
	}
	switch spec := obj.SpecValue().(type) {
	case *api.AgentSpec:
		check("spec.outputSchema", checkSchema(spec.OutputSchema))
	case *api.SkillSpec:
		for i, tool := range spec.Tools {
			check(fmt.Sprintf("spec.tools[%d].parameters", i), checkSchema(tool.Parameters))
		}
	case *api.EvalSpec:
		for i, c := range spec.Cases {
			check(fmt.Sprintf("spec.cases[%d].expect.jsonSchema", i), checkSchema(c.Expect.JSONSchema))
		}
	case *api.LifecycleSpec:
		zone := spec.TimeZone
		if zone != "" && !check("spec.timeZone", checkSchedule("* * * * *", zone, false)) {
			zone = ""
		}
		check("spec.schedule", checkSchedule(spec.Schedule, zone, spec.DayMatch == "both"))
		for i, o := range spec.Output {
			_, err := prompt.OutputPath(o.Path, obj.Head().Name, time.Time{})
			check(fmt.Sprintf("spec.output[%d].path", i), err)
		}
	case *api.RouteSpec:
		check("spec.match.when", checkCondition(spec.Match.When, "body"))
	case *api.CuringSpec:
		for i, branch := range spec.Output.Branches {
			check(fmt.Sprintf("spec.output.branches[%d].when", i), checkCondition(branch.When, "output"))
		}
	}
	return faults
}

func checkSchedule(expr, zone string, bothDays bool) error {
	if expr == "" {
		return nil
	}
	_, err := cron.Parse(expr, zone, bothDays)
	return err
}

func checkCondition(src, variable string) error {
	if src == "" {
		return nil
	}
	_, err := expr.Compile(src, variable)
	return err
}

func checkSchema(raw json.RawMessage) error {
	if len(raw) == 0 {
		return nil
	}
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
