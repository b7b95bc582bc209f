package poll

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestFolder(t *testing.T) {
	dir, start := t.TempDir(), time.Now()
	write := func(name, content string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var folder Folder
	settled := func(after time.Duration, count int, wantPending bool) []File {
		t.Helper()
		files, pending, err := folder.Settled(dir, start.Add(after))
		if len(files) != count || pending != wantPending || err != nil {
			t.Fatalf("after %s: %v, pending %v, %v", after, files, pending, err)
		}
		return files
	}
	for _, name := range []string{"a.txt", ".hidden", "b.crdownload", "c.pdf", "c.pdf.part", "a.txt~"} {
		write(name, "one")
	}
	settled(0, 0, true)
	settled(999*time.Millisecond, 0, true)
	first := settled(time.Second, 1, false)[0]

	write("a.txt", "one two")
	if _, err := first.Read(); !errors.Is(err, ErrChanged) {
		t.Errorf("reading a changed file: %v", err)
	}
	settled(2*time.Second, 0, true)
	second := settled(3*time.Second, 1, false)[0]
	if content, err := second.Read(); string(content) != "one two" || err != nil || second.Key == first.Key {
		t.Errorf("%v holds %q, %v", second, content, err)
	}

	if err := os.Truncate(second.Path, maxFileBytes+1); err != nil {
		t.Fatal(err)
	}
	if _, err := second.Read(); err == nil || !strings.Contains(err.Error(), "limit of 50 MiB") {
		t.Errorf("reading a large file: %v", err)
	}
	if _, _, err := folder.Settled(filepath.Join(dir, "missing"), start); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a missing folder: %v", err)
	}
}
