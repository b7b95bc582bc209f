package llm

import (
	"encoding/json"
	"testing"
)

func TestArgumentsAreConverted(t *testing.T) {
	const (
		integer = `{"type":"integer"}`
		nested  = `{"type":"object","properties":{"n":{"type":"array","items":{"$ref":"#/$defs/count"}}}}`
	)
	for _, c := range []struct{ schema, given, want string }{
		{integer, `"50"`, `50`},
		{integer, `"9007199254740993"`, `9007199254740993`},
		{integer, `5.0`, `5`},
		{`{"type":"number"}`, `" 1.5"`, `1.5`},
		{`{"type":"boolean"}`, `"False"`, `false`},
		{`{"type":"string"}`, `1.10`, `"1.10"`},
		{`{"enum":[1,2]}`, `"2"`, `2`},
		{`{"anyOf":[{"type":"integer"},{"type":"null"}]}`, `"2"`, `2`},
		{nested, `"{\"n\": [\"1\", 2], \"z\": \"<3\"}"`, `{"n":[1,2],"z":"<3"}`},
		{nested, `{"n":"[]"}`, `{"n":[]}`},
		{nested, `{"n":null}`, `{}`},
		{`{"type":"object","additionalProperties":` + integer + `}`, `{"a":"1"}`, `{"a":1}`},

		// These leave doubt, or are right as they are.
		{integer, `"1.5"`, `"1.5"`},
		{integer, `"007"`, `"007"`},
		{integer, `"fifty"`, `"fifty"`},
		{integer, `null`, `null`},
		{`{"type":"boolean"}`, `"1"`, `"1"`},
		{`{"type":"string"}`, `"{}"`, `"{}"`},
		{`{"type":"array"}`, `"a,b"`, `"a,b"`},
		{`{"type":["string","integer"]}`, `"50"`, `"50"`},
		{`{"anyOf":[{"type":"integer"},{}]}`, `"50"`, `"50"`},
		{`{"$ref":"#/$defs/circle"}`, `"50"`, `"50"`},
	} {
		t.Run(c.schema+" "+c.given, func(t *testing.T) {
			schema := `{"$defs":{"count":` + integer + `,"circle":{"$ref":"#/$defs/circle"}},
				"properties":{"v":` + c.schema + `},"required":["v"]}`
			reply := Reply{Message: Message{ToolCalls: []ToolCall{call("1", "f", `{"v":`+c.given+`}`)}}}
			reply.normalize(Request{Tools: []Tool{{Name: "f", Schema: json.RawMessage(schema)}}})
			check(t, `{"v":`+c.want+`}`, string(reply.Message.ToolCalls[0].Arguments))
		})
	}
}
