package sandbox

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// Change is what a program did to one file. With neither Staged nor Link, it removed the file.
type Change struct {
	// Path is the real file. No directory in it is a symbolic link.
	Path string
	// Staged is the file that holds the new content.
	Staged string
	// Link is the target of a new symbolic link.
	Link string
}

var errConflict = errors.New("something else changed it while the program ran; do this again")

// Commit makes the changes that allow lets through, once the program has ended. It returns an error for each of the others.
func (b *Box) Commit(allow func(Change) error) (dropped []error) {
	start, err := os.Stat(filepath.Join(b.Scratch, boxFile))
	if err != nil {
		return []error{err}
	}
	for i, dir := range b.Write {
		upper := b.layer("upper", i)
		if _, err := os.Stat(upper); err != nil {
			continue // A single file has no overlay.
		}
		root, err := os.OpenRoot(dir)
		if err != nil {
			dropped = append(dropped, err)
			continue
		}
		c := commit{root: root, upper: upper, began: start.ModTime(), allow: allow, hidden: b.Hidden, checked: map[uint64]bool{}}
		c.note(".", c.mergeEntries(".", false))
		// Links come last, so that each is judged by what it will lead to.
		for _, name := range c.links {
			c.note(name, c.link(name))
		}
		c.note(".", root.Close())
		dropped = append(dropped, c.dropped...)
	}
	return dropped
}

// commit merges the upper layer of one overlay into the real directory. Names are relative to both.
type commit struct {
	root  *os.Root
	upper string
	began time.Time
	allow func(Change) error
	// hidden are the files that the program could not touch. The sandbox itself has staged sockets in their places.
	hidden []string
	// checked holds inodes, because removing one name of a file marks its other names as changed.
	checked map[uint64]bool
	links   []string
	dropped []error
}

func (c *commit) path(name string) string   { return filepath.Join(c.root.Name(), name) }
func (c *commit) staged(name string) string { return filepath.Join(c.upper, name) }

func (c *commit) note(name string, err error) {
	if err != nil {
		c.dropped = append(c.dropped, fmt.Errorf("%s: %w", c.path(name), err))
	}
}

// mergeEntries merges what a directory holds. An opaque directory has replaced the real one, and does not add to it.
func (c *commit) mergeEntries(dir string, opaque bool) error {
	if err := os.Chmod(c.staged(dir), 0o700); err != nil {
		return err
	}
	mark := make([]byte, 1)
	_, _ = unix.Getxattr(c.staged(dir), "user.overlay.opaque", mark) // Most directories have none.
	if mark[0] == 'y' {
		opaque = true
	}
	if opaque {
		if err := c.removeUnstaged(dir); err != nil {
			return err
		}
	}
	entries, err := os.ReadDir(c.staged(dir))
	for _, e := range entries {
		name := filepath.Join(dir, e.Name())
		switch {
		case e.IsDir():
			c.note(name, c.mergeDir(name, opaque))
		case e.Type().IsRegular():
			c.note(name, c.write(name))
		case e.Type() == fs.ModeSymlink:
			c.links = append(c.links, name)
		case e.Type() == fs.ModeSocket && slices.Contains(c.hidden, c.path(name)):
		default:
			// A device is the overlay's mark of a removal. A pipe or a socket ends with its program.
			c.note(name, c.remove(name))
		}
	}
	return err
}

func (c *commit) mergeDir(name string, opaque bool) error {
	staged, err := os.Lstat(c.staged(name))
	if err != nil {
		return err
	}
	old, err := c.root.Lstat(name)
	if err != nil || !old.IsDir() {
		if err := c.remove(name); err != nil {
			return err
		}
		if err := c.root.Mkdir(name, 0o700); err != nil {
			return err
		}
	}
	// The owner keeps its rights, so that leather can go on reading what lies below.
	if old == nil || old.Mode().Perm() != staged.Mode().Perm() {
		if err := c.root.Chmod(name, staged.Mode().Perm()|0o700); err != nil {
			return err
		}
	}
	return c.mergeEntries(name, opaque)
}

