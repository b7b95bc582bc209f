package bounded

import (
	"strings"
	"testing"
)

func TestReadTakesTheLimitAndNoMore(t *testing.T) {
	if data, err := Read(strings.NewReader(strings.Repeat("x", 1<<20)), "it", 1); err != nil || len(data) != 1<<20 {
		t.Errorf("at the limit: %d bytes, %v", len(data), err)
	}
	if _, err := ReadFile("/dev/zero", 1); err == nil || err.Error() != "/dev/zero is larger than the limit of 1 MiB" {
		t.Errorf("an endless file: %v", err)
	}
}

func TestBufferKeepsTheStart(t *testing.T) {
	dropped := 0
	b := Buffer{Limit: 4, Full: func() { dropped++ }}
	for _, text := range []string{"ab", "cd", "e"} {
		if n, err := b.Write([]byte(text)); n != len(text) || err != nil {
			t.Errorf("wrote %d bytes of %q: %v", n, text, err)
		}
	}
	if b.String() != "abcd" || dropped != 1 || !b.Dropped() {
		t.Errorf("kept %q, and dropped %d writes", b.String(), dropped)
	}
}

func TestExcerptCutsBetweenCharacters(t *testing.T) {
	for n, want := range map[int]string{1: "a…", 2: "a…", 3: "aé…", 4: "aéb", 5: "aéb"} {
		if got := Excerpt("aéb", n); got != want {
			t.Errorf("%d bytes: got %q, want %q", n, got, want)
		}
	}
}
