package sandbox

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Op is the kind of a [Change].
type Op int

// A file that replaces a directory, or a directory that replaces a file, comes after the removal of the other.
const (
	WriteFile Op = iota
	MakeLink
	RemoveFile
	// MakeDir also sets the mode of a directory that exists.
	MakeDir
	RemoveDir
)

// Change is what a program did to one file.
type Change struct {
	Op Op
	// Path is the real file. No directory in it is a symbolic link once the earlier changes are made.
	Path string
	// Staged is the file that holds the content for [WriteFile].
	Staged string
	// Link is the target for [MakeLink].
	Link string
	// InNewDir is set if the program also made the directory that holds the file.
	InNewDir bool
	// Conflicts is set if something else changed the real file while the program ran.
	Conflicts bool

	mode    fs.FileMode
	modTime time.Time
}

// Changes returns what a program that has ended did to the files, in the order that [Box.Commit] needs.
func (b *Box) Changes() ([]Change, error) {
	start, err := os.Stat(filepath.Join(b.Scratch, boxFile))
	if err != nil {
		return nil, err
	}
	s := scan{policy: &b.Policy, began: start.ModTime()}
	for i, dir := range b.Write {
		upper := b.layer("upper", i)
		if _, err := os.Stat(upper); err != nil {
			continue // A single file has no overlay.
		}
		if err := s.entries(stagedDir{path: dir, staged: upper}); err != nil {
			return nil, err
		}
	}
	return s.changes, nil
}

// scan compares the upper layers of the overlays with the real directories.
type scan struct {
	policy  *Policy
	began   time.Time
	changes []Change
}

// stagedDir is a directory of an upper layer.
type stagedDir struct {
	path, staged string
	// isNew is set if there is no real directory. An opaque directory replaces the real one, and does not add to it.
	isNew, opaque bool
}

func (s *scan) entries(dir stagedDir) error {
	if err := os.Chmod(dir.staged, 0o700); err != nil {
		return err
	}
	mark := make([]byte, 1)
	_, _ = unix.Getxattr(dir.staged, "user.overlay.opaque", mark) // Most directories have none.
	if mark[0] == 'y' {
		dir.opaque = true
	}
	if dir.opaque && !dir.isNew {
		if err := s.removeUnstaged(dir); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(dir.staged)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if err := s.entry(dir, e); err != nil {
			return err
		}
	}
	return nil
}

func (s *scan) entry(dir stagedDir, e fs.DirEntry) error {
	path := filepath.Join(dir.path, e.Name())
	staged := filepath.Join(dir.staged, e.Name())
	info, err := e.Info()
	if err != nil {
		return err
	}
	var old fs.FileInfo
	if !dir.isNew {
		old, _ = os.Lstat(path) // A new file has none.
	}
	change := Change{Path: path, InNewDir: dir.isNew, mode: info.Mode().Perm(), modTime: info.ModTime()}
	switch {
	case e.IsDir():
		return s.directory(change, old, stagedDir{path: path, staged: staged, opaque: dir.opaque})
	case e.Type().IsRegular():
		change.Op = WriteFile
		change.Staged = staged
		if err := os.Chmod(staged, change.mode|0o400); err != nil {
			return err
		}
		if substitute, ok := s.policy.Substitutes[path]; ok && holds(staged, substitute) {
			return nil
		}
	case e.Type() == fs.ModeSymlink:
		change.Op = MakeLink
		change.Link, err = os.Readlink(staged)
		if err != nil {
			return err
		}
	case old == nil, e.Type() == fs.ModeSocket && slices.Contains(s.policy.Hidden, path):
		return nil // The sandbox itself stages a socket in the place of a hidden file.
	default:
		// A device is the overlay's mark of a removal. A pipe or a socket ends with its program.
		return s.remove(path)
	}
	if old != nil && old.IsDir() {
		if err := s.remove(path); err != nil {
			return err
		}
	} else if old != nil {
		change.Conflicts = s.changedMeanwhile(path)
	}
	s.changes = append(s.changes, change)
	return nil
}

func (s *scan) directory(change Change, old fs.FileInfo, dir stagedDir) error {
	dir.isNew = old == nil || !old.IsDir()
	if old != nil && !old.IsDir() {
		if err := s.remove(dir.path); err != nil {
			return err
		}
	}
	if dir.isNew || old.Mode().Perm() != change.mode {
		change.Op = MakeDir
		s.changes = append(s.changes, change)
	}
	return s.entries(dir)
}

// removeUnstaged removes the entries of a real directory that the upper layer lacks.
func (s *scan) removeUnstaged(dir stagedDir) error {
	entries, err := os.ReadDir(dir.path)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if _, err := os.Lstat(filepath.Join(dir.staged, e.Name())); err == nil {
			continue
		}
		if err := s.remove(filepath.Join(dir.path, e.Name())); err != nil {
			return err
		}
	}
	return nil
}

// remove takes a directory file by file, so that each can be judged.
func (s *scan) remove(path string) error {
	old, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if !old.IsDir() {
		s.changes = append(s.changes, Change{Op: RemoveFile, Path: path, Conflicts: s.changedMeanwhile(path)})
		return nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if err := s.remove(filepath.Join(path, e.Name())); err != nil {
			return err
		}
	}
	s.changes = append(s.changes, Change{Op: RemoveDir, Path: path})
	return nil
}

func (s *scan) changedMeanwhile(path string) bool {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return false
	}
	// A time in the future is the mark of a clock that was wrong.
	changed := time.Unix(stat.Ctim.Unix())
	return changed.After(s.began) && changed.Before(time.Now())
}

// IsNoOp reports whether a small real file is already what the change would make it.
// The overlay stages a file that is only opened for writing.
func (c Change) IsNoOp() bool {
	const maxBytes = 16 << 20
	if c.Op != WriteFile || c.InNewDir {
		return false
	}
	old, err := os.Lstat(c.Path)
	if err != nil || old.Mode() != c.mode || old.Size() > maxBytes {
		return false
	}
	before, err := os.ReadFile(c.Path)
	return err == nil && holds(c.Staged, before)
}

// Restage replaces the content that a [WriteFile] will write.
func (c Change) Restage(content []byte) error {
	// The program may have given the staged file a second name.
	if err := os.Remove(c.Staged); err != nil {
		return err
	}
	return os.WriteFile(c.Staged, content, 0o600)
}

func holds(path string, content []byte) bool {
	info, err := os.Stat(path)
	if err != nil || info.Size() != int64(len(content)) {
		return false
	}
	data, err := os.ReadFile(path)
	return err == nil && bytes.Equal(data, content)
}
