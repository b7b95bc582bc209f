package llm

import (
	"encoding/json"
	"testing"
)

func TestToolSchemas(t *testing.T) {
	for name, c := range map[string]struct{ schema, want string }{
		"none": {`null`, `{"type":"object","additionalProperties":true,"properties":{}}`},
		"null properties": {
			`{"properties":null,"additionalProperties":false}`,
			`{"properties":{},"additionalProperties":false,"type":"object"}`,
		},
		"properties keep their order": {
			`{"properties":{"z":{"required": null},"a":true},"required": null}`,
			`{"properties":{"z":{"required":[]},"a":{}},"required":[],"type":"object"}`,
		},
		"a choice requires what every branch does": {
			`{"oneOf":[{"properties":{"k":{"const":1},"a":{}},"required":["k","a"]},
				{"properties":{"k":{"const":2},"b":{}},"required":["b","k"]}]}`,
			`{"properties":{"k":{"anyOf":[{"const":1},{"const":2}]},"a":{},"b":{}},"required":["k"],"type":"object"}`,
		},
		"a choice of what is required": {
			`{"properties":{"a":{},"b":{}},"anyOf":[{"required":["a"]},{"required":["b"]}]}`,
			`{"properties":{"a":{},"b":{}},"type":"object"}`,
		},
		"allOf requires everything, through references": {
			`{"$defs":{"d":{"properties":{"a":{}},"required":["a"]}},"allOf":[{"$ref":"#/$defs/d"},{"required":["b"]}]}`,
			`{"$defs":{"d":{"properties":{"a":{}},"required":["a"]}},` +
				`"properties":{"a":{}},"required":["a","b"],"type":"object"}`,
		},
		"a circle": {`{"anyOf":[{"$ref":"#"},{"$ref":"#"}],"properties":{}}`, `{"properties":{},"type":"object"}`},
	} {
		t.Run(name, func(t *testing.T) { check(t, c.want, string(wireSchema(json.RawMessage(c.schema)))) })
	}
}

func TestClosedSchemas(t *testing.T) {
	for name, c := range map[string]struct{ schema, want string }{
		"nested, with a property named like a bound": {
			`{"type":"array","maxItems":3,"items":{"properties":{"minimum":{"oneOf":[{"type":"integer","minimum":1}]}}}}`,
			`{"type":"array","items":{"properties":{"minimum":{"anyOf":[{"type":"integer"}]}},"additionalProperties":false}}`,
		},
		"any object cannot be closed": {`{"properties":{"a":{"type":"object"}}}`, ""},
		"nor can a map":               {`{"properties":{"a":{}},"additionalProperties":{"type":"string"}}`, ""},
		"nor can parts of one object": {`{"allOf":[{"properties":{"a":{}}},{"properties":{"b":{}}}]}`, ""},
	} {
		t.Run(name, func(t *testing.T) { check(t, c.want, string(closedSchema(json.RawMessage(c.schema)))) })
	}
}
