package paging

import (
	"strings"
	"testing"
	"unicode/utf8"
)

// The pages hold all of the text once, cut between characters, and a search finds what a page holds.
func FuzzPages(f *testing.F) {
	f.Add([]byte("añ€😀 and more"), uint8(4))
	f.Add([]byte("\xff\xfea\x00b\x00"), uint8(1))
	f.Add([]byte("a\x80\x80\x80\x80\x80\x80b"), uint8(5))
	f.Fuzz(func(t *testing.T, content []byte, size uint8) {
		book := New("id", "source", content, int(size))
		var whole strings.Builder
		bytes, valid := 0, utf8.Valid(book.text)
		for n := 1; n <= book.Pages(); n++ {
			cut, err := book.Cut(n)
			if err != nil || !utf8.ValidString(cut.Content) || cut.SizeBytes > max(int(size), utf8.UTFMax) {
				t.Fatalf("page %d: %+v, %v", n, cut, err)
			}
			if found := book.Search(cut.Content); valid && (found < 1 || found > n) {
				t.Errorf("page %d is found on page %d", n, found)
			}
			whole.WriteString(cut.Content)
			bytes += cut.SizeBytes
		}
		if bytes != len(book.text) || valid && whole.String() != string(book.text) {
			t.Errorf("the pages hold %q", whole.String())
		}
	})
}
