package textx

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestTextIsDecodedByItsByteOrderMark(t *testing.T) {
	for saved, want := range map[string]string{
		"": "", "h": "h", "hé": "hé", "h\x80": "h\x80",
		"\uFEFF": "", "\uFEFFhé": "hé", "\uFEFFh\x80": "h\x80",
		"\xff\xfeh\x00\xe9\x00": "hé", "\xfe\xff\x00h\x00\xe9": "hé",
		"\xff\xfeh\x00i": "h\uFFFD", "\xff\xfe\x00\xd8": "\uFFFD",
	} {
		if got := Decode([]byte(saved)); string(got) != want {
			t.Errorf("Decode(%q) = %q, want %q", saved, got, want)
		}
		got, err := io.ReadAll(NewReader(iotest.OneByteReader(strings.NewReader(saved))))
		if err != nil || string(got) != want {
			t.Errorf("reading %q gave %q, %v, want %q", saved, got, err, want)
		}
	}
}
