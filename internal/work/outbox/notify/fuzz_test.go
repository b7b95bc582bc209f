package notify

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// Each part fits its service, and together they lose nothing but white space.
func FuzzParts(f *testing.F) {
	f.Add("a <b> 😀\n", uint16(900))
	f.Add(" \xff", uint16(3000))
	f.Fuzz(func(t *testing.T, piece string, times uint16) {
		text := strings.Repeat(piece, min(int(times), 20_000/(len(piece)+1)))
		for service, l := range limits {
			parts := Parts(service, Message{Text: text})
			for _, part := range parts {
				size := 0
				for _, r := range part {
					size += l.cost(r)
				}
				if size > l.size || !utf8.ValidString(part) {
					t.Errorf("%s: a part of %d", service, size)
				}
			}
			ink := func(text string) string { return strings.Join(strings.Fields(text), "") }
			if ink(strings.Join(parts, "")) != ink(strings.ToValidUTF8(text, "\uFFFD")) {
				t.Errorf("%s: the parts differ from the text", service)
			}
		}
	})
}
