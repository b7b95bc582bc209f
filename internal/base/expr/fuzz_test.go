package expr

import (
	"encoding/json"
	"reflect"
	"testing"
)

// JSON means the same in a code fence as bare, and a condition that fails matches nothing.
func FuzzMatch(f *testing.F) {
	f.Add(`body.a.b > 1 or body.list[0] == "x"`, `{"a":{"b":2}}`)
	f.Add(`body.id % 2 == 1 && "x" in body.labels`, `{"id":9007199254740993,"labels":null}`)
	f.Add(`body contains "a"`, "plain words")
	f.Fuzz(func(t *testing.T, source, text string) {
		value := Decode([]byte(text))
		if fenced := Decode([]byte("```json\n" + text + "\n```")); json.Valid([]byte(text)) && !reflect.DeepEqual(value, fenced) {
			t.Errorf("bare it is %#v, and fenced %#v", value, fenced)
		}
		if c, err := Compile(source); err == nil {
			if matched, err := c.Match(Scope{"body": value}); matched && err != nil {
				t.Errorf("matched, with %v", err)
			}
		}
	})
}
