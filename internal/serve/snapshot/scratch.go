package snapshot

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
)

// The names of scratch directories are one of these and a number.
const (
	savePrefix    = ".snapshot"
	restorePrefix = ".restore"
)

// scratchDir is a temporary directory. Its process holds a lock on it, which tells it from one that a killed process left.
type scratchDir struct {
	path string
	lock *os.File
}

func newScratchDir(parent, prefix string) (*scratchDir, error) {
	unlock := lockParent(parent)
	defer unlock()
	path, err := os.MkdirTemp(parent, prefix)
	if err != nil {
		return nil, err
	}
	lock, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	// Where directories cannot be locked, a sweep cannot lock this one either, and leaves it alone.
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX)
	return &scratchDir{path: path, lock: lock}, nil
}

// remove reports no failure, as the next sweep tries again.
func (d *scratchDir) remove() {
	_ = os.RemoveAll(d.path)
	_ = d.lock.Close()
}

// lockParent keeps a sweep from finding a scratch directory that is made and not yet locked.
func lockParent(parent string) (unlock func()) {
	dir, err := os.Open(parent)
	if err != nil {
		return func() {} // what cannot be opened cannot be swept
	}
	_ = syscall.Flock(int(dir.Fd()), syscall.LOCK_EX)
	return func() { _ = dir.Close() }
}

func isScratchDir(entry os.DirEntry, prefix string) bool {
	number, ok := strings.CutPrefix(entry.Name(), prefix)
	_, err := strconv.ParseUint(number, 10, 32)
	return ok && err == nil && entry.IsDir()
}

// sweep removes the scratch directories that killed processes left in parent, as far as it can.
func sweep(parent, prefix string) {
	unlock := lockParent(parent)
	defer unlock()
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !isScratchDir(entry, prefix) {
			continue
		}
		path := filepath.Join(parent, entry.Name())
		lock, err := os.Open(path)
		if err != nil {
			continue
		}
		err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil && holdsOnlyOurs(path) {
			_ = os.RemoveAll(path)
		}
		_ = lock.Close()
	}
}

// holdsOnlyOurs tells a scratch directory from someone else's of a like name.
func holdsOnlyOurs(path string) bool {
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if !ourEntry.MatchString(entry.Name()) {
			return false
		}
	}
	return err == nil
}

// ourEntry matches what a save keeps there: the archive and the database's copy; and a restore: the new and the replaced files.
var ourEntry = regexp.MustCompile(`^(archive|leather\.db.*|\.copy\d+|new|\d+)$`)
