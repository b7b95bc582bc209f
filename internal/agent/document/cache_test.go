package document

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestMachineCodeIsKeptOnlyWhereNobodyElseCanWrite(t *testing.T) {
	t.Setenv("HOME", "")
	t.Setenv("XDG_CACHE_HOME", "")
	t.Setenv("TMPDIR", t.TempDir())
	spare := cacheDirs()[0]
	same(t, os.TempDir(), filepath.Dir(spare))

	base := t.TempDir()
	open, link, file := filepath.Join(base, "open"), filepath.Join(base, "link"), filepath.Join(base, "file")
	err := errors.Join(os.Mkdir(open, 0o700), os.Chmod(open, 0o777), os.Symlink(base, link), os.WriteFile(file, nil, 0o600))
	if err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{open, filepath.Join(open, "a", "b"), link, filepath.Join(file, "a"), "relative"} {
		same(t, spare, firstPrivate([]string{dir, spare}))
	}
	fresh := filepath.Join(base, "a", "b")
	same(t, fresh, firstPrivate([]string{fresh, spare}))
}

func TestACacheThatFailsCostsNoPDF(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", "")
	inOrder(t, convert(t, sample("chromium.pdf")).Text, "Quarterly report")
	kept := must(filepath.Glob(filepath.Join(cacheDirs()[0], "*", "*")))
	if len(kept) == 0 {
		t.Skip("the library is interpreted on this machine")
	}
	if err := os.Truncate(kept[0], 1<<20); err != nil {
		t.Fatal(err)
	}
	inOrder(t, convert(t, sample("chromium.pdf")).Text, "Quarterly report")
}
