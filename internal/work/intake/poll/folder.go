package poll

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

const settleTime = time.Second

// Folder lists a drop folder, and remembers since when each file has been unchanged. It is for one goroutine.
type Folder struct {
	Dir       string
	Recursive bool
	// Glob picks files by their name or, if it holds a slash, by their path in the folder. Empty picks all.
	Glob string
	// Aside is where files are moved to, if anywhere. Nothing in it is listed.
	Aside string

	since map[File]time.Time
}

// Listing is what a drop folder holds.
type Listing struct {
	Files []File
	// Dirs are the directories that were read.
	Dirs []string
	// Unreadable is the error of a subdirectory that was left out, if any.
	Unreadable error
	// Pending says that files were left out as they have not settled yet, so list them again soon.
	Pending bool
}

// Present lists the regular files by name. Dot files, partial downloads and symlinks are passed over.
func (f *Folder) Present() (Listing, error) {
	var listing Listing
	if f.isAside(f.Dir) {
		return listing, errors.New("moveTo is the drop folder itself; name another directory")
	}
	if err := f.list("", &listing); err != nil {
		return listing, fmt.Errorf("read the drop folder: %w", err)
	}
	return listing, nil
}

// list adds what a subdirectory holds. The folder itself is "".
func (f *Folder) list(subdir string, listing *Listing) error {
	dir := filepath.Join(f.Dir, subdir)
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	listing.Dirs = append(listing.Dirs, dir)
	// A browser keeps an empty file under the final name while it downloads.
	downloading := map[string]bool{}
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), ".part"); ok {
			downloading[name] = true
		}
	}
	for _, entry := range entries {
		file := File{Path: filepath.Join(dir, entry.Name()), Name: path.Join(subdir, entry.Name())}
		switch {
		case downloading[entry.Name()] || isScratch(entry.Name()):
		case entry.IsDir() && f.Recursive && !f.isAside(file.Path):
			if err := f.list(file.Name, listing); err != nil && !errors.Is(err, fs.ErrNotExist) {
				listing.Unreadable = err
			}
		case entry.Type().IsRegular() && f.picks(file.Name):
			info, err := entry.Info()
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err != nil {
				return err
			}
			file.Key = file.keyOf(info)
			listing.Files = append(listing.Files, file)
		}
	}
	return nil
}

// picks ignores case, since scanners and cameras write .PDF and .JPG.
func (f *Folder) picks(name string) bool {
	if !strings.Contains(f.Glob, "/") {
		name = path.Base(name)
	}
	return f.Glob == "" || doublestar.MatchUnvalidated(strings.ToLower(f.Glob), strings.ToLower(name))
}

// isAside compares the directories themselves, as either path may lead through a symlink.
func (f *Folder) isAside(dir string) bool {
	aside, err := os.Stat(f.Aside)
	if err != nil {
		return false
	}
	info, err := os.Stat(dir)
	return err == nil && os.SameFile(aside, info)
}

// Settled lists those of the present files whose size and modification time have held for a second, over this and earlier calls.
func (f *Folder) Settled(now time.Time) (Listing, error) {
	listing, err := f.Present()
	if err != nil {
		return listing, err
	}
	since := map[File]time.Time{}
	for _, file := range listing.Files {
		first, known := f.since[file]
		if !known {
			first = now
		}
		since[file] = first
	}
	f.since = since
	listing.Files = slices.DeleteFunc(listing.Files, func(file File) bool { return now.Sub(since[file]) < settleTime })
	listing.Pending = len(listing.Files) < len(since)
	return listing, nil
}

var partialExtensions = []string{".part", ".partial", ".crdownload", ".download", ".opdownload", ".filepart", ".tmp", ".swp"}

// isScratch matches dot files, partial downloads, and editors' backups and locks.
func isScratch(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || strings.HasSuffix(name, "~") ||
		slices.Contains(partialExtensions, strings.ToLower(filepath.Ext(name)))
}
