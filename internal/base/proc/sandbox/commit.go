package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Commit makes changes to the real files. It stops at the first that fails.
func (b *Box) Commit(changes []Change) error {
	for _, dir := range b.Write {
		within := slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return !Within(dir, c.Path) })
		if len(within) == 0 {
			continue
		}
		if err := commitTo(dir, within); err != nil {
			return err
		}
	}
	return nil
}

func commitTo(dir string, changes []Change) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, change := range changes {
		name, err := filepath.Rel(dir, change.Path)
		if err != nil {
			return err
		}
		if err := change.apply(root, name); err != nil {
			return fmt.Errorf("%s: %w", change.Path, err)
		}
	}
	return nil
}

func (c Change) apply(root *os.Root, name string) error {
	switch c.Op {
	case WriteFile:
		return replace(root, name, func(temp string) error { return c.copy(root, temp) })
	case MakeLink:
		return replace(root, name, func(temp string) error { return root.Symlink(c.Link, temp) })
	case MakeDir:
		if err := root.Mkdir(name, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		// The owner keeps its rights, so that leather can go on reading what lies below.
		return root.Chmod(name, c.mode|0o700)
	}
	if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// replace has create make the new file under another name, so that nobody reads half of it.
func replace(root *os.Root, name string, create func(temp string) error) error {
	temp := filepath.Join(filepath.Dir(name), ".leather-"+rand.Text())
	err := create(temp)
	if err == nil {
		err = root.Rename(temp, name)
	}
	if err != nil {
		_ = root.Remove(temp) // It may never have been made.
	}
	return err
}

// copy never moves or links, so a program cannot leave two names for one file.
func (c Change) copy(root *os.Root, name string) error {
	from, err := os.Open(c.Staged)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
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
	if err := root.Chmod(name, c.mode); err != nil {
		return err
	}
	return root.Chtimes(name, time.Time{}, c.modTime)
}