// removeUnstaged removes the entries of a real directory that the upper layer lacks.
func (c *commit) removeUnstaged(dir string) error {
	entries, err := os.ReadDir(c.path(dir))
	for _, e := range entries {
		name := filepath.Join(dir, e.Name())
		if _, err := os.Lstat(c.staged(name)); err != nil {
			c.note(name, c.remove(name))
		}
	}
	return err
}

// remove takes a directory file by file, and leaves it if one of them has to stay.
func (c *commit) remove(name string) error {
	old, err := c.root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if !old.IsDir() {
		if err := c.check(Change{Path: c.path(name)}); err != nil {
			return err
		}
		return c.root.Remove(name)
	}
	entries, err := os.ReadDir(c.path(name))
	if err != nil {
		return err
	}
	before := len(c.dropped)
	for _, e := range entries {
		child := filepath.Join(name, e.Name())
		c.note(child, c.remove(child))
	}
	if len(c.dropped) > before {
		return nil
	}
	return c.root.Remove(name)
}

func (c *commit) check(change Change) error {
	if err := c.allow(change); err != nil {
		return err
	}
	var stat unix.Stat_t
	if err := unix.Lstat(change.Path, &stat); err != nil || c.checked[stat.Ino] {
		return nil // A new file is in nobody's way.
	}
	// A time in the future is the mark of a clock that was wrong.
	changed := time.Unix(stat.Ctim.Unix())
	if changed.After(c.began) && changed.Before(time.Now()) {
		return errConflict
	}
	c.checked[stat.Ino] = true
	return nil
}

func (c *commit) write(name string) error {
	staged := c.staged(name)
	info, err := os.Lstat(staged)
	if err != nil {
		return err
	}
	if err := os.Chmod(staged, info.Mode().Perm()|0o400); err != nil {
		return err
	}
	err = c.replace(name, Change{Path: c.path(name), Staged: staged}, func(temp string) error { return c.copy(staged, temp, info) })
	if err != nil && c.unchanged(name, info) {
		return nil // The overlay stages a file that is only opened for writing.
	}
	return err
}

func (c *commit) link(name string) error {
	target, err := os.Readlink(c.staged(name))
	if err != nil {
		return err
	}
	return c.replace(name, Change{Path: c.path(name), Link: target}, func(temp string) error { return c.root.Symlink(target, temp) })
}

// replace has create make the new file under another name, so that nobody reads half of it.
func (c *commit) replace(name string, change Change, create func(temp string) error) error {
	old, err := c.root.Lstat(name)
	if err == nil && old.IsDir() {
		if err := c.remove(name); err != nil {
			return err
		}
	}
	if err := c.check(change); err != nil {
		return err
	}
	temp := filepath.Join(filepath.Dir(name), ".leather-"+rand.Text())
	err = create(temp)
	if err == nil {
		err = c.root.Rename(temp, name)
	}
	if err != nil {
		_ = c.root.Remove(temp) // It may never have been made.
	}
	return err
}

// copy never moves or links, so a program cannot leave two names for one file.
func (c *commit) copy(staged, name string, info fs.FileInfo) error {
	from, err := os.Open(staged)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := c.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if _, err := io.Copy(to, from); err != nil {
		_ = to.Close() // The first error says more.
		return err
	}
	if err := to.Close(); err != nil {
		return err
	}
	if err := c.root.Chmod(name, info.Mode().Perm()); err != nil {
		return err
	}
	return c.root.Chtimes(name, time.Time{}, info.ModTime())
}

// unchanged reports whether a small real file is already what the staged one would make it.
func (c *commit) unchanged(name string, staged fs.FileInfo) bool {
	const maxBytes = 16 << 20
	old, err := c.root.Lstat(name)
	if err != nil || old.Mode() != staged.Mode() || old.Size() != staged.Size() || old.Size() > maxBytes {
		return false
	}
	before, err := c.root.ReadFile(name)
	if err != nil {
		return false
	}
	after, err := os.ReadFile(c.staged(name))
	return err == nil && bytes.Equal(before, after)
}
