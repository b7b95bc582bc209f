package snapshot

import (
	"os"
	"path/filepath"
	"testing"

	"leather/internal/base/progress"
	"leather/store"
)

func TestWhatAKilledCommandLeftIsRemovedByTheNext(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	// holding returns a scratch directory with a file in it. A killed process has let go of its lock.
	holding := func(parent, prefix, file string, killed bool) string {
		dir, err := newScratchDir(parent, prefix)
		must(err)
		t.Cleanup(dir.remove)
		must(os.WriteFile(filepath.Join(dir.path, file), nil, 0o600))
		if killed {
			must(dir.lock.Close())
		}
		return dir.path
	}
	from, backups, to := t.TempDir(), t.TempDir(), t.TempDir()
	st, err := store.Open(t.Context(), from)
	must(err)
	must(st.Close())
	stays := map[string]bool{
		holding(backups, savePrefix, store.FileName, true): false,
		holding(backups, savePrefix, "archive", false):     true,
		holding(backups, savePrefix, "photo.jpg", true):    true,
		holding(to, restorePrefix, "0", true):              false,
	}

	output := filepath.Join(backups, "all.tar.gz")
	_, err = Save(t.Context(), Dirs{State: from}, "", output, func(progress.Status) {})
	must(err)
	archive, err := os.Open(output)
	must(err)
	defer archive.Close()
	_, err = Restore(t.Context(), Dirs{State: to}, "", archive, false)
	must(err)
	for path, want := range stays {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s should stay: %t; got %v", path, want, err)
		}
	}
}
