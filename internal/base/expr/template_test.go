package expr

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func filler(input string) Filler {
	return Filler{Source: Scope{"input": Parse([]byte(input)), Now: time.Date(2026, 3, 1, 8, 0, 0, 0, time.UTC)}}
}

func TestText(t *testing.T) {
	f := filler(`{"s":"a \"b\"\n{{input.n}}","n":7,"id":12345678901234567890,"xs":[{"k":"b"},{"k":"a"}],"m":{"z":1,"a":2}}`)
	for template, want := range map[string]string{
		`{{input.n}} {{ .input.n }} {{input.id}}`: "7 7 12345678901234567890",
		`{{input.s}}`: "a \"b\"\n{{input.n}}",
		`{{input.no ?? "none"}}|{{input.no ?? nil}}|`:     "none||",
		`{{"{{"}}.Names}} {{env:KEY}}`:                    "{{.Names}} {{env:KEY}}",
		`{{map(input.xs, {{key: .k}})}}`:                  `[{"key":"b"},{"key":"a"}]`,
		`{{keys(input.m)}} {{groupBy(input.xs, .k).a}}`:   `["a","z"] [{"k":"a"}]`,
		`{{now()}} {{now().Format("2006")}}`:              "2026-03-01T08:00:00Z 2026",
		`{{let x = input.n; x * 2}}`:                      "14",
		`{"t": "<{{input.s}}>", "v": {{input.s}}}`:        `{"t": "<a \"b\"\n{{input.n}}>", "v": "a \"b\"\n{{input.n}}"}`,
		`[{{input.xs[0].k}}]`:                             "[b]",
		`{"a": {"b": {{input.n}}}, "\"": "{{input.m}}" }`: `{"a": {"b": 7}, "\"": "{\"a\":2,\"z\":1}" }`,
	} {
		if got, _, err := f.Text(template); got != want || err != nil {
			t.Errorf("%s = %q, %v; want %q", template, got, err, want)
		}
	}
}

func TestAMissingValueNamesItsPlaceholder(t *testing.T) {
	for _, source := range []string{"input.no", "input.null", "len(input.no)", `"a" + input.no`, "input.xs[3]", "vars.a.b",
		"find(input.xs, # != nil)", "string(input.no)", "lower(input.no) ?? input.null"} {
		_, err := filler(`{"null":null,"xs":[]}`).Plain("a {{" + source + "}}")
		if _, missing := errors.AsType[*MissingError](err); !missing || !strings.Contains(err.Error(), "{{"+source+"}}") {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestADefaultStandsInForAnyMissingValue(t *testing.T) {
	f := filler(`{"s":"text","xs":[],"ys":[{"a":1},{"on":true}]}`)
	for source, want := range map[string]string{
		`input.xs[0].name ?? "d"`: "d", `"a" + (input.s.name ?? "d")`: "ad", `input.ys[-2].a ?? "d"`: "1",
		`lower(input.no) ?? input.s ?? "d"`: "text", `(filter(input.no, .a > 1)) ?? []`: "[]", `("a" + input.no) ?? nil`: "",
		`input?.ys?.[0].a ?? "d"`: "1", `filter(input.ys, .on)`: `[{"on":true}]`, `string(input.ys[0])`: `{"a":1}`,
	} {
		if got, err := f.Plain("{{" + source + "}}"); got != want || err != nil {
			t.Errorf("%s = %q, %v; want %q", source, got, err, want)
		}
	}
}

func TestParseKeepsTextThatOnlyLooksLikeJSON(t *testing.T) {
	for text, want := range map[string]any{
		"1.10\n": "1.10", "1.5": 1.5, "42\n": 42, "null": "null", "  indented\n\n": "  indented", "007": "007",
		"See:\n```json\n1\n```": "See:\n```json\n1\n```", "```json\ntrue\n```\n": true,
	} {
		if got := Parse([]byte(text)); got != want {
			t.Errorf("%q = %#v, want %#v", text, got, want)
		}
	}
}

func TestCSV(t *testing.T) {
	f := filler(`{"a":"x, \"y\"\nz","f":"=1+1","n":-5.5,"e":""}`)
	for template, want := range map[string]string{
		`{{input.a}},{{input.f}},{{input.n}}`:          "\"x, \"\"y\"\"\nz\",'=1+1,-5.5\n",
		`"no. {{input.a}}"; {{input.e}}{{input.f}};=1`: "\"no. x, \"\"y\"\"\nz\";'=1+1;=1\n",
	} {
		if got, err := f.CSV(template); got != want || err != nil {
			t.Errorf("%s = %q, %v; want %q", template, got, err, want)
		}
	}
}
