package expr

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestMatch(t *testing.T) {
	body := Decode([]byte(`{"action":"opened","n":7,"score":0.5,"none":null,"pr":{"draft":false,"labels":[{"name":"bug"}]}}`))
	for src, want := range map[string]bool{
		`body.action == "opened" && !body.pr.draft`: true, `body.n % 2 == 1 && body.score < 1`: true,
		`any(body.pr.labels, .name == "bug")`: true, `body.pr.labels[0].name in ["bug"]`: true, `body.n > 7`: false,
		`body.a.b.c == 1`: false, `body.a.b`: false, `body.a.b > 3`: false, `body.none.b contains "x"`: false,
		`!body.a.b`: false, `len(body.a.b) > 0`: false, `any(body.a.b, # == 1)`: false, `body.a.b matches "x"`: false,
		`lower(body.a.b) == "x"`: false, `body.pr.labels[3].name == "bug"`: false, `body.action.b == 1`: false,
		`body.a.b && body.n == 7`: false, `"x" in body.a.b`: false, `body.a.b == nil`: true, `body.a?.b.c == nil`: true,
		`body.a.b == 1 || body.n == 7`: true, `body.a.b || body.n == 7`: true, `body.a.b > 3 or body.n == 7`: true,
		`body.action.error == nil`: true, `body.pr.labels.error == nil`: true, `body.pr.labels[3].name != nil || body.n == 7`: true,
		`body.action.b != "x"`: false, `any([body, {ok: true}], .ok)`: true, `string(body.a) contains "nil"`: false,
		`len(body.a.b) > 0 || body.n == 1 || body.n == 7`: true, `body.n == 7 && (len(body.a.b) > 0 or body.n == 7)`: true,
		`len(body.a.b) > 0 && body.n == 7`: false, `toJSON(body.a.b) == "null"`: false,
		`(body.a.b ?? 4) > 3`: true, `body.a.b != "x"`: true, `all(body.pr.labels, .size > 3 || .name == "bug")`: true,
	} {
		c, err := Compile(src)
		if err != nil {
			t.Error(err)
			continue
		}
		if got, err := c.Match(Scope{"body": body}); got != want || err != nil {
			t.Errorf("%s = %v, %v; want %v", src, got, err, want)
		}
	}
}

func TestWrongTypeIsAnError(t *testing.T) {
	for _, src := range []string{`output.a > 3`, `output.a`} {
		c, err := Compile(src)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := c.Match(Scope{"output": Decode([]byte(`{"a":"high"}`))}); got || err == nil {
			t.Errorf("%s = %v, %v", src, got, err)
		}
	}
}

func compileCondition(src string) (*Expression, error) {
	e, err := Compile(src)
	if err != nil {
		return nil, err
	}
	return e, errors.Join(e.CheckVariables([]string{"body"}), e.CheckCondition())
}

func TestCompileErrors(t *testing.T) {
	for src, want := range map[string]string{
		" ": "empty", `output.a == 1`: "here there are body", `1 + 2`: "true or false", `"yes"`: "true or false",
		`len(body)`: "true or false", `body.a ==`: "column", `body.a matches "("`: "regexp",
	} {
		if _, err := compileCondition(src); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Compile(%q) = %v, want %q", src, err, want)
		}
	}
}

func TestDecode(t *testing.T) {
	object := map[string]any{"a": 1}
	for text, want := range map[string]any{
		"\uFEFF{\"a\":1}\r\n": object, "```json\n{\"a\":1}\n```": object, "```\n{\"a\":1}\n```\n": object,
		"Here:\r\n```JSON\r\n{\"a\":1}\r\n```\r\nDone.": object, "PASS\n": "PASS", `{"a":1} x`: `{"a":1} x`, "": "",
		"```json\n{\"a\":\"``` x ```\"}\n```":     map[string]any{"a": "``` x ```"},
		"```sh\nls\n```\n```json\n{\"a\":1}\n```": object, "See\n```\n1\n```": "See\n```\n1\n```",
	} {
		if diff := cmp.Diff(want, Decode([]byte(text))); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}
