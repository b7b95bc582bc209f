package snapshot

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

const newFiles = "new"

// overlay puts files in place, all or none. They are staged inside the
// directory that they are for, so that a rename can move them.
type overlay struct {
	// scratch holds each directory's own.
	scratch         map[string]*scratchDir
	staged, evicted []place
	// made lists the directories that did not exist, and moves the renames done, in order.
	made  []string
	moves [][2]string
}

type place struct{ dir, name string }

func (o *overlay) mkdir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := o.mkdir(filepath.Dir(dir)); err != nil {
		return err
	}
	o.made = append(o.made, dir)
	return os.Mkdir(dir, 0o700)
}

func (o *overlay) stage(dir, name string, modified time.Time, content io.Reader) error {
	if o.scratch[dir] == nil {
		if err := o.mkdir(dir); err != nil {
			return err
		}
		scratch, err := newScratchDir(dir, restorePrefix)
		if err != nil {
			return err
		}
		if o.scratch == nil {
			o.scratch = map[string]*scratchDir{}
		}
		o.scratch[dir] = scratch
	}
	path := filepath.Join(o.scratch[dir].path, newFiles, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return errors.New("the archive holds it twice")
	} else if err != nil {
		return err
	}
	o.staged = append(o.staged, place{dir, name})
	defer out.Close()
	if _, err := io.Copy(out, content); err != nil {
		return err
	}
	if err := out.Sync(); err != nil {
		return err
	}
	return os.Chtimes(path, modified, modified)
}

// evict has files removed from a directory in which something is staged.
func (o *overlay) evict(dir string, names ...string) {
	for _, name := range names {
		o.evicted = append(o.evicted, place{dir, name})
	}
}

func (o *overlay) commit() error {
	for i, p := range slices.Concat(o.evicted, o.staged) {
		target := filepath.Join(p.dir, p.name)
		info, err := os.Lstat(target)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			err = o.mkdir(filepath.Dir(target))
		case err == nil && info.IsDir():
			err = fmt.Errorf("%s is a directory, where the archive has a file", target)
		case err == nil:
			err = o.move(target, filepath.Join(o.scratch[p.dir].path, strconv.Itoa(i)))
		}
		if err == nil && i >= len(o.evicted) {
			err = o.move(filepath.Join(o.scratch[p.dir].path, newFiles, p.name), target)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *overlay) move(from, to string) error {
	err := os.Rename(from, to)
	if err == nil {
		o.moves = append(o.moves, [2]string{from, to})
	}
	return err
}

// finish removes the scratch directories. If there was a failure, it first undoes everything.
func (o *overlay) finish(failure error) error {
	if failure != nil {
		for _, m := range slices.Backward(o.moves) {
			if err := os.Rename(m[1], m[0]); err != nil {
				return fmt.Errorf("%w; the replaced files stay in .restore directories, as they could not be put back: %w", failure, err)
			}
		}
	}
	for dir, scratch := range o.scratch {
		scratch.remove()
		if failure == nil {
			sweep(dir, restorePrefix) // not sooner, as they may hold the only copy of what a killed restore replaced
		}
	}
	if failure != nil {
		for _, dir := range slices.Backward(o.made) {
			_ = os.Remove(dir) // fails if someone else has put a file there
		}
	}
	return failure
}
