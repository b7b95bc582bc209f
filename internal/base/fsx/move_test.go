package fsx

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestMoveAcrossKeepsContentModeAndTime(t *testing.T) {
	from, to := filepath.Join(t.TempDir(), "a.txt"), filepath.Join(t.TempDir(), "a.txt")
	stamp := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	err := errors.Join(os.WriteFile(from, []byte("text"), 0o640), os.Chtimes(from, stamp, stamp), moveAcross(from, to))
	if err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(to)
	info, err := os.Stat(to)
	if err != nil || string(content) != "text" || info.Mode() != 0o640 || !info.ModTime().Equal(stamp) {
		t.Errorf("it holds %q, and is %+v, %v", content, info, err)
	}
	if _, err := os.Stat(from); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the original: %v", err)
	}
}

func TestAFailedMoveLeavesNothing(t *testing.T) {
	dir := t.TempDir()
	_, err := Move(filepath.Join(dir, "missing"), filepath.Join(dir, "a.txt"))
	if left, _ := os.ReadDir(dir); !errors.Is(err, fs.ErrNotExist) || len(left) != 0 {
		t.Errorf("it returns %v, and leaves %v", err, left)
	}
}
