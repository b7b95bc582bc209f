package textx

import "testing"

func TestExcerptCutsBetweenCharacters(t *testing.T) {
	for n, want := range map[int]string{1: "a…", 2: "a…", 3: "aé…", 4: "aéb", 5: "aéb"} {
		if got := Excerpt("aéb", n); got != want {
			t.Errorf("%d bytes: got %q, want %q", n, got, want)
		}
	}
}
