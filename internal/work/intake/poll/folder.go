package poll

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	settleTime   = time.Second
	maxFileBytes = 50 << 20
)

// ErrChanged is returned by [File.Read] for a file that was written to after it
// settled. It will settle again, under another key.
var ErrChanged = errors.New("changed after it had settled")

// Folder remembers since when each file of a drop folder has been unchanged. It
// never moves or deletes one. The zero value is ready, for one goroutine.
type Folder struct {
	since map[File]time.Time
}

// File is one version of a dropped file.
type File struct {
	Path, Name string
	// Key is made of the name, the size and the modification time.
	Key string
}

// Present returns, by name, every regular file in dir. Dot files, partial
// downloads, symlinks and subdirectories are passed over.
func Present(dir string) (files []File, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("read the drop folder: %w", err)
	}
	// A browser keeps an empty file under the final name while it downloads.
	downloading := map[string]bool{}
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".part"); ok {
			downloading[name] = true
		}
	}
	for _, entry := range entries {
		name := entry.Name()
		if !entry.Type().IsRegular() || downloading[name] || isScratch(name) {
			continue
		}
		info, err := entry.Info()
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("read the drop folder: %w", err)
		}
		files = append(files, File{Path: filepath.Join(dir, name), Name: name, Key: fileKey(info)})
	}
	return files, nil
}

// Settled returns those of the [Present] files whose size and modification time
// have held for a second, over this and earlier calls. pending means that
// others have not yet, so call again soon.
func (f *Folder) Settled(dir string, now time.Time) (files []File, pending bool, err error) {
	present, err := Present(dir)
	if err != nil {
		return nil, false, err
	}
	since := map[File]time.Time{}
	for _, file := range present {
		first, known := f.since[file]
		if !known {
			first = now
		}
		since[file] = first
		if now.Sub(first) >= settleTime {
			files = append(files, file)
		} else {
			pending = true
		}
	}
	f.since = since
	return files, pending, nil
}

var partialExtensions = []string{".part", ".partial", ".crdownload", ".download", ".opdownload", ".filepart", ".tmp", ".swp"}

// isScratch matches dot files, partial downloads, and editors' backups and locks.
func isScratch(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || strings.HasSuffix(name, "~") ||
		slices.Contains(partialExtensions, strings.ToLower(filepath.Ext(name)))
}

func fileKey(info fs.FileInfo) string {
	return fmt.Sprintf("%s/%d/%d", info.Name(), info.Size(), info.ModTime().UnixNano())
}

// Read returns the file's content, up to 50 MiB.
func (f File) Read() ([]byte, error) {
	file, err := os.Open(f.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", f.Path, maxFileBytes>>20)
	}
	content := make([]byte, info.Size())
	_, readErr := io.ReadFull(file, content)
	info, statErr := file.Stat()
	if statErr == nil && fileKey(info) != f.Key {
		return nil, fmt.Errorf("%s %w", f.Path, ErrChanged)
	}
	if err := errors.Join(readErr, statErr); err != nil {
		return nil, err
	}
	return content, nil
}
