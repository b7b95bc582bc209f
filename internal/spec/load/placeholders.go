package load

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/base/textx"
)

var placeholder = regexp.MustCompile(`\{\{\s*(?:env[:.]\s*(\w+)|\.?([\pL\pN_-]+))\s*\}\}`)

// freeText has the fields in which braces may be text, or whose variables depend on other resources.
var freeText = []string{
	"description", "tags", "systemPrompt", "prompt", "prompts", "systemPromptAppend", "instructions", "routingNotes", "parameters", "key",
	"preRun", "postSuccess", "postError", "pattern", "when", "commands", "directory", "args", "env",
}

// strayPlaceholders finds the placeholders that nothing would fill in. Prompts are left to [Check].
func strayPlaceholders(obj api.Object, texts []api.Text) (faults []api.FieldError) {
	for _, t := range texts {
		if !strings.Contains(t.Text, "{{") || slices.Contains(freeText, t.Field) || strings.HasPrefix(t.Path, "spec.cases[") {
			continue
		}
		names, what, open := variablesOf(obj, t)
		for _, m := range placeholder.FindAllStringSubmatch(t.Text, -1) {
			var fault string
			switch env, name := m[1], m[2]; {
			case env != "" && t.TakesSecret, name != "" && (open || slices.Contains(names, name)):
				continue
			case env != "":
				fault = "is not filled in here, as only addresses, headers, arguments and secrets read the environment; write the value"
			case what != "":
				fault = "is no " + what + suggestVariable(name, names)
			case t.TakesSecret:
				fault = fmt.Sprintf("is not filled in here; did you mean {{env:%s}}?", name)
			default:
				fault = "is not filled in here; write the value"
			}
			faults = append(faults, api.FieldError{Path: t.Path, Message: m[0] + " " + fault})
		}
	}
	return faults
}

// variablesOf returns the names that a field takes, and what they are. If it is open, the field takes any name.
func variablesOf(obj api.Object, t api.Text) (names []string, what string, open bool) {
	switch spec := obj.SpecValue().(type) {
	case *api.SkillSpec:
		for i, tool := range spec.Tools {
			if t.TakesSecret && strings.HasPrefix(t.Path, fmt.Sprintf("spec.tools[%d].http.", i)) {
				names, open = argumentsOf(tool)
				return names, "parameter of this tool", open
			}
		}
	case *api.LifecycleSpec:
		if t.Field == "path" {
			return []string{"agent", "date"}, "variable of a path", strings.Contains(t.Text, "{{end}}")
		}
	}
	if t.Field == "queue" || t.Field == "queuePattern" {
		return []string{"correlation_id", "hide_id"}, "variable of a queue's name", false
	}
	return nil, "", false
}

// argumentsOf returns the properties of a tool's schema. It is open if the model may well send others.
func argumentsOf(tool api.Tool) (names []string, open bool) {
	var schema map[string]json.RawMessage
	var properties map[string]json.RawMessage
	if json.Unmarshal(tool.Parameters, &schema) != nil || json.Unmarshal(schema["properties"], &properties) != nil {
		return nil, true
	}
	for _, key := range []string{"additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref"} {
		open = open || schema[key] != nil && string(schema[key]) != "false"
	}
	return slices.Sorted(maps.Keys(properties)), open
}

func suggestVariable(typed string, names []string) string {
	if suggestion := textx.Suggest(typed, names); suggestion != "" || len(names) == 0 {
		return suggestion
	}
	return "; there are: " + strings.Join(names, ", ")
}
