package snapshot

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

func archiveOf(t testing.TB, names ...string) []byte {
	t.Helper()
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range names {
		if w.WriteHeader(&tar.Header{Name: name, Size: 1, Typeflag: tar.TypeReg}) == nil {
			_, _ = w.Write([]byte("1")) // into memory
		}
	}
	_ = w.Close()
	return out.Bytes()
}

// restore checks that all that is written lies in the state directory, and that a failure leaves nothing.
func restore(t *testing.T, archive []byte) error {
	t.Helper()
	var zipped bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&zipped, gzip.NoCompression)
	_, _ = zip.Write(archive)
	_ = zip.Close()
	top := t.TempDir()
	state := filepath.Join(top, "a", "state")
	done, failure := Restore(t.Context(), Dirs{State: state}, "", &zipped, false)
	files := 0
	err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path == filepath.Join(state, lockName) {
			return err
		}
		files++
		if failure != nil || !strings.HasPrefix(path, state+"/") || !entry.Type().IsRegular() {
			t.Errorf("%s is there after %v", path, failure)
		}
		return nil
	})
	if err != nil || failure == nil && files != done.Files {
		t.Errorf("%d files are there, and %d were reported: %v", files, done.Files, err)
	}
	return failure
}

func TestALongNameIsRefused(t *testing.T) {
	err := restore(t, archiveOf(t, "state/runs/a", strings.Repeat("x", 5000)))
	if err == nil || !strings.Contains(err.Error(), "limit of 4096 bytes") {
		t.Error(err)
	}
}

// Names are fuzzed apart from the bytes, as few changed headers pass their checksum.
func FuzzRestore(f *testing.F) {
	f.Add("state/runs/a", "state/runs/a/b", archiveOf(f, "format", "state/queues/q.jsonl"))
	f.Add("state/runs/../../../x", "/x", archiveOf(f, "state/cache/a")[:600])
	f.Add("./state/cache/a", "other", archiveOf(f, databaseEntry))
	f.Fuzz(func(t *testing.T, first, second string, archive []byte) {
		_, _ = restore(t, archiveOf(t, first, second)), restore(t, archive)
	})
}
