package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// walk visits all in a tree but its directories, by the names that git would give them.
func walk(tree string, visit func(name string, entry fs.DirEntry) error) error {
	return filepath.WalkDir(tree, func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) { // a run has removed it, or closed it
			return nil
		} else if err != nil || entry.IsDir() {
			return err
		}
		return visit(strings.TrimPrefix(path, tree+"/"), entry)
	})
}

// tracked returns the files that git wrote to a tree, and for each whether it is still as written.
func (r Repo) tracked(ctx context.Context, tree string) (untouched map[string]bool, err error) {
	if err := os.MkdirAll(tree, 0o700); err != nil {
		return nil, err
	}
	listed, err := r.run(ctx, tree, "ls-files", "-z", "-t", "--cached", "--modified")
	// Each file is listed with the tag H, and then, if it has changed, with C.
	untouched = map[string]bool{}
	for entry := range strings.SplitSeq(listed, "\x00") {
		if tag, name, ok := strings.Cut(entry, " "); ok {
			untouched[name] = tag == "H"
		}
	}
	return untouched, err
}

// linkAdded gives one tree a hard link to each file that runs have added to another, unless
// it has its own of that name. It returns the files that the two now share.
// A run's change to a committed file is not passed on.
func (r Repo) linkAdded(ctx context.Context, from, to string) (shared []string, err error) {
	tracked, err := r.tracked(ctx, from)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(r.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	inRoot := func(tree, name string) string { return filepath.Join(strings.TrimPrefix(tree, r.dir+"/"), name) }
	err = walk(from, func(name string, _ fs.DirEntry) error {
		if _, committed := tracked[name]; committed {
			return nil
		}
		old, link := inRoot(from, name), inRoot(to, name)
		// A file that cannot be linked stays where it is.
		_ = root.MkdirAll(filepath.Dir(link), 0o700)
		_ = root.Link(old, link)
		if a, err := root.Lstat(old); err == nil {
			if b, err := root.Lstat(link); err == nil && os.SameFile(a, b) {
				shared = append(shared, name)
			}
		}
		return nil
	})
	return shared, err
}

// setAside moves out of a tree what was written there and a commit is about to overwrite.
func (r Repo) setAside(ctx context.Context, tree, commit string) error {
	untouched, err := r.tracked(ctx, tree)
	if err != nil {
		return err
	}
	coming, err := r.run(ctx, "", "ls-tree", "-r", "-z", "--name-only", "--end-of-options", commit)
	if err != nil {
		return err
	}
	files, dirs := map[string]bool{}, map[string]bool{}
	for name := range strings.SplitSeq(coming, "\x00") {
		files[name] = true
		for dir := filepath.Dir(name); dir != "."; dir = filepath.Dir(dir) {
			dirs[dir] = true
		}
	}
	inTheWay := func(name string) bool {
		if same, committed := untouched[name]; committed {
			return !same
		}
		taken := dirs[name]
		for ; name != "." && !taken; name = filepath.Dir(name) {
			taken = files[name] && !untouched[name] // a submodule's directory is a file to git, and stays
		}
		return taken
	}
	aside := filepath.Join(r.dir, "replaced", time.Now().UTC().Format("20060102T150405.000"))
	// A walk follows no link, so what it finds is really at that name.
	return walk(tree, func(name string, _ fs.DirEntry) error {
		if !inTheWay(name) {
			return nil
		}
		if err := os.MkdirAll(filepath.Dir(filepath.Join(aside, name)), 0o700); err != nil {
			return err
		}
		return os.Rename(filepath.Join(tree, name), filepath.Join(aside, name))
	})
}

// clear removes the files of a tree that are as git wrote them, those named, and the directories that this leaves empty.
func (r Repo) clear(ctx context.Context, tree string, also ...string) error {
	remove, err := r.tracked(ctx, tree)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(tree)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := os.RemoveAll(indexOf(tree)); err != nil {
		return err
	}
	for _, name := range also {
		remove[name] = true
	}
	for name, spare := range remove {
		for spare && name != "." && root.Remove(name) == nil {
			name = filepath.Dir(name)
		}
	}
	// These fail, as they should, if something is left.
	_ = os.Remove(tree)
	_ = os.Remove(filepath.Dir(tree))
	return nil
}
