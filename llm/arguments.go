package llm

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"leather/internal/base/textx"
)

// maxArgumentDepth bounds the work on arguments that a recursive schema lets nest without end.
const maxArgumentDepth = 32

// convertArguments gives each value the type that the tool's schema asks for, where that leaves no doubt.
// Whatever else is wrong is left for the tool to refuse.
func convertArguments(arguments, schema json.RawMessage) json.RawMessage {
	return converter{schema}.convert(arguments, wireSchema(schema), maxArgumentDepth)
}

type converter struct {
	root json.RawMessage // what references point into
}

// A shape is one of the types that a schema allows, and the part of the schema that says so.
type shape struct {
	kind   string
	schema json.RawMessage
}

func (c converter) convert(value, schema json.RawMessage, depth int) json.RawMessage {
	shapes := newResolver(c.root).shapes(schema)
	if shapes == nil || depth == 0 {
		return value
	}
	candidates := append([]json.RawMessage{value}, alternativeValues(value)...)
	i := slices.IndexFunc(candidates, func(v json.RawMessage) bool { return fitting(shapes, v) != nil })
	if i < 0 {
		return value
	}
	value = candidates[i]
	fits := fitting(shapes, value)
	switch {
	case len(fits) > 1:
		return value
	case fits[0].kind == "object":
		return c.convertMembers(value, newResolver(c.root).flatten(fits[0].schema), depth-1)
	case fits[0].kind == "array":
		return c.convertItems(value, parseObject(fits[0].schema), depth-1)
	}
	return value
}

func (c converter) convertMembers(value json.RawMessage, schema object, depth int) json.RawMessage {
	properties := parseObject(schema.get("properties"))
	required := parseStrings(schema.get("required"))
	var members object
	for _, m := range parseObject(value) {
		property := properties.get(m.key)
		if property == nil && schema.get("patternProperties") == nil {
			property = schema.get("additionalProperties")
		}
		if kindOf(m.value) == "null" && !slices.Contains(required, m.key) && c.refusesNull(property) {
			continue // it is the model's way of leaving the argument out
		}
		members = append(members, member{m.key, c.convert(m.value, property, depth)})
	}
	return encode(members)
}

func (c converter) refusesNull(schema json.RawMessage) bool {
	shapes := newResolver(c.root).shapes(schema)
	return shapes != nil && fitting(shapes, encode(nil)) == nil
}

func (c converter) convertItems(value json.RawMessage, schema object, depth int) json.RawMessage {
	items := parseList(value)
	prefix := parseList(schema.get("prefixItems"))
	for i, item := range items {
		itemSchema := schema.get("items")
		if i < len(prefix) {
			itemSchema = prefix[i]
		}
		items[i] = c.convert(item, itemSchema, depth)
	}
	return encode(items)
}

// shapes returns what a schema allows, or nil if it may allow any type.
func (r *resolver) shapes(schema json.RawMessage) (shapes []shape) {
	node := parseObject(schema)
	kinds := parseStrings(node.get("type"))
	if kinds == nil {
		for _, value := range append(parseList(node.get("enum")), node.get("const")) {
			kinds = append(kinds, kindOf(value))
		}
	}
	for _, kind := range kinds {
		if kind != "" {
			shapes = append(shapes, shape{kind, schema})
		}
	}
	if shapes != nil {
		return shapes
	}
	if ref := node.get("$ref"); ref != nil {
		return r.shapes(r.follow(ref))
	}
	for _, keyword := range combinators {
		for _, branch := range parseList(node.get(keyword)) {
			allowed := r.shapes(branch)
			if allowed == nil {
				return nil
			}
			shapes = append(shapes, allowed...)
		}
	}
	return shapes
}

// fitting returns the shapes that have the type of a value.
func fitting(shapes []shape, value json.RawMessage) (fits []shape) {
	kind := kindOf(value)
	for _, s := range shapes {
		if s.kind == kind || s.kind == "number" && kind == "integer" {
			fits = append(fits, s)
		}
	}
	return fits
}

// kindOf returns the JSON Schema type of a value, or "" for no value.
func kindOf(value json.RawMessage) string {
	if len(value) == 0 {
		return ""
	}
	switch value[0] {
	case '{':
		return "object"
	case '[':
		return "array"
	case '"':
		return "string"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	if bytes.ContainsAny(value, ".eE") {
		return "number"
	}
	return "integer"
}

var wholeNumber = textx.LazyRegexp(`^(-?\d+)\.0+$`)

// alternativeValues returns what else a value may stand for, the likeliest first: the JSON that a string holds,
// a number without a fraction of zero, or the text of a number or boolean.
func alternativeValues(value json.RawMessage) (others []json.RawMessage) {
	text := strings.TrimSpace(textx.FromJSON(value))
	switch kindOf(value) {
	case "string":
		if word, ok := pythonWords[text]; ok {
			text = word
		}
		if json.Valid([]byte(text)) {
			others = append(others, json.RawMessage(text))
		}
	case "integer", "number", "boolean":
		others = append(others, encode(text))
	}
	if m := wholeNumber().FindStringSubmatch(text); m != nil && json.Valid([]byte(m[1])) {
		others = append(others, json.RawMessage(m[1]))
	}
	return others
}
