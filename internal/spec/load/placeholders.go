package load

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/base/textx"
)

var placeholder = regexp.MustCompile(`\{\{\s*(?:env[:.]\s*(\w+)|\.?([\pL\pN_-]+))\s*\}\}`)

// freeText has the fields in which braces may be text, or whose variables depend on other resources.
var freeText = []string{
	"description", "tags", "systemPrompt", "prompt", "prompts", "systemPromptAppend", "instructions",
	"routingNotes", "parameters", "key",
	"preRun", "postSuccess", "postError", "pattern", "when", "commands", "directory", "args", "env",
}

// strayPlaceholders finds the placeholders that nothing would fill in. Prompts are left to [Check],
// and expressions and templates to their parsers.
func strayPlaceholders(obj api.Object, texts []api.Text, expressions []api.Expression) (faults []api.FieldError) {
	for _, t := range texts {
		if !strings.Contains(t.Text, "{") || slices.Contains(freeText, t.Field) || strings.HasPrefix(t.Path, "spec.cases[") {
			continue
		}
		isParsed := slices.ContainsFunc(expressions, func(e api.Expression) bool { return e.Path == t.Path && len(e.Variables) > 0 })
		if !isParsed || t.TakesSecret || t.Field == "path" || t.Field == "queue" {
			faults = append(faults, shellVariables(t)...)
		}
		if isParsed {
			continue
		}
		takes := api.VariablesOf(obj, t)
		for _, m := range placeholder.FindAllStringSubmatch(t.Text, -1) {
			var fault string
			switch env, name := m[1], m[2]; {
			case env != "" && t.TakesSecret, name != "" && (takes.Open || slices.Contains(takes.Names, name)):
				continue
			case env != "":
				fault = "is not filled in here, as only addresses, headers, arguments and secrets read the environment; write the value"
			case takes.Noun != "":
				fault = "is no " + takes.Noun + suggestVariable(name, takes.Names)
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

var shellVariable = regexp.MustCompile(`\$\{([A-Z_][A-Z0-9_]*)(?::?-[^{}]*)?\}`)

// shellVariables finds ${NAME}, which no shell is there to expand. In a request's body it may be text.
func shellVariables(t api.Text) (faults []api.FieldError) {
	if t.Field == "body" {
		return nil
	}
	for _, m := range shellVariable.FindAllStringSubmatch(t.Text, -1) {
		advice := "write the value"
		if t.TakesSecret {
			advice = fmt.Sprintf("did you mean {{env:%s}}?", m[1])
		}
		faults = append(faults, api.FieldError{Path: t.Path, Message: m[0] + " is not filled in here; " + advice})
	}
	return faults
}

// undeclaredArguments warns of an HTTP tool that uses arguments of which the model is not told.
func (c *checker) undeclaredArguments(s *api.Skill) {
	for _, t := range api.Texts(s) {
		if !t.TakesSecret || !api.VariablesOf(s, t).Undeclared {
			continue
		}
		for _, m := range placeholder.FindAllStringSubmatch(t.Text, -1) {
			if m[2] != "" {
				c.add(s, t.Path, true, "%s is an argument of which the model is not told; list it in the tool's parameters", m[0])
			}
		}
	}
}

func suggestVariable(typed string, names []string) string {
	if suggestion := textx.Suggest(typed, names); suggestion != "" || len(names) == 0 {
		return suggestion
	}
	return "; there are: " + strings.Join(names, ", ")
}
