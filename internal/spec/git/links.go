package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// Inspect calls look with a directory that holds a commit's files and nothing else, and then removes it.
// Like every checkout, it lacks the symlinks that are absolute, loop or lead out of the repository. look is given their names.
func (r Repo) Inspect(ctx context.Context, commit string, look func(dir string, escaping []string)) error {
	if err := r.checkSize(ctx, commit); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(r.dir, "scratch")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	tree := r.treeIn(scratch)
	if err := r.unpack(ctx, tree, commit); err != nil {
		return err
	}
	escaping, err := removeEscaping(tree)
	if err == nil {
		look(tree, escaping)
	}
	return err
}

// withoutEscapes returns the id of a commit's files without the symlinks that escape, so that no directory in use ever holds one.
func (r Repo) withoutEscapes(ctx context.Context, commit string) (id string, err error) {
	const symlink = "\x00120000 "
	listed, err := r.run(ctx, "", "ls-tree", "-r", "-z", "--end-of-options", commit)
	if err != nil || !strings.Contains("\x00"+listed, symlink) {
		return commit, err
	}
	failed := r.Inspect(ctx, commit, func(dir string, escaping []string) {
		for names := range slices.Chunk(escaping, 100) {
			_, err = r.run(ctx, dir, append([]string{"update-index", "--force-remove", "--"}, names...)...)
			if err != nil {
				return
			}
		}
		id, err = r.run(ctx, dir, "write-tree")
	})
	return id, errors.Join(failed, err)
}

// removeEscaping judges all links before it removes one, as a link may escape through another.
func removeEscaping(tree string) (escaping []string, err error) {
	root, err := os.OpenRoot(tree)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	err = walk(tree, func(name string, entry fs.DirEntry) error {
		if entry.Type()&fs.ModeSymlink != 0 && Escapes(root, name) {
			escaping = append(escaping, name)
		}
		return nil
	})
	for _, name := range escaping {
		err = errors.Join(err, root.Remove(name))
	}
	return escaping, err
}

// ErrEscapes is the fault of a symlink for which [Escapes] holds.
var ErrEscapes = errors.New(
	"is a symlink that is absolute, loops or leads out of the repository; remove it, or commit the file itself")

// Escapes reports whether a file in a repository is a symlink that a checkout leaves out.
func Escapes(root *os.Root, name string) bool {
	target, err := root.Readlink(name)
	if err != nil {
		return false
	}
	_, err = root.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		// A link to nothing can lead somewhere later, so it may climb only at its start, where the way is known.
		return slices.Contains(strings.Split(strings.TrimLeft(target, "./"), "/"), "..")
	}
	return err != nil
}
