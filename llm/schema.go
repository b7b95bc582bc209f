package llm

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"leather/internal/base/textx"
)

// maxSchemaSteps bounds the work on a schema whose references go round in a circle, or fan out.
const maxSchemaSteps = 1000

var combinators = []string{"allOf", "anyOf", "oneOf"}

// wireSchema returns a tool's schema in the form that every server takes: an object with properties, and no choice at the
// top. It may allow more than the original, never less.
func wireSchema(schema json.RawMessage) json.RawMessage {
	schema = withoutNullRequired(schema)
	top := newResolver(schema).flatten(schema)
	top.delete("not", "enum", "const")
	top.set("type", encode("object"))
	properties := parseObject(top.get("properties"))
	if properties == nil && top.get("additionalProperties") == nil {
		top.set("additionalProperties", encode(true))
	}
	for i, p := range properties {
		if string(p.value) == "true" {
			properties[i].value = encode(object{}) // Ollama reads only this form of "anything"
		}
	}
	top.set("properties", encode(properties))
	return encode(top)
}

// withoutNullRequired works on the text, where a quote inside a string is
// escaped and so cannot match. Invalid JSON is returned as it is.
func withoutNullRequired(schema json.RawMessage) json.RawMessage {
	var compact bytes.Buffer
	if json.Compact(&compact, schema) != nil {
		return schema
	}
	return bytes.ReplaceAll(compact.Bytes(), []byte(`"required":null`), []byte(`"required":[]`))
}

// A resolver follows the references within one schema.
type resolver struct {
	root  json.RawMessage
	steps int
}

func newResolver(root json.RawMessage) *resolver { return &resolver{root: root} }

var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// follow returns what a $ref points at, or nil.
func (r *resolver) follow(ref json.RawMessage) json.RawMessage {
	r.steps++
	path, local := strings.CutPrefix(textx.FromJSON(ref), "#")
	if !local || r.steps > maxSchemaSteps {
		return nil
	}
	target := r.root
	for _, key := range strings.Split(path, "/")[1:] {
		target = parseObject(target).get(pointerEscapes.Replace(key))
	}
	return target
}

// flatten merges the branches of an object's schema into one that has all of their properties.
func (r *resolver) flatten(schema json.RawMessage) object {
	flat := parseObject(schema)
	if ref := flat.get("$ref"); ref != nil {
		flat.delete("$ref")
		flat.merge([]object{r.flatten(r.follow(ref))})
	}
	for _, keyword := range combinators {
		var branches []object
		for _, branch := range parseList(flat.get(keyword)) {
			branches = append(branches, r.flatten(branch))
		}
		flat.delete(keyword)
		if keyword != "allOf" {
			flat.merge(branches)
			continue
		}
		for _, branch := range branches {
			flat.merge([]object{branch})
		}
	}
	return flat
}

// merge adds the properties of alternatives to a schema, and requires what all of them require.
func (o *object) merge(alternatives []object) {
	if len(alternatives) == 0 {
		return
	}
	properties := parseObject(o.get("properties"))
	for _, alternative := range alternatives {
		for _, p := range parseObject(alternative.get("properties")) {
			if properties.get(p.key) == nil {
				properties.set(p.key, eitherProperty(alternatives, p.key))
			}
		}
	}
	if properties != nil {
		o.set("properties", encode(properties))
	}
	required := parseStrings(o.get("required"))
	for _, name := range parseStrings(alternatives[0].get("required")) {
		optional := func(a object) bool { return !slices.Contains(parseStrings(a.get("required")), name) }
		if !slices.ContainsFunc(alternatives, optional) && !slices.Contains(required, name) {
			required = append(required, name)
		}
	}
	if required != nil {
		o.set("required", encode(required))
	}
}

// eitherProperty returns a schema that allows what any of the alternatives allows for a property.
func eitherProperty(alternatives []object, name string) json.RawMessage {
	var forms []json.RawMessage
	for _, alternative := range alternatives {
		form := parseObject(alternative.get("properties")).get(name)
		if form != nil && !slices.ContainsFunc(forms, func(seen json.RawMessage) bool { return bytes.Equal(seen, form) }) {
			forms = append(forms, form)
		}
	}
	if len(forms) == 1 {
		return forms[0]
	}
	return encode(object{{"anyOf", encode(forms)}})
}

// bounds are the keywords that Anthropic's structured output refuses, and that only narrow what is allowed.
var bounds = []string{
	"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength",
	"minItems", "maxItems", "uniqueItems", "contains", "minProperties", "maxProperties", "not",
}

// closedSchema returns an output schema with no bounds, whose objects take only the properties that they list.
// It returns nil if there is none, or if an object is a map of free keys, which could then only be empty.
func closedSchema(schema json.RawMessage) json.RawMessage {
	node := parseObject(withoutNullRequired(schema))
	if node == nil {
		return nil
	}
	node.delete(bounds...)
	if slices.Contains(parseStrings(node.get("type")), "object") || node.get("properties") != nil {
		if hasFreeKeys(node) {
			return nil
		}
		node.set("additionalProperties", encode(false))
	}
	for i, m := range node {
		switch m.key {
		case "items":
			node[i].value = closedSchema(m.value)
		case "properties", "$defs", "definitions":
			node[i].value = closedMembers(m.value)
		case "anyOf", "oneOf":
			node[i] = member{"anyOf", closedList(m.value)}
		case "allOf":
			// Branches that are each closed would refuse one another's properties.
			if len(parseList(m.value)) > 1 {
				return nil
			}
			node[i].value = closedList(m.value)
		}
		if node[i].value == nil {
			return nil
		}
	}
	return encode(node)
}

func hasFreeKeys(node object) bool {
	others := node.get("additionalProperties")
	if node.get("patternProperties") != nil || parseObject(others) != nil {
		return true
	}
	return len(parseObject(node.get("properties"))) == 0 && string(others) != "false"
}

func closedMembers(schemas json.RawMessage) json.RawMessage {
	members := parseObject(schemas)
	for i, m := range members {
		members[i].value = closedSchema(m.value)
		if members[i].value == nil {
			return nil
		}
	}
	return encode(members)
}

func closedList(schemas json.RawMessage) json.RawMessage {
	list := parseList(schemas)
	for i, schema := range list {
		list[i] = closedSchema(schema)
		if list[i] == nil {
			return nil
		}
	}
	return encode(list)
}
