package poll

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"leather/internal/agent/document"
)

func TestFolder(t *testing.T) {
	dir, start := t.TempDir(), time.Now()
	write := func(name, content string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	folder := Folder{Dir: dir}
	settled := func(after time.Duration, count int, wantPending bool) []File {
		t.Helper()
		listing, err := folder.Settled(start.Add(after))
		if len(listing.Files) != count || listing.Pending != wantPending || err != nil {
			t.Fatalf("after %s: %+v, %v", after, listing, err)
		}
		return listing.Files
	}
	for _, name := range []string{"a.txt", ".hidden", "b.crdownload", "c.pdf", "c.pdf.part", "a.txt~"} {
		write(name, "one")
	}
	settled(0, 0, true)
	settled(999*time.Millisecond, 0, true)
	first := settled(time.Second, 1, false)[0]

	write("a.txt", "one two")
	if _, err := first.read(); !errors.Is(err, ErrChanged) {
		t.Errorf("reading a changed file: %v", err)
	}
	settled(2*time.Second, 0, true)
	second := settled(3*time.Second, 1, false)[0]
	if content, err := second.read(); string(content) != "one two" || err != nil || second.Key == first.Key {
		t.Errorf("%v holds %q, %v", second, content, err)
	}

	if err := os.Truncate(second.Path, maxFileBytes+1); err != nil {
		t.Fatal(err)
	}
	if _, err := second.read(); err == nil || !strings.Contains(err.Error(), "limit of 50 MiB") {
		t.Errorf("reading a large file: %v", err)
	}
	folder.Dir = filepath.Join(dir, "missing")
	if _, err := folder.Settled(start); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing folder: %v", err)
	}
}

func TestGlob(t *testing.T) {
	for glob, want := range map[string]string{
		"*.pdf": "a.PDF in/b.pdf in/2026/c.pdf", "in/*": "in/b.pdf",
		"in/**/*.pdf": "in/b.pdf in/2026/c.pdf", "[ad].{pdf,jpg}": "a.PDF d.jpg",
	} {
		folder := Folder{Glob: glob}
		names := []string{"a.PDF", "in/b.pdf", "in/2026/c.pdf", "d.jpg"}
		picked := slices.DeleteFunc(names, func(name string) bool { return !folder.picks(name) })
		if got := strings.Join(picked, " "); got != want {
			t.Errorf("%s picks %s, want %s", glob, got, want)
		}
	}
}

func TestAnEncodingIsForTextThatIsNotUTF8(t *testing.T) {
	for content, want := range map[string]string{
		"caf\xe9": "text/plain; charset=windows-1252", "café": "text/plain", "%PDF-1.7\xe9": "application/pdf",
	} {
		if got, err := typeOf(document.File{Content: []byte(content)}, "windows-1252"); got != want || err != nil {
			t.Errorf("%q is %s, %v; want %s", content, got, err, want)
		}
	}
	if got := decodeReply([]byte("[\"\xd1\xf7\xb8\xf2\"]"), "application/json", "windows-1251").text; got != `["Счёт"]` {
		t.Errorf("the reply reads %s", got)
	}
}
