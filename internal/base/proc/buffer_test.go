package proc

import "testing"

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
