package textx

import "testing"

func TestCanonical(t *testing.T) {
	for raw, want := range map[string]string{
		`{"b": 12345678901234567890, "a": "\u003c&"}`: `{"a":"<&","b":12345678901234567890}`,
		`{"a":`: `{"a":`,
	} {
		if got := CanonicalJSON([]byte(raw)); got != want {
			t.Errorf("%s: got %s, want %s", raw, got, want)
		}
	}
}

func TestText(t *testing.T) {
	for raw, want := range map[string]string{`"a\"b"`: `a"b`, `null`: "", ``: "", `[1]`: "[1]"} {
		if got := FromJSON([]byte(raw)); got != want {
			t.Errorf("%s: got %q, want %q", raw, got, want)
		}
	}
}
