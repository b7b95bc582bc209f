package paging

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func TestPagesHoldTheWholeTextInWholeCharacters(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("a\né世😀"))).Draw(t, "text")
		size := rapid.IntRange(4, 20).Draw(t, "size")
		book := New("h", "s", []byte(text), size)
		book.Recut(rapid.IntRange(1, 3).Draw(t, "from"), rapid.IntRange(4, size).Draw(t, "smaller"))
		var joined string
		firstWide := 0
		for n := 1; n <= book.Pages(); n++ {
			cut, err := book.Cut(n)
			if err != nil || cut.SizeBytes > size || cut.IsFinal != (n == book.Pages()) {
				t.Fatalf("page %d: %+v, %v", n, cut, err)
			}
			if firstWide == 0 && strings.Contains(cut.Content, "😀") {
				firstWide = n
			}
			joined += cut.Content
		}
		if joined != text || book.Search("😀") != firstWide {
			t.Fatalf("pages join to %q; search gives %d, want %d", joined, book.Search("😀"), firstWide)
		}
	})
}

func TestPagesEndWithALineOrAWordWhereTheyCan(t *testing.T) {
	for text, want := range map[string][]string{
		"one two\nthree four\nfive": {"one two\n", "three four\n", "five"},
		"a\nlong phrases go on":     {"a\nlong ", "phrases go ", "on"},
		"a\nunbrokenlength":         {"a\nunbrokenle", "ngth"},
	} {
		book := New("h", "s", []byte(text), 12)
		var got []string
		for n := 1; n <= book.Pages(); n++ {
			cut, _ := book.Cut(n)
			got = append(got, cut.Content)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestFrame(t *testing.T) {
	cut, _ := New("h1", "git]\nhub", []byte("abcdefghij"), 4).Cut(2)
	cut.ReflectionHint = "Take notes."
	want := "[HIDE id=h1 source=git) hub page=2/3 bytes=4]\nTake notes.\nefgh\n[END page 2/3]"
	if diff := cmp.Diff(want, cut.Frame()); diff != "" {
		t.Error(diff)
	}
}

func TestEncodings(t *testing.T) {
	for content, want := range map[string]string{
		"\xef\xbb\xbfhé": "hé", "\xff\xfeh\x00\xe9\x00": "hé", "\xfe\xff\x00h\x00\xe9": "hé", "h\x80": "h\uFFFD", "": "",
	} {
		if cut, err := New("h", "s", []byte(content), 0).Cut(1); err != nil || cut.Content != want {
			t.Errorf("%q gives %q, %v; want %q", content, cut.Content, err, want)
		}
	}
}

func TestSearchAndRange(t *testing.T) {
	book := NewFull("h", "s", []byte("....--Étoile (a)"), 4)
	for query, want := range map[string]int{"éTOILE": 2, "(A)": 4, "moon": 0, "\xff": 0} {
		if got := book.Search(query); got != want {
			t.Errorf("%q is on page %d, want %d", query, got, want)
		}
	}
	for _, n := range []int{0, 6} {
		if _, err := book.Cut(n); err == nil || !strings.Contains(err.Error(), "1 to 5") {
			t.Errorf("page %d: %v", n, err)
		}
	}
}
